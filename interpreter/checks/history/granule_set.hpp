// One bit for each granule of a region. Other threads may read it while one adds to it.
#pragma once

#include <atomic>

#include "interpreter/checks/base/access_pattern.hpp"
#include "interpreter/checks/base/zeroed_array.hpp"

namespace warpstep::checks {

class GranuleSet {
 public:
  GranuleSet() = default;
  /// `granule` is a power of two.
  GranuleSet(std::uint64_t bytes, std::uint32_t granule)
      : word_count_(bytes / granule / kBits + 2), shift_(std::countr_zero(granule)) {
    words_.resize(word_count_);
  }

  [[nodiscard]] std::uint32_t granule() const { return 1U << shift_; }
  [[nodiscard]] std::uint64_t index_of(std::uint64_t offset) const { return offset >> shift_; }
  /// The lanes whose first granule it has.
  [[nodiscard]] LaneMask lanes_in(const AccessPattern& pattern) const {
    // These are copied, since each atomic load would make the compiler fetch them again.
    std::uint64_t* const words = &words_[0];
    const unsigned shift = shift_;
    const auto [offsets, origin] = std::pair(pattern.offsets, pattern.origin);
    LaneMask found = 0;
    for (const unsigned lane : EachLane{pattern.lanes}) {
      const std::uint64_t index = (origin + offsets[lane]) >> shift;
      const auto bits = std::atomic_ref(words[index / kBits]).load(std::memory_order_relaxed);
      found |= static_cast<LaneMask>(bits >> index % kBits & 1) << lane;
    }
    return found;
  }
  /// The bits of so many granules from that one on, at least.
  [[nodiscard]] LaneMask row_at(std::uint64_t index) const {
    const __uint128_t both = __uint128_t{word(index / kBits + 1)} << kBits | word(index / kBits);
    return static_cast<LaneMask>(both >> index % kBits);
  }

  /// False if any was there already; some of the others may then have been added.
  [[gnu::always_inline]] bool add(std::uint64_t index, std::uint64_t count) {
    while (count != 0) {
      const std::uint64_t part = std::min(count, kBits - index % kBits);
      const std::uint64_t bits = ~std::uint64_t{0} >> (kBits - part) << index % kBits;
      const std::uint64_t old = word(index / kBits);
      if ((old & bits) != 0) return false;
      std::atomic_ref(words_[index / kBits]).store(old | bits, std::memory_order_relaxed);
      index += part;
      count -= part;
    }
    return true;
  }

  /// For a set of the same region.
  [[nodiscard]] bool includes(const GranuleSet& other) const {
    if (shift_ != other.shift_) return false;
    for (std::uint64_t at = 0; at < word_count_; ++at) {
      if ((other.word(at) & ~word(at)) != 0) return false;
    }
    return true;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (std::uint64_t at = 0; at < word_count_; ++at) {
      for (std::uint64_t left = word(at); left != 0; left &= left - 1)
        visit(at * kBits + std::countr_zero(left));
    }
  }

 private:
  static constexpr std::uint64_t kBits = 64;

  [[nodiscard]] std::uint64_t word(std::uint64_t at) const {
    return std::atomic_ref(words_[at]).load(std::memory_order_relaxed);
  }

  mutable ZeroedArray<std::uint64_t> words_;
  std::uint64_t word_count_ = 0;
  unsigned shift_ = 0;
};

}  // namespace warpstep::checks
