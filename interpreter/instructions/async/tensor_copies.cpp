// The copies that a tensor map describes.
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
using textures::BoxKind;
using textures::TensorMap;
using textures::TensorType;

/// What an H100 writes for each 16 bits outside the tensor: a NaN in every format.
constexpr std::uint16_t kNanFiller = 0x7ff7;

/// Its sources are the shared address, the map, the coordinates, any offsets, and the completion.
struct TensorCopy {
  BulkForm form;
  unsigned rank = 0;
  BoxKind kind = BoxKind::tiled;
  /// gather4 or scatter4.
  bool names_rows = false;
  unsigned offset_count = 0;
  std::optional<AtomicOperation> reduction;

  [[nodiscard]] unsigned coordinate_count() const { return names_rows ? 5 : rank; }
};

/// The same for what came with sm_100, by the PTX manual.
std::string newer_objection(const TensorMap& map, const TensorCopy& copy,
                            const BoxRequest& request) {
  if (copy.names_rows && map.box[1] != 1) {
    return fmt::format("gather4 and scatter4 need a box of one row, and the map's has {}",
                       map.box[1]);
  }
  if (is_padded(map.type) && request.start[0] % 128 != 0) {
    return fmt::format("a box of padded elements starts at {}, which is not a multiple of 128",
                       request.start[0]);
  }
  if (map.type == TensorType::padded_u4 && !request.is_load) {
    return "padded 4-bit elements can only be loaded";
  }
  const unsigned halo_limit = map.kind == BoxKind::im2col_wide128 ? 32 : 512;
  if (map.is_wide() && (request.halo >= halo_limit || request.offsets[1] >= 32)) {
    return fmt::format("wHalo is {} and wOffset {}, but they must be under {} and 32", request.halo,
                       request.offsets[1], halo_limit);
  }
  return {};
}

/// Why an H100 would refuse the copy; empty if it would not.
std::string objection(const TensorMap& map, const TensorCopy& copy, const BoxRequest& request) {
  if (!map.is_valid()) return "the tensor map is not one that cuTensorMapEncode* could have made";
  if (map.rank != copy.rank) {
    return fmt::format("a {}D copy uses the map of a {}D tensor", copy.rank, map.rank);
  }
  if (map.is_im2col() != (copy.kind != BoxKind::tiled)) {
    return "of the copy and its tensor map, only one is im2col";
  }
  if (map.kind != copy.kind) return "the copy and its tensor map are of different im2col modes";
  if (request.start[0] * inner_bits(map) % 128 != 0) {
    return fmt::format("the box starts at element {}, which is not a multiple of 16 bytes",
                       request.start[0]);
  }
  if (!request.is_load && std::ranges::min(request.start) < 0) {
    return "a store's box starts at a negative coordinate";
  }
  return newer_objection(map, copy, request);
}

std::optional<Reduction> reduction_of(AtomicOperation operation, TensorType type) {
  if (type >= TensorType::u4) return std::nullopt;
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
  return Reduction{combine, static_cast<std::uint8_t>(bits_in(type) / 8), !keeps_denormals};
}

