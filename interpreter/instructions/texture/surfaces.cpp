// suld, sust and sured.
#include <fmt/core.h>

#include <cstring>

#include "interpreter/access/general.hpp"
#include "interpreter/instructions/core/atomic_operations.hpp"
#include "interpreter/instructions/texture/objects.hpp"
#include "interpreter/textures/texel.hpp"

namespace warpstep::texture {
namespace {

using ptx::Type;
using textures::Image;

/// What becomes of an access outside the surface.
enum class Boundary : std::uint8_t { trap, clamp, zero };

struct SurfaceAccess {
  AccessKind kind = AccessKind::load;
  Boundary boundary = Boundary::trap;
  bool layered = false;
  /// `.p`: x counts texels, not bytes, and the format says what the values are.
  bool is_formatted = false;
  std::uint8_t element_size = 4;
  std::uint8_t count = 1;
  /// For an unsigned format, and for a signed one.
  std::array<AtomicFunction, 2> combine{};

  [[nodiscard]] std::uint16_t size_in(const Image& image) const {
    return is_formatted && kind == AccessKind::store ? image.format.bytes() : element_size * count;
  }
};

/// Empty if the access is dropped.
std::optional<Address> locate(const WarpContext& warp, const Instruction& in, const Image& image,
                              unsigned lane) {
  const auto& access = in.detail<SurfaceAccess>();
  const auto source = [&](unsigned index) {
    return warp.get(in, in.info->result_count + index, lane);
  };
  const auto coordinate = [&](unsigned axis) -> std::int64_t {
    return static_cast<std::int32_t>(source(kPlaceSource + axis));
  };
  const std::int64_t size = access.size_in(image);
  const std::int64_t x = coordinate(0) * (access.is_formatted ? size : 1);
  const std::int64_t z =
      access.layered ? static_cast<std::int64_t>(source(kLayerSource)) : coordinate(2);
  if (x % size != 0) {
    warp.fault(Fault::Kind::misaligned_address, lane,
               fmt::format("{}-byte access at byte {} of a surface's row", size, x));
  }
  const std::int64_t last_x = (std::int64_t{image.width} * image.format.bytes() / size - 1) * size;
  const std::array wanted = {x, coordinate(1), z};
  const std::array nearest = {std::min(std::max<std::int64_t>(x, 0), last_x),
                              std::clamp<std::int64_t>(wanted[1], 0, image.rows() - 1),
                              std::clamp<std::int64_t>(z, 0, image.slices() - 1)};
  if (last_x >= 0 && (nearest == wanted || access.boundary == Boundary::clamp)) {
    return image.address + nearest[0] + nearest[1] * image.row_bytes() +
           nearest[2] * image.slice_bytes();
  }
  if (access.boundary != Boundary::trap) return std::nullopt;
  warp.fault(Fault::Kind::illegal_address, lane,
             fmt::format("{}-byte access at byte {} of row {} of slice {}, outside a surface of {} "
                         "x {} x {} texels of {} bytes",
                         size, x, wanted[1], z, image.width, image.rows(), image.slices(),
                         image.format.bytes()));
}

/// Where each lane's access goes.
struct Targets {
  LaneMask lanes = 0;
  LanePointers bytes{};
  Lanes<textures::TexelFormat> formats;

  Targets(WarpContext& warp, const Instruction& in) {
    const auto& access = in.detail<SurfaceAccess>();
    for (LaneMask rest = warp.active; rest != 0;) {
      const ObjectUse use = find_object(warp, in, rest, textures::ObjectKind::surface);
      rest &= ~use.lanes;
      const Image& image = use.descriptor.image;
      Lanes<Address> addresses{};
      LaneMask inside = 0;
      for (const unsigned lane : EachLane{use.lanes}) {
        const std::optional<Address> address = locate(warp, in, image, lane);
        addresses[lane] = address.value_or(0);
        inside |= address ? lane_bit(lane) : 0;
        formats[lane] = image.format;
      }
      const LanePointers found =
          access_lanes(warp,
                       {.space = ptx::Space::global,
                        .kind = access.kind,
                        .order = access.kind == AccessKind::atomic ? Order::relaxed : Order::weak,
                        .agent = Agent::surface,
                        .size = access.size_in(image)},
                       inside, addresses.data());
      for (const unsigned lane : EachLane{inside}) bytes[lane] = found[lane];
      lanes |= inside;
    }
  }
};

void load(WarpContext& warp, const Instruction& in) {
  const auto& access = in.detail<SurfaceAccess>();
  const Targets targets(warp, in);
  for (const unsigned lane : EachLane{warp.active}) {
    for (std::size_t i = 0; i < access.count; ++i) {
      std::uint64_t value = 0;
      if (has_lane(targets.lanes, lane))
        std::memcpy(&value, targets.bytes[lane] + i * access.element_size, access.element_size);
      warp.set(in, i, lane, value);
    }
  }
}

/// The lowest lane stores last, as with st.
void store(WarpContext& warp, const Instruction& in) {
  const auto& access = in.detail<SurfaceAccess>();
  const Targets targets(warp, in);
  for (unsigned lane = kWarpSize; lane-- > 0;) {
    if (!has_lane(targets.lanes, lane)) continue;
    textures::Channels channels{};
    for (std::size_t i = 0; i < access.count; ++i) {
      const std::uint64_t value = warp.get(in, kPlaceSourceCount + i, lane);
      channels[i] = static_cast<std::uint32_t>(value);
      if (!access.is_formatted)
        std::memcpy(targets.bytes[lane] + i * access.element_size, &value, access.element_size);
    }
    if (access.is_formatted) store_texel(targets.formats[lane], channels, targets.bytes[lane]);
  }
}

void reduce(WarpContext& warp, const Instruction& in) {
  const auto& access = in.detail<SurfaceAccess>();
  const Targets targets(warp, in);
  for (const unsigned lane : EachLane{targets.lanes}) {
    const bool is_signed = targets.formats[lane].kind == textures::ChannelKind::signed_integer;
    std::uint64_t value = 0;
    std::memcpy(&value, targets.bytes[lane], access.element_size);
    value = access.combine[is_signed ? 1 : 0](value, warp.get(in, kPlaceSourceCount, lane), true);
    std::memcpy(targets.bytes[lane], &value, access.element_size);
  }
}

/// A statement with its modifiers taken, but for a reduction's operation.
struct SurfaceStatement {
  SurfaceAccess access;
  Type type = Type::b32;
  Values sources;

