// Statements that take several operations: `.sat` after an add, say, or the two steps of a `cvt`.
// Composing them keeps the number of handlers, and so the build time, low.
#pragma once

#include <cstring>
#include <utility>

#include "interpreter/instructions/decoder.hpp"

namespace warpstep::arithmetic {

/// An operation that is not emitted until it is known where its result goes.
class Computation {
 public:
  /// Just the value itself.
  Computation(Decoder& decoder, Value value)
      : decoder_(&decoder), width_(value.width), sources_{value} {}

  template <class Mode = std::uint64_t>
  Computation(Decoder& decoder, const HandlerSet& run, Width width, Values sources,
              const Mode& mode = {})
      : decoder_(&decoder), run_(run), width_(width), sources_(std::move(sources)) {
    static_assert(sizeof mode <= sizeof mode_);
    std::memcpy(&mode_, &mode, sizeof mode);
  }

  /// Makes this result the only source of a further operation.
  template <class Mode = std::uint64_t>
  Computation& then(const HandlerSet& run, Width width, const Mode& mode = {}) {
    return *this = Computation(*decoder_, run, width, {value()}, mode);
  }

  /// Unless this is called, one undefined bit spoils the result.
  Computation& passing(UndefinedBits rule) {
    rule_ = rule;
    return *this;
  }
  Computation& known_as(Idiom idiom) {
    idiom_ = idiom;
    return *this;
  }

  /// Emits into a temporary.
  [[nodiscard]] Value value() const;
  void into(Value result) const;
  /// Emits into the statement's first operand.
  void finish(ptx::Type type) const { into(decoder_->destination(0, type)); }

 private:
  Decoder* decoder_;
  HandlerSet run_{};
  Width width_;
  Values sources_;
  std::uint64_t mode_ = 0;
  UndefinedBits rule_ = UndefinedBits::spread;
  Idiom idiom_ = Idiom::none;
};

/// The statement's operands after the first, of which there must be `count`, all of one type.
Values source_operands(Decoder& decoder, ptx::Type type, std::size_t count);

}  // namespace warpstep::arithmetic
