#include "interpreter/instructions/arithmetic/computation.hpp"

namespace warpstep::arithmetic {

Value Computation::value() const {
  if (run_[0] == nullptr) return sources_[0];
  const Value result = decoder_->temporary(width_);
  into(result);
  return result;
}

void Computation::into(Value result) const {
  if (run_[0] == nullptr) return decoder_->emit_copy(result, sources_[0]);
  decoder_->emit(run_, Effects::pure(rule_), {result}, sources_).with_mode(mode_).idiom = idiom_;
}

Values source_operands(Decoder& decoder, ptx::Type type, std::size_t count) {
  decoder.expect_operands(count + 1);
  Values sources;
  for (std::size_t i = 1; i <= count; ++i) sources.push_back(decoder.source(i, type));
  return sources;
}

}  // namespace warpstep::arithmetic
