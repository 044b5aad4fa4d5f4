// tex and tld4.
#include <cstring>

#include "interpreter/access/general.hpp"
#include "interpreter/instructions/texture/objects.hpp"
#include "interpreter/numeric/vectors.hpp"
#include "interpreter/textures/filter.hpp"

namespace warpstep::texture {
namespace {

using ptx::Type;
using textures::Descriptor;
using textures::Footprint;
using textures::Tap;
using textures::Words;

enum class Detail : std::uint8_t { base, level, gradients };

/// After the place come three offsets, and then the level or two gradients.
constexpr unsigned kOffsetSource = kPlaceSourceCount;
constexpr unsigned kDetailSource = kOffsetSource + 3;

struct Mode {
  Type result = Type::f32;
  bool has_integer_place = false;
  Detail detail = Detail::base;
  /// For tld4.
  std::optional<std::uint8_t> gathered_channel;
  VectorIsa isa = VectorIsa::portable;
};

textures::Lookups lookups_of(const WarpContext& warp, const Instruction& in, Detail detail) {
  const std::span<const Register> sources = in.info->sources();
  const auto row = [&](unsigned index) { return warp.row<std::int32_t>(sources[index].slot); };
  textures::Lookups lookups;
  lookups.layer = warp.row<std::uint32_t>(sources[kLayerSource].slot);
  lookups.level = detail == Detail::level ? row(kDetailSource) : nullptr;
  for (unsigned axis = 0; axis < 3; ++axis) {
    lookups.place[axis] = row(kPlaceSource + axis);
    lookups.offset[axis] = row(kOffsetSource + axis);
    for (unsigned i = 0; i < 2; ++i) {
      lookups.gradients[i][axis] =
          detail == Detail::gradients ? row(kDetailSource + 3 * i + axis) : nullptr;
    }
  }
  return lookups;
}

using Results = std::array<Words, 4>;

/// Makes one access for each tap.
class TexelReader {
 public:
  TexelReader(WarpContext& warp, const Descriptor& texture, const Footprint& footprint)
      : texture_(texture), footprint_(footprint) {
    const AccessMode mode{.space = ptx::Space::global,
                          .agent = Agent::texture,
                          .size = static_cast<std::uint16_t>(texture.image.format.bytes())};
    for (unsigned i = 0; i < footprint.count; ++i) {
      const Tap& tap = footprint.taps[i];
      pointers_[i] = access_lanes(warp, mode, tap.readers, tap.addresses.data());
    }
  }

  void read(unsigned channel, textures::Texels& texels) const {
    for (unsigned i = 0; i < footprint_.count; ++i) {
      const Tap& tap = footprint_.taps[i];
      load_channel(texture_.image.format, channel, pointers_[i], tap.readers, texels[i]);
      if (tap.border == 0) continue;
      const std::uint32_t border = textures::border_texel(texture_)[channel];
      for (const unsigned lane : EachLane{tap.border}) texels[i][lane] = border;
    }
  }

