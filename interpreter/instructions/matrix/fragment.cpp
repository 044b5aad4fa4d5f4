#include "interpreter/instructions/matrix/fragment.hpp"

#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <cstring>

#include "interpreter/numeric/vectors.hpp"

namespace warpstep::matrix {
namespace {

/// Reads "m16" off the front of the text.
bool read_dimension(std::string_view& text, char letter, unsigned& value) {
  if (!text.starts_with(letter)) return false;
  const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), value);
  text.remove_prefix(end - text.data());
  return error == std::errc();
}

Values counted(const Decoder& decoder, Values values, unsigned count) {
  if (values.size() != count) {
    decoder.reject(fmt::format("a fragment has {} registers instead of {}", values.size(), count));
  }
  return values;
}

}  // namespace

Shape take_shape(Decoder& decoder) {
  for (const std::string_view modifier : decoder.modifiers()) {
    std::string_view rest = modifier;
    Shape shape;
    if (read_dimension(rest, 'm', shape.m) && read_dimension(rest, 'n', shape.n) &&
        read_dimension(rest, 'k', shape.k) && rest.empty()) {
      decoder.take(modifier);
      return shape;
    }
  }
  decoder.reject("its shape is missing");
}

Element take_element(Decoder& decoder) {
  using enum Element;
  // clang-format off
  const auto element = decoder.take<Element>({
      {"f16", f16}, {"bf16", bf16}, {"tf32", tf32}, {"e4m3", e4m3}, {"e5m2", e5m2}, {"f32", f32},
      {"f64", f64}, {"s32", s32}, {"s8", s8}, {"u8", u8}, {"s4", s4}, {"u4", u4}, {"b1", b1},
      {"e3m2", e3m2}, {"e2m3", e2m3}, {"e2m1", e2m1}});
  // clang-format on
  if (!element) decoder.reject("a type is missing or unknown");
  return *element;
}

bool take_layout(Decoder& decoder) {
  const auto by_rows = decoder.take<bool>({{"row", true}, {"col", false}});
  if (!by_rows) decoder.reject("it needs .row or .col");
  return *by_rows;
}

void take_sync(Decoder& decoder) {
  decoder.take("sync");
  decoder.take("aligned");
  decoder.emit_warp_convergence();
}

void declare_elements(Decoder& decoder, std::size_t operand, Element element) {
  using enum ptx::Type;
  // The 6- and 4-bit floats are always finite, so no checker needs to read them.
  constexpr std::array kTypes = {f16, bf16, tf32, e4m3, e5m2, pred, pred, pred, pred, f32, f64};
  if (!is_float(element)) return;
  decoder.statement_effects().float_types.at(operand) = kTypes.at(static_cast<unsigned>(element));
}

Values fragment_sources(Decoder& decoder, std::size_t operand, Element element, unsigned count) {
  declare_elements(decoder, operand, element);
  return counted(decoder, decoder.sources(decoder.operand(operand), register_type(element)), count);
}

Values fragment_results(Decoder& decoder, std::size_t operand, Element element, unsigned count) {
  declare_elements(decoder, operand, element);
  return counted(decoder, decoder.destinations(decoder.operand(operand), register_type(element)),
                 count);
}

void read_strips(const WarpContext& warp, const Multiplicand& layout, const Register* registers,
                 Strip* strips) {
  for (unsigned strip = 0; strip < layout.strips; ++strip) {
    for (unsigned tile = 0; tile < layout.depth; ++tile) {
      strips[strip][tile] = read_tile(warp, registers[layout.register_of(strip, tile)]);
    }
  }
}

void read_patches(const WarpContext& warp, Element element, const Register* registers,
                  std::span<Patch> patches, VectorIsa isa) {
  numeric::run_with(isa, [&]<class Halves>(Halves) {
    for (Patch& patch : patches) {
      const Tile first = read_tile(warp, *registers++);
      if (element == Element::f16) {
        const auto halves = std::bit_cast<std::array<std::uint16_t, kPatchSize>>(first);
        std::array<float, kPatchSize> sums;
        for (unsigned i = 0; i < kPatchSize; i += kLines) Halves::widen(&halves[i], &sums[i]);
        patch = std::bit_cast<Patch>(sums);
        continue;
      }
      const Tile second = read_tile(warp, *registers++);
      for (std::size_t lane = 0; lane < kWarpSize; ++lane) {
        patch[2 * lane] = first[lane];
        patch[2 * lane + 1] = second[lane];
      }
    }
  });
}

void write_patches(const WarpContext& warp, Element element, const Register* registers,
                   std::span<const Patch> patches, VectorIsa isa) {
  numeric::run_with(isa, [&]<class Halves>(Halves) {
    for (const Patch& patch : patches) {
      if (element == Element::f16) {
        const auto sums = std::bit_cast<std::array<float, kPatchSize>>(patch);
        std::array<std::uint16_t, kPatchSize> halves;
        for (unsigned i = 0; i < kPatchSize; i += kLines) Halves::narrow(&sums[i], &halves[i]);
        write_tile(warp, *registers++, std::bit_cast<Tile>(halves));
        continue;
      }
      Tile first;
      Tile second;
      for (std::size_t lane = 0; lane < kWarpSize; ++lane) {
        first[lane] = patch[2 * lane];
        second[lane] = patch[2 * lane + 1];
      }
      write_tile(warp, *registers++, first);
      write_tile(warp, *registers++, second);
    }
  });
}

}  // namespace warpstep::matrix
