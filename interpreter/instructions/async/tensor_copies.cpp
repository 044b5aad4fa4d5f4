// The copies that a tensor map describes, and the instructions that edit such a map.
#include <fmt/core.h>

#include <algorithm>

#include "interpreter/access/general.hpp"
#include "interpreter/instructions/async/bulk_form.hpp"
#include "interpreter/instructions/async/tables.hpp"
#include "interpreter/instructions/async/tensor_box.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep::async {
namespace {

using ptx::Space;
using ptx::Type;
using textures::TensorMap;
using textures::TensorType;

/// What an H100 writes for each 16 bits outside the tensor: a NaN in every format.
constexpr std::uint16_t kNanFiller = 0x7ff7;

constexpr AccessMode map_access(Space space, AccessKind kind, Agent agent = Agent::thread) {
  return {.space = space, .kind = kind, .agent = agent, .alignment = 64, .size = sizeof(TensorMap)};
}

/// Its sources are the shared address, the map, the coordinates, any offsets, and the completion.
struct TensorCopy {
  BulkForm form;
  unsigned rank = 0;
  bool im2col = false;
  unsigned offset_count = 0;
  std::optional<AtomicOperation> reduction;
};

/// Why an H100 would refuse the copy; empty if it would not.
std::string objection(const TensorMap& map, const TensorCopy& copy, const BoxRequest& request) {
  if (!map.is_valid()) return "the tensor map is not one that cuTensorMapEncode* could have made";
  if (map.rank != copy.rank) {
    return fmt::format("a {}D copy uses the map of a {}D tensor", copy.rank, map.rank);
  }
  if (map.im2col != copy.im2col) return "of the copy and its tensor map, only one is im2col";
  if (request.start[0] * inner_stride(map) % 16 != 0) {
    return fmt::format("the box starts at element {}, which is not a multiple of 16 bytes",
                       request.start[0]);
  }
  if (!request.is_load && *std::min_element(request.start.begin(), request.start.end()) < 0) {
    return "a store's box starts at a negative coordinate";
  }
  return {};
}

std::optional<Reduction> reduction_of(AtomicOperation operation, TensorType type) {
  constexpr std::array kTypes = {Type::u8,  Type::u16, Type::u32, Type::s32, Type::u64,
                                 Type::s64, Type::f16, Type::f32, Type::f64, Type::bf16,
                                 Type::f32, Type::f32, Type::f32};
  const AtomicFunction combine = atomic_function(operation, kTypes[static_cast<unsigned>(type)]);
  const bool counts = operation == AtomicOperation::inc || operation == AtomicOperation::dec;
  if (combine == nullptr || (counts && type != TensorType::u32) ||
      (operation == AtomicOperation::add && type == TensorType::s64)) {
    return std::nullopt;
  }
  const bool keeps_denormals = type == TensorType::f32 || type == TensorType::tf32;
  return Reduction{combine, static_cast<std::uint8_t>(size_of(type)), !keeps_denormals};
}

BoxRequest request_of(const WarpContext& warp, const Instruction& in, unsigned lane) {
  const auto& copy = in.detail<TensorCopy>();
  BoxRequest request{.shared = warp.get(in, 0, lane) % kWindowSize, .is_load = copy.form.signals()};
  for (unsigned axis = 0; axis < copy.rank; ++axis) {
    request.start[axis] = static_cast<std::int32_t>(warp.get(in, 2 + axis, lane));
  }
  for (unsigned i = 0; i < copy.offset_count; ++i) {
    request.offsets[i + 1] = static_cast<std::uint16_t>(warp.get(in, 2 + copy.rank + i, lane));
  }
  if (request.shared % 128 != 0) {
    warp.fault(Fault::Kind::misaligned_address, lane,
               fmt::format("a tensor copy's shared address {:#x} is not a multiple of 128",
                           request.shared),
               kSharedWindow + request.shared);
  }
  return request;
}

void copy_box(WarpContext& warp, const Instruction& in, unsigned lane) {
  const auto& copy = in.detail<TensorCopy>();
  const BoxRequest request = request_of(warp, in, lane);
  const AccessMode fetch = map_access(Space::generic, AccessKind::load, Agent::tensor_map);
  TensorMap map;
  std::memcpy(&map, access_lane(warp, fetch, lane, warp.get(in, 1, lane)), sizeof map);
  if (std::string why = objection(map, copy, request); !why.empty()) {
    warp.fault(Fault::Kind::illegal_instruction, lane, std::move(why));
  }
  if (map.im2col && map.interleave != textures::Interleave::none) {
    warp.fault(Fault::Kind::unsupported, lane,
               "im2col copies of interleaved tensors are not supported");
  }
  Payload payload{.filler = map.fills_with_nan ? kNanFiller : std::uint16_t{0},
                  .rounds_to_tf32 = request.is_load && map.type >= TensorType::tf32,
                  .pieces = pieces_of(map, request)};
  if (copy.reduction) {
    payload.reduction = reduction_of(*copy.reduction, map.type);
    if (!payload.reduction) {
      warp.fault(Fault::Kind::illegal_instruction, lane,
                 "the reduction does not suit the tensor map's element type");
    }
  }
  send(warp, in, lane, copy.form, std::move(payload));
}

void copy_boxes(WarpContext& warp, const Instruction& in) {
  for (const unsigned lane : EachLane{warp.active}) copy_box(warp, in, lane);
}

/// Takes the dimensions and the mode.
TensorCopy take_shape(Decoder& decoder) {
  const auto rank = decoder.take<unsigned>({{"1d", 1}, {"2d", 2}, {"3d", 3}, {"4d", 4}, {"5d", 5}});
  const auto im2col =
      decoder.take<bool>({{"tile", false}, {"im2col", true}, {"im2col_no_offs", true}});
  if (!rank || (im2col == true && *rank < 3))
    decoder.reject("its dimensions are missing or too few");
  return {.rank = *rank, .im2col = im2col.value_or(false)};
}

void append(Decoder& decoder, Values& sources, const ptx::Operand& vector, Type type,
            unsigned count) {
  const Values values = decoder.sources(vector, type);
  if (values.size() != count) decoder.reject(fmt::format("a vector must have {} elements", count));
  sources.insert(sources.end(), values.begin(), values.end());
}

template <bool Reduces>
void decode_tensor_copy(Decoder& decoder) {
  TensorCopy copy = take_shape(decoder);
  copy.form = take_bulk_form(decoder);
  const bool is_load = copy.form.signals();
  if (copy.form.to == copy.form.from || (Reduces && is_load)) {
    decoder.reject("it cannot copy between these state spaces");
  }
  if (Reduces) copy.reduction = take_atomic_operation(decoder);
  const ptx::Operand& tensor = decoder.operand(is_load ? 1 : 0);
  if (tensor.elements.size() != 2) decoder.reject("it needs [map, {coordinates}]");
  Values sources = {decoder.address(decoder.operand(is_load ? 0 : 1), Space::shared),
                    decoder.address(tensor, Space::generic)};
  append(decoder, sources, tensor.elements[1], Type::s32, copy.rank);
  if (is_load && copy.im2col) {
    copy.offset_count = copy.rank - 2;
    append(decoder, sources, decoder.operand(3), Type::u16, copy.offset_count);
  }
  add_completion(decoder, copy.form, sources, 2, copy.offset_count != 0 ? 1 : 0);
  decoder.emit(straight<copy_boxes>, copy_effects(Proxy::async, sources.size()), {}, sources)
      .with_detail(copy);
}

void decode_prefetch(Decoder& decoder) {
  take_shape(decoder);
  for (const char* modifier : {"L2", "global", "L2::cache_hint"}) decoder.take(modifier);
  decoder.expect_operands(1, 3);
}

// clang-format off
enum class Field : std::uint8_t {
  address, rank, type, interleave, swizzle, fill,
  box, extent, stride, step,  // one for each dimension
};
// clang-format on

struct Replacement {
  Space space = Space::generic;
  Field field = Field::address;
  std::uint8_t axis = 0;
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
  // clang-format off
  switch (what.field) {
    case Field::address: map.address = value; break;
    case Field::rank: map.rank = byte + 1; break;
    case Field::type: map.type = type_numbered(byte); break;
    case Field::interleave: map.interleave = static_cast<textures::Interleave>(byte); break;
    case Field::swizzle: map.swizzle = static_cast<textures::Swizzle>(byte); break;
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
                                          {"fill_mode", Field::fill},
                                          {"box_dim", Field::box},
                                          {"global_dim", Field::extent},
                                          {"global_stride", Field::stride},
                                          {"element_stride", Field::step}});
  if (!field) decoder.reject("its field is unknown, or newer than sm_90");
  decoder.take("tile");
  decoder.take("b1024");
  const bool has_axis = *field >= Field::box;
  decoder.expect_operands(has_axis ? 3 : 2);
  const std::uint64_t axis = has_axis ? decoder.integer(decoder.operand(1)) : 0;
  if (axis >= textures::kMaxTensorRank - (field == Field::stride ? 1 : 0)) {
    decoder.reject("a tensor has no such dimension");
  }
  const Replacement what{decoder.take_space(), *field, static_cast<std::uint8_t>(axis)};
  Values sources = {decoder.address(decoder.operand(0), what.space),
                    decoder.source(has_axis ? 2 : 1, decoder.take_type({Type::b32, Type::b64}))};
  // Each field goes into the addresses of later copies.
  constexpr Effects kEffects =
      Effects::action(UndefinedBits::none).touching(MemoryUse::any).with_roles(2);
  decoder.emit(straight<replace_fields>, kEffects, {}, std::move(sources)).with_mode(what);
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
    {"cp.async.bulk.tensor", decode_tensor_copy<false>,
     "1D to 5D, .tile and .im2col (not interleaved), every swizzle, .multicast::cluster"},
    {"cp.reduce.async.bulk.tensor", decode_tensor_copy<true>, "every operation and type"},
    {"cp.async.bulk.prefetch.tensor", decode_prefetch, "has no effect"},
    {"tensormap.replace", decode_replace, "every field of sm_90a"},
    {"tensormap.cp_fenceproxy", decode_publish, "all forms"},
});

}  // namespace

std::span<const InstructionSpec> tensor_instructions() { return kInstructions; }

}  // namespace warpstep::async