 private:
  const Descriptor& texture_;
  const Footprint& footprint_;
  std::array<LanePointers, textures::kMaxTaps> pointers_;
};

void read_and_filter(WarpContext& warp, const Mode& mode, const Descriptor& texture,
                     const Footprint& footprint, Results& results) {
  const TexelReader reader(warp, texture, footprint);
  textures::Texels texels;
  if (mode.gathered_channel) reader.read(*mode.gathered_channel, texels);
  for (unsigned i = 0; i < results.size(); ++i) {
    if (mode.gathered_channel) {
      filter_alone(texture, *mode.gathered_channel, footprint.taps[i], texels[i], mode.isa,
                   results[i]);
    } else if (i < texture.image.format.channels) {
      reader.read(i, texels);
      filter(texture, i, footprint, texels, mode.isa, results[i]);
    } else {
      numeric::clear_vectors(results[i]);
    }
  }
}

void narrow_to(Type type, Results& results) {
  if (type != Type::f16 && type != Type::f16x2) return;
  for (Words& channel : results) {
    for (std::uint32_t& value : channel)
      value = numeric::narrow(numeric::kF16, numeric::float_of(value));
  }
  for (unsigned lane = 0; type == Type::f16x2 && lane < kWarpSize; ++lane) {
    results[0][lane] |= results[1][lane] << 16;
    results[1][lane] = results[2][lane] | results[3][lane] << 16;
  }
}

/// Serves the lowest of `lanes`, and those that read the same level of the same texture. Returns
/// them.
LaneMask look_up_some(WarpContext& warp, const Instruction& in, LaneMask lanes, Results& results) {
  const auto mode = in.mode<Mode>();
  const ObjectUse use = find_object(warp, in, lanes, textures::ObjectKind::texture);
  if (mode.detail == Detail::gradients && use.descriptor.sampler.max_anisotropy > 1) {
    warp.fault(Fault::Kind::unsupported, lowest_lane(use.lanes),
               "anisotropic filtering is not supported: set the texture's maxAnisotropy to 1");
  }
  const auto find_footprint = mode.has_integer_place  ? textures::fetch
                              : mode.gathered_channel ? textures::gather
                                                      : textures::sample;
  Footprint footprint;
  lanes = find_footprint(use.descriptor, lookups_of(warp, in, mode.detail), use.lanes, mode.isa,
                         footprint);
  read_and_filter(warp, mode, use.descriptor, footprint, results);
  return lanes;
}

void look_up(WarpContext& warp, const Instruction& in) {
  if (warp.active == 0) return;
  Results results;
  for (LaneMask rest = warp.active & ~look_up_some(warp, in, warp.active, results); rest != 0;) {
    Results more;
    const LaneMask served = look_up_some(warp, in, rest, more);
    for (const unsigned lane : EachLane{served}) {
      for (unsigned i = 0; i < results.size(); ++i) results[i][lane] = more[i][lane];
    }
    rest &= ~served;
  }
  narrow_to(in.mode<Mode>().result, results);
  for (unsigned i = 0; i < in.info->result_count; ++i) {
    auto* cells = warp.row<std::uint32_t>(in.slot(i));
    for (const unsigned lane : EachLane{~warp.active}) results[i][lane] = cells[lane];
    std::memcpy(cells, results[i].data(), sizeof(Words));
  }
}

/// A depth to compare with may follow the offsets. CUDA's textures ignore it.
Values lookup_sources(Decoder& decoder, const Mode& mode, Geometry geometry, Type place_type) {
  const std::size_t needed = 2 + static_cast<std::size_t>(mode.detail);
  decoder.expect_operands(needed, needed + 2);
  Values sources = place_sources(decoder, decoder.operand(1), geometry, place_type);
  if (decoder.operand_count() > needed &&
      decoder.operand(needed).kind == ptx::Operand::Kind::vector) {
    append_vector(decoder, sources, decoder.operand(needed), geometry.axes, Type::s32);
  }
  sources.resize(kDetailSource, decoder.constant(0, Width::word));
  if (mode.detail == Detail::level) sources.push_back(decoder.source(2, place_type));
  for (std::size_t i = 2; mode.detail == Detail::gradients && i < needed; ++i) {
    append_vector(decoder, sources, decoder.operand(i), geometry.axes, Type::f32);
  }
  return sources;
}

void emit_lookup(Decoder& decoder, Mode mode) {
  const Geometry geometry = take_geometry(decoder);
  mode.isa = decoder.isa();
  mode.result = decoder.take_type({Type::u32, Type::s32, Type::f32, Type::f16, Type::f16x2});
  const Type place_type =
      decoder.take_type({Type::f32, mode.gathered_channel ? Type::f32 : Type::s32});
  mode.has_integer_place = place_type == Type::s32;
  Values sources = lookup_sources(decoder, mode, geometry, place_type);

  const ptx::Operand& first = decoder.operand(0);
  const bool asks_residency = first.kind == ptx::Operand::Kind::pair;
  Values results = decoder.destinations(asks_residency ? first.elements[0] : first, mode.result);
  const bool is_packed = mode.result == Type::f16x2;
  if (!decoder.take(is_packed ? "v2" : "v4") || results.size() != (is_packed ? 2 : 4)) {
    decoder.reject("its result must have four channels");
  }
  const Effects effects = Effects::query(UndefinedBits::rearranged)
                              .touching(MemoryUse::load, Proxy::texture)
                              .with_roles(sources.size());
  decoder.emit(straight<look_up>, effects, std::move(results), std::move(sources)).with_mode(mode);
  if (asks_residency) {
    decoder.emit_copy(decoder.destination(first.elements[1], Type::pred),
                      decoder.constant(1, Width::predicate));
  }
}

void decode_tex(Decoder& decoder) {
  const auto detail = decoder.take<Detail>(
      {{"base", Detail::base}, {"level", Detail::level}, {"grad", Detail::gradients}});
  emit_lookup(decoder, {.detail = detail.value_or(Detail::base)});
}

void decode_tld4(Decoder& decoder) {
  const auto channel = decoder.take<std::uint8_t>({{"r", 0}, {"g", 1}, {"b", 2}, {"a", 3}});
  if (!channel) decoder.reject("it needs .r, .g, .b or .a");
  emit_lookup(decoder, {.gathered_channel = channel});
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"tex", decode_tex, "1D to 3D, layered and cubemaps; .level, .grad and offsets; no anisotropy"},
    {"tld4", decode_tld4, "2D, layered and cubemaps; offsets"},
});

}  // namespace

std::span<const InstructionSpec> lookup_instructions() { return kInstructions; }

}  // namespace warpstep::texture