BoxRequest request_of(const WarpContext& warp, const Instruction& in, unsigned lane) {
  const auto& copy = in.detail<TensorCopy>();
  BoxRequest request{.shared = warp.get(in, 0, lane) % kWindowSize, .is_load = copy.form.signals()};
  const unsigned count = copy.coordinate_count();
  for (unsigned axis = 0; axis < count; ++axis) {
    request.start[axis] = static_cast<std::int32_t>(warp.get(in, 2 + axis, lane));
  }
  for (unsigned i = 0; i < copy.offset_count; ++i) {
    request.offsets[i + 1] = static_cast<std::uint16_t>(warp.get(in, 2 + count + i, lane));
  }
  if (copy.names_rows) std::copy_n(&request.start[1], 4, request.rows.emplace().begin());
  if (copy.kind >= BoxKind::im2col_wide) {
    request.halo = static_cast<unsigned>(request.offsets[1]);
    request.offsets = {0, request.offsets[2]};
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
  if ((map.is_im2col() || map.type >= TensorType::u4) &&
      map.interleave != textures::Interleave::none) {
    warp.fault(Fault::Kind::unsupported, lane,
               "im2col and 4-bit copies of interleaved tensors are not supported");
  }
  const bool splits_chunks = is_padded(map.type) || map.atom == textures::Atom::bytes32_flipped;
  Payload payload{.alignment = static_cast<std::uint8_t>(splits_chunks ? 4 : 16),
                  .filler = map.fills_with_nan ? kNanFiller : std::uint16_t{0},
                  .rounds_to_tf32 = request.is_load && (map.type == TensorType::tf32 ||
                                                        map.type == TensorType::tf32_ftz),
                  .packs_six_bits = !request.is_load && map.type == TensorType::padded_u6,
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
  const auto& copy = in.detail<TensorCopy>();
  for (const unsigned lane :
       EachLane{issuing_lanes(warp, in, copy.form, copy.reduction.has_value())})
    copy_box(warp, in, lane);
}

/// Takes the dimensions and the mode.
TensorCopy take_shape(Decoder& decoder) {
  const auto rank = decoder.take<unsigned>({{"1d", 1}, {"2d", 2}, {"3d", 3}, {"4d", 4}, {"5d", 5}});
  const bool names_rows = decoder.take("tile::gather4") || decoder.take("tile::scatter4");
  const BoxKind kind = decoder
                           .take<BoxKind>({{"tile", BoxKind::tiled},
                                           {"im2col", BoxKind::im2col},
                                           {"im2col_no_offs", BoxKind::im2col},
                                           {"im2col::w", BoxKind::im2col_wide},
                                           {"im2col_no_offs::w", BoxKind::im2col_wide},
                                           {"im2col::w::128", BoxKind::im2col_wide128}})
                           .value_or(BoxKind::tiled);
  if (!rank || (kind != BoxKind::tiled && *rank < 3) ||
      (names_rows && (rank != 2U || kind != BoxKind::tiled))) {
    decoder.reject("its dimensions are missing, or do not suit its mode");
  }
  return {.rank = *rank, .kind = kind, .names_rows = names_rows};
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
  copy.form.is_paired = !decoder.take("cta_group::1") && decoder.take("cta_group::2");
  const bool is_load = copy.form.signals();
  if (copy.form.to == copy.form.from || (Reduces && is_load)) {
    decoder.reject("it cannot copy between these state spaces");
  }
  if (Reduces) copy.reduction = take_atomic_operation(decoder);
  const ptx::Operand& tensor = decoder.operand(is_load ? 1 : 0);
  if (tensor.elements.size() != 2) decoder.reject("it needs [map, {coordinates}]");
  Values sources = {decoder.address(decoder.operand(is_load ? 0 : 1), Space::shared),
                    decoder.address(tensor, Space::generic)};
  append(decoder, sources, tensor.elements[1], Type::s32, copy.coordinate_count());
  if (is_load && copy.kind != BoxKind::tiled) {
    copy.offset_count = copy.kind == BoxKind::im2col ? copy.rank - 2 : 2;
    append(decoder, sources, decoder.operand(3), Type::u16, copy.offset_count);
  }
  add_completion(decoder, copy.form, sources, 2, copy.offset_count != 0 ? 1 : 0);
  decoder.emit(straight<copy_boxes>, copy_effects(Proxy::async, sources.size()), {}, sources)
      .with_detail(copy);
}

void decode_prefetch(Decoder& decoder) {
  take_shape(decoder);
  take_prefetch_hints(decoder);
  decoder.expect_operands(1, 3);
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"cp.async.bulk.tensor", decode_tensor_copy<false>,
     "1D to 5D; every mode (im2col not interleaved), type and swizzle; .multicast .cta_group"},
    {"cp.reduce.async.bulk.tensor", decode_tensor_copy<true>, "every operation and type"},
    {"cp.async.bulk.prefetch.tensor", decode_prefetch, "has no effect"},
});

}  // namespace

std::span<const InstructionSpec> tensor_instructions() { return kInstructions; }

}  // namespace warpstep::async
