#include "interpreter/instructions/arithmetic/families.hpp"

#include <algorithm>
#include <array>

#include "interpreter/instructions/arithmetic/small_floats.hpp"
#include "interpreter/instructions/instruction_set.hpp"

namespace warpstep {
namespace arithmetic {
namespace {

bool names_float_type(std::string_view modifier) {
  const std::optional<ptx::Type> type = ptx::type_named(modifier);
  return (type && ptx::is_float(*type)) || modifier == "f32x2";
}

PointerFlow pointer_flow_of(Basic opcode) {
  if (opcode == Basic::add) return PointerFlow::sum;
  if (opcode == Basic::sub) return PointerFlow::difference;
  if (opcode == Basic::mad) return PointerFlow::addend;
  return opcode == Basic::mul || opcode == Basic::div ? PointerFlow::scaled : PointerFlow::unknown;
}

template <Basic kOpcode>
void decode(Decoder& decoder) {
  decoder.passes_pointers(pointer_flow_of(kOpcode));
  constexpr bool kCanCarry =
      kOpcode == Basic::add || kOpcode == Basic::sub || kOpcode == Basic::mad;
  if (std::ranges::any_of(decoder.modifiers(), names_float_type) || has_small_type(decoder)) {
    decode_float(decoder, kOpcode);
  } else if (kCanCarry && decoder.take("cc")) {
    decode_with_carry_out(decoder, kOpcode);
  } else if (!decode_packed_integers(decoder, kOpcode)) {
    decode_integer(decoder, kOpcode);
  }
}

constexpr std::string_view kSums =
    "integers, packed too, .sat .cc; floats, packed and mixed; roundings, .ftz .sat";
constexpr std::string_view kExtremes =
    "integers, packed too, .relu; floats, .ftz .NaN .xorsign.abs; three of f32";

constexpr std::array kBasic = std::to_array<InstructionSpec>({
    {"add", decode<Basic::add>, kSums},
    {"sub", decode<Basic::sub>, kSums},
    {"mul", decode<Basic::mul>,
     "integers, .lo .hi .wide; floats, packed and mixed; roundings, .ftz .sat"},
    {"mad", decode<Basic::mad>, "integers, .lo .hi .wide .sat .cc; floats, as fma"},
    {"div", decode<Basic::div>, "integers; f32, f64, roundings, .ftz .approx .full"},
    {"abs", decode<Basic::abs>, "signed integers; floats, .ftz"},
    {"neg", decode<Basic::neg>, "signed integers, s8x4; floats, .ftz"},
    {"min", decode<Basic::min>, kExtremes},
    {"max", decode<Basic::max>, kExtremes},
});

}  // namespace
}  // namespace arithmetic

std::vector<InstructionFamily> arithmetic_families() {
  using namespace arithmetic;
  return {
      {"Basic arithmetic", kBasic},
      {"Integer arithmetic", integer_instructions()},
      {"Carry chains", carry_instructions()},
      {"Floating point", float_instructions()},
      {"Approximations", approximate_instructions()},
      {"Comparison and selection", comparison_instructions()},
      {"Logic and shifts", logic_instructions()},
      {"Bit fields", bit_field_instructions()},
      {"Conversion", conversion_instructions()},
      {"Video", video_instructions()},
  };
}

}  // namespace warpstep
