// Which bytes of a region have been given a value.
#pragma once

#include <cstdint>
#include <functional>

#include "interpreter/checks/base/access_pattern.hpp"
#include "interpreter/checks/base/zeroed_array.hpp"

namespace warpstep::checks {

class DefinedBytes {
 public:
  /// At most this many bytes fit in one mask.
  static constexpr unsigned kMaskBytes = 56;

  /// Starts again, with every byte in one state.
  void reset(std::uint64_t size, bool defined);

  [[nodiscard]] std::uint64_t count() const { return size_ - undefined_; }
  [[nodiscard]] const std::uint64_t& undefined_count() const { return undefined_; }
  [[nodiscard]] bool all() const { return undefined_ == 0; }
  [[nodiscard]] bool all(std::uint64_t offset, std::uint64_t length) const;
  [[nodiscard]] bool all(const AccessPattern& pattern) const;
  /// Bit n is set if byte `offset + n` is undefined.
  [[nodiscard]] std::uint64_t undefined(std::uint64_t offset, unsigned length) const;
  /// Visits the offset and length of each run of undefined bytes in a range.
  void for_each_undefined(std::uint64_t offset, std::uint64_t length,
                          const std::function<void(std::uint64_t, std::uint64_t)>& visit) const;

  void define(std::uint64_t offset, std::uint64_t length);
  void define(const AccessPattern& pattern);
  void undefine(std::uint64_t offset, std::uint64_t length);
  void assign(std::uint64_t offset, unsigned length, std::uint64_t undefined);
  void copy(std::uint64_t offset, const DefinedBytes& from, std::uint64_t from_offset,
            std::uint64_t length);
  /// Defines the bytes that are defined at the same offsets there.
  void merge(const DefinedBytes& from, std::uint64_t offset, std::uint64_t length);

 private:
  /// Brings `bits_` up to date.
  void spell_out();
  [[nodiscard]] bool is_whole(std::uint64_t offset) const;
  /// Gives the page at this offset its bits, if it has none.
  void split(std::uint64_t offset);
  /// For bytes that lie in no whole page.
  void define_bits(std::uint64_t offset, std::uint64_t length);

  /// One bit a byte, set where it is defined. Out of date while all bytes are in one state.
  ZeroedArray<std::uint8_t> bits_;
  /// The pages of `bits_` that count as all set, so that a large fill takes no memory. Empty until
  /// there is one.
  ZeroedArray<bool> whole_pages_;
  std::uint64_t size_ = 0;
  std::uint64_t undefined_ = 0;
};

}  // namespace warpstep::checks
