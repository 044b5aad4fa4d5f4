// The instructions that edit, query and publish a tensor map.
#include <algorithm>
#include <cstring>

#include "interpreter/access/general.hpp"
#include "interpreter/instructions/async/tables.hpp"
#include "interpreter/instructions/async/tensor_box.hpp"

namespace warpstep::async {
namespace {

using ptx::Space;
using ptx::Type;
using textures::TensorMap;
using textures::TensorType;

// clang-format off
enum class Field : std::uint8_t {
  none, address, rank, type, interleave, swizzle, atom, fill,
  box, extent, stride, step,  // one for each dimension
};
// clang-format on

struct Replacement {
  Space space = Space::generic;
  Field field = Field::address;
  std::uint8_t axis = 0;
  /// The allocation class, unless it stays.
  std::optional<bool> is_large;
};

/// PTX lists f32.ftz before f64 and bf16, and the driver API after them.
TensorType type_numbered(std::uint8_t number) {
  constexpr std::array kReordered = {TensorType::f32_ftz, TensorType::f64, TensorType::bf16};
  return number >= 8 && number <= 10 ? kReordered[number - 8] : static_cast<TensorType>(number);
}

/// A GPU stores each count less one. So to it, zeros are a map whose counts are all 1, and so are
/// those of a dimension that a new rank adds.
void count_zeros_as_ones(TensorMap& map) {
  map.signature = TensorMap::kSignature;
  map.rank = std::max<std::uint8_t>(map.rank, 1);
  for (unsigned axis = 0; axis < textures::kMaxTensorRank; ++axis) {
    if (map.box[axis] == 0 && map.steps[axis] == 0) map.box[axis] = map.steps[axis] = 1;
  }
}

void replace(TensorMap& map, Replacement what, std::uint64_t value) {
  if (map.signature == 0 || map.signature == TensorMap::kSignature) count_zeros_as_ones(map);
  const auto byte = static_cast<std::uint8_t>(value);
  map.is_large = what.is_large.value_or(map.is_large);
  // clang-format off
  switch (what.field) {
    case Field::none: break;
    case Field::address: map.address = value; break;
    case Field::rank: map.rank = byte + 1; break;
    case Field::type: map.type = type_numbered(byte); break;
    case Field::interleave: map.interleave = static_cast<textures::Interleave>(byte); break;
    case Field::swizzle: map.swizzle = static_cast<textures::Swizzle>(byte); break;
    case Field::atom: map.atom = static_cast<textures::Atom>(byte); break;
    case Field::fill: map.fills_with_nan = value != 0; break;
    case Field::box: map.box[what.axis] = static_cast<std::uint16_t>(value); break;
    case Field::extent: map.last_index[what.axis] = static_cast<std::uint32_t>(value - 1); break;
    case Field::stride: map.strides[what.axis] = value; break;
    case Field::step: map.steps[what.axis] = byte; break;
  }
  // clang-format on
}

void replace_fields(WarpContext& warp, const Instruction& in) {
  const auto what = in.mode<Replacement>();
  const auto maps_for = [&](AccessKind kind) {
    return access_lanes(warp, map_access(what.space, kind), warp.active,
                        warp.row<Address>(in.slot(0)));
  };
  // It keeps the other fields, so it depends on whoever wrote those.
  const LanePointers old_maps = maps_for(AccessKind::load);
  const LanePointers maps = maps_for(AccessKind::store);
  for (const unsigned lane : EachLane{warp.active}) {
    TensorMap map;
    std::memcpy(&map, old_maps[lane], sizeof map);
    replace(map, what, warp.get(in, 1, lane));
    std::memcpy(maps[lane], &map, sizeof map);
  }
}

void decode_replace(Decoder& decoder) {
  const auto field = decoder.take<Field>({{"global_address", Field::address},
                                          {"rank", Field::rank},
                                          {"elemtype", Field::type},
                                          {"interleave_layout", Field::interleave},
                                          {"swizzle_mode", Field::swizzle},
                                          {"swizzle_atomicity", Field::atom},
                                          {"fill_mode", Field::fill},
                                          {"box_dim", Field::box},
                                          {"global_dim", Field::extent},
                                          {"global_stride", Field::stride},
                                          {"element_stride", Field::step}});
  auto is_large = decoder.take<bool>({{"alloc_small", false}, {"alloc_large", true}});
  if (!decoder.take("alloc_same") && field == Field::address) is_large = is_large.value_or(false);
  if (!field && !is_large) decoder.reject("its field is unknown");
  decoder.take("tile");
  decoder.take("b1024");
  const bool has_axis = field >= Field::box;
  decoder.expect_operands(has_axis ? 3 : field ? 2 : 1);
  const std::uint64_t axis = has_axis ? decoder.integer(decoder.operand(1)) : 0;
  if (axis >= textures::kMaxTensorRank - (field == Field::stride ? 1 : 0)) {
    decoder.reject("a tensor has no such dimension");
  }
  const Replacement what{decoder.take_space(), field.value_or(Field::none),
                         static_cast<std::uint8_t>(axis), is_large};
  Values sources = {
      decoder.address(decoder.operand(0), what.space),
      field ? decoder.source(has_axis ? 2 : 1, decoder.take_type({Type::b32, Type::b64}))
            : decoder.constant(0, Width::word)};
  // Each field goes into the addresses of later copies.
  constexpr Effects kEffects =
      Effects::action(UndefinedBits::none).touching(MemoryUse::any).with_roles(2);
  decoder.emit(straight<replace_fields>, kEffects, {}, std::move(sources)).with_mode(what);
}

void query_class(WarpContext& warp, const Instruction& in) {
  const LanePointers maps = access_lanes(warp, map_access(in.mode<Space>(), AccessKind::load),
                                         warp.active, warp.row<Address>(in.slot(1)));
  for (const unsigned lane : EachLane{warp.active}) {
    warp.set(in, 0, lane, maps[lane][offsetof(TensorMap, is_large)] != std::byte{0} ? 1 : 0);
  }
}

void decode_query(Decoder& decoder) {
  const Space space = decoder.take_space();
  decoder.take("b1024");
  decoder.expect_operands(2);
  constexpr Effects kEffects =
      Effects::query(UndefinedBits::none).touching(MemoryUse::load).with_roles(1);
  decoder
      .emit(straight<query_class>, kEffects, {decoder.destination(0, Type::pred)},
            {decoder.address(decoder.operand(1), space)})
      .with_mode(space);
}

/// The warp copies one map between them, as soon as all its lanes are there.
void publish(WarpContext& warp, const Instruction& in) {
  if (warp.active == 0) return;
  if (warp.reports_sync)
    warp.notify(SyncEvent{.kind = SyncEvent::Kind::warp_sync, .lanes = warp.active});
  const unsigned lane = lowest_lane(warp.active);
  const std::byte* from =
      access_lane(warp, map_access(Space::shared, AccessKind::load), lane, warp.get(in, 1, lane));
  std::byte* to =
      access_lane(warp, map_access(Space::global, AccessKind::store), lane, warp.get(in, 0, lane));
  std::memmove(to, from, sizeof(TensorMap));
  if (!warp.reports_sync) return;
  warp.notify(SyncEvent{.kind = SyncEvent::Kind::warp_sync, .lanes = warp.active});
  SyncEvent fence{.kind = SyncEvent::Kind::proxy_fence,
                  .lanes = warp.active,
                  .order = Order::release,
                  .scope = in.mode<Scope>(),
                  .proxy = Proxy::tensormap};
  warp.notify(fence);
  fence.kind = SyncEvent::Kind::fence;
  warp.notify(fence);
}

void decode_publish(Decoder& decoder) {
  for (const char* modifier :
       {"global", "shared::cta", "tensormap::generic", "release", "sync", "aligned"}) {
    decoder.take(modifier);
  }
  const auto scope = decoder.take<Scope>({{"cta", Scope::block},
                                          {"cluster", Scope::cluster},
                                          {"gpu", Scope::gpu},
                                          {"sys", Scope::system}});
  decoder.expect_operands(3);
  if (!scope || decoder.integer(decoder.operand(2)) != sizeof(TensorMap)) {
    decoder.reject("it needs a scope, and a size of 128");
  }
  decoder.emit_warp_convergence();
  Values sources = {decoder.address(decoder.operand(0), Space::global),
                    decoder.address(decoder.operand(1), Space::shared)};
  constexpr Effects kEffects = Effects::action(UndefinedBits::none)
                                   .touching(MemoryUse::any)
                                   .synchronizing(Sync::fence)
                                   .with_roles(2);
  decoder.emit(straight<publish>, kEffects, {}, std::move(sources)).with_mode(*scope);
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"tensormap.replace", decode_replace, "every field, and the allocation class"},
    {"tensormap.query.alloc_class_large", decode_query, "all forms"},
    {"tensormap.cp_fenceproxy", decode_publish, "all forms"},
});

}  // namespace

std::span<const InstructionSpec> tensor_map_instructions() { return kInstructions; }

}  // namespace warpstep::async