  SurfaceStatement(Decoder& decoder, AccessKind kind) {
    for (const char* hint : {"b", "ca", "cg", "cs", "cv", "wb", "wt"}) decoder.take(hint);
    const Geometry geometry = take_geometry(decoder);
    type = decoder.take_type(
        {Type::b8, Type::b16, Type::b32, Type::b64, Type::u32, Type::s32, Type::u64, Type::s64});
    access = {.kind = kind,
              .boundary = decoder
                              .take<Boundary>({{"trap", Boundary::trap},
                                               {"clamp", Boundary::clamp},
                                               {"zero", Boundary::zero}})
                              .value_or(Boundary::trap),
              .layered = geometry.layered,
              .is_formatted = kind != AccessKind::load && decoder.take("p"),
              .element_size = static_cast<std::uint8_t>(ptx::size_of(type)),
              .count = kind == AccessKind::atomic
                           ? std::uint8_t{1}
                           : decoder.take<std::uint8_t>({{"v2", 2}, {"v4", 4}}).value_or(1)};
    decoder.expect_operands(2);
    sources = place_sources(decoder, decoder.operand(kind == AccessKind::load ? 1 : 0), geometry,
                            Type::s32);
  }

  void emit(Decoder& decoder, Handler run, MemoryUse use, UndefinedBits rule) {
    const bool loads = access.kind == AccessKind::load;
    Values data = loads ? decoder.destinations(decoder.operand(0), type)
                        : decoder.sources(decoder.operand(1), type);
    if (data.size() != access.count) decoder.reject("its vector has the wrong number of elements");
    if (!loads) sources.insert(sources.end(), data.begin(), data.end());
    const Effects effects =
        Effects::query(rule).touching(use, Proxy::surface).with_roles(kPlaceSourceCount);
    decoder.emit(run, effects, loads ? data : Values{}, std::move(sources)).with_detail(access);
  }
};

void decode_load(Decoder& decoder) {
  SurfaceStatement(decoder, AccessKind::load)
      .emit(decoder, straight<load>, MemoryUse::load, UndefinedBits::rearranged);
}

void decode_store(Decoder& decoder) {
  SurfaceStatement(decoder, AccessKind::store)
      .emit(decoder, straight<store>, MemoryUse::store, UndefinedBits::rearranged);
}

void decode_reduction(Decoder& decoder) {
  SurfaceStatement statement(decoder, AccessKind::atomic);
  SurfaceAccess& access = statement.access;
  const AtomicOperation operation = take_atomic_operation(decoder);
  const auto types = access.element_size == 8 ? std::array{Type::u64, Type::s64}
                                              : std::array{Type::u32, Type::s32};
  for (unsigned i = 0; i < types.size(); ++i) {
    access.combine[i] = atomic_function(operation, access.is_formatted ? types[i] : statement.type);
    if (access.combine[i] == nullptr || access.element_size < 4)
      decoder.reject("its operation does not suit its type");
  }
  statement.emit(decoder, straight<reduce>, MemoryUse::reduce, undefined_bits_of(operation));
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"suld", decode_load, "all forms"},
    {"sust", decode_store, ".b and .p"},
    {"sured", decode_reduction, ".b and .p"},
});

}  // namespace

std::span<const InstructionSpec> surface_instructions() { return kInstructions; }

}  // namespace warpstep::texture
