// cp.async, the bulk copies of consecutive bytes, st.async and red.async.
#include <fmt/core.h>

#include <algorithm>

#include "interpreter/instructions/async/bulk_form.hpp"
#include "interpreter/instructions/async/pending_copies.hpp"
#include "interpreter/instructions/async/tables.hpp"
#include "interpreter/instructions/core/memory_operands.hpp"
#include "interpreter/instructions/instruction_set.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep::async {
namespace {

using ptx::Space;
using ptx::Type;

/// The third source is the number of bytes to read, or a predicate that says to read none.
void copy_by_threads(WarpContext& warp, const Instruction& in) {
  const auto size = in.mode<std::uint8_t>();
  const bool may_ignore = in.info->operands[2].width == Width::predicate;
  Payload payload{.alignment = size};
  payload.pieces.reserve(lane_count(warp.active));
  for (const unsigned lane : EachLane{warp.active}) {
    const std::uint64_t third = warp.get(in, 2, lane);
    const std::uint64_t wanted = may_ignore ? size * (1 - third) : third;
    payload.pieces.push_back(
        {.to = warp.get(in, 0, lane) % kWindowSize,
         .from = warp.get(in, 1, lane),
         .size = size,
         .source_size = static_cast<std::uint16_t>(std::min<std::uint64_t>(wanted, size)),
         .lane = static_cast<std::uint8_t>(lane)});
  }
  issue(warp, in, warp.active, std::move(payload), Queue::thread_copies);
}

void decode_thread_copy(Decoder& decoder) {
  for (const char* hint : {"ca", "cg", "L2::64B", "L2::128B", "L2::256B"}) decoder.take(hint);
  const bool has_hint = decoder.take("L2::cache_hint");
  const Space to = decoder.take_space();
  if (to != Space::shared || decoder.take_space() != Space::global) {
    decoder.reject("it must copy from global to shared memory");
  }
  decoder.expect_operands(3, has_hint ? 5 : 4);
  const std::uint64_t size = decoder.integer(decoder.operand(2));
  if (size != 4 && size != 8 && size != 16) decoder.reject("it must copy 4, 8 or 16 bytes");

  const ptx::Operand& third = decoder.operand(decoder.operand_count() > (has_hint ? 4 : 3) ? 3 : 2);
  const bool is_predicate = third.kind == ptx::Operand::Kind::reg &&
                            decoder.body().registers[third.index].type == Type::pred;
  Values sources = {decoder.address(decoder.operand(0), Space::shared),
                    decoder.address(decoder.operand(1), Space::global),
                    decoder.source(third, is_predicate ? Type::pred : Type::u32)};
  decoder.at_block_exit(land_everything);
  decoder.emit(straight<copy_by_threads>, copy_effects(Proxy::generic, 3), {}, std::move(sources))
      .with_mode(static_cast<std::uint8_t>(size));
}

struct GroupMode {
  Queue queue = Queue::thread_copies;
  bool reads_only = false;
  std::uint32_t spared = 0;
};

void commit(WarpContext& warp, const Instruction& in) {
  commit_group(warp, in.mode<GroupMode>().queue);
}

void wait(WarpContext& warp, const Instruction& in) {
  const auto mode = in.mode<GroupMode>();
  wait_for_groups(warp, mode.queue, mode.spared, mode.reads_only);
}

template <Queue Which>
void decode_commit(Decoder& decoder) {
  decoder.expect_operands(0);
  decoder.emit(straight<commit>, kGroupEffects, {}, {}).with_mode(GroupMode{Which});
}

template <Queue Which>
void decode_wait(Decoder& decoder) {
  decoder.expect_operands(1);
  const bool is_bulk = Which == Queue::bulk_copies;
  // It promises less than the plain wait, and is given as much.
  if (is_bulk) decoder.take("sync_restrict::proxy::async");
  const GroupMode mode{Which, is_bulk && decoder.take("read"),
                       static_cast<std::uint32_t>(decoder.integer(decoder.operand(0)))};
  decoder.emit(straight<wait>, kGroupEffects, {}, {}).with_mode(mode);
}

void decode_wait_all(Decoder& decoder) {
  decode_commit<Queue::thread_copies>(decoder);
  decoder.emit(straight<wait>, kGroupEffects, {}, {}).with_mode(GroupMode{});
}

Reduction take_reduction(Decoder& decoder) {
  decoder.take("noftz");
  const AtomicOperation operation = take_atomic_operation(decoder);
  const Type type = decoder.take_type();
  const AtomicFunction combine = atomic_function(operation, type);
  if (combine == nullptr || ptx::size_of(type) > 8)
    decoder.reject("its operation does not suit its type");
  return {combine, static_cast<std::uint8_t>(ptx::size_of(type)), type != Type::f32};
}

/// Its sources are the destination, the source and the size; then the two counts of bytes to ignore
/// or the mask of bytes, if it has those; and the completion.
struct BulkCopy {
  BulkForm form;
  std::optional<Reduction> reduction;
  /// Its order and scope.
  AccessMode access;
  bool ignores_ends = false;
  bool has_byte_mask = false;
};

constexpr std::uint64_t kChunk = 16;

/// Adds the bytes from `begin` to `end` of a lane's copy.
void add_pieces(Payload& payload, Address to, Address from, std::uint64_t begin,
                std::uint64_t end) {
  // A strong copy is made of 16-byte accesses.
  const std::uint64_t longest = payload.order == Order::weak || payload.reduction ? 256 : kChunk;
  for (std::uint64_t at = begin; at < end;) {
    const std::uint64_t next = std::min(end, at / longest * longest + longest);
    const auto length = static_cast<std::uint16_t>(next - at);
    payload.pieces.push_back({to + at, from + at, length, length});
    at = next;
  }
}

void add_masked_pieces(Payload& payload, Address to, Address from, std::uint64_t size,
                       std::uint16_t mask) {
  for (std::uint64_t chunk = 0; chunk < size; chunk += kChunk) {
    for (unsigned rest = mask; rest != 0;) {
      const int first = std::countr_zero(rest);
      const int end = first + std::countr_one(rest >> first);
      add_pieces(payload, to, from, chunk + first, chunk + end);
      rest = rest >> end << end;
    }
  }
}

void copy_in_bulk(WarpContext& warp, const Instruction& in) {
  const auto& copy = in.detail<BulkCopy>();
  for (const unsigned lane :
       EachLane{issuing_lanes(warp, in, copy.form, copy.reduction.has_value())}) {
    // The size must be a multiple of 16, and an H100 drops whatever is over.
    const std::uint64_t size = warp.get(in, 2, lane) / kChunk * kChunk;
    if (size > warp.block->shared.size()) {
      warp.fault(Fault::Kind::illegal_address, lane,
                 fmt::format("a bulk copy of {} bytes does not fit in shared memory", size));
    }
    const Address to = warp.get(in, 0, lane);
    const Address from = warp.get(in, 1, lane);
    Payload payload{
        .order = copy.access.order, .scope = copy.access.scope, .reduction = copy.reduction};
    // A misaligned copy stays whole, so that it faults.
    if ((to | from) % kChunk != 0 || !(copy.ignores_ends || copy.has_byte_mask)) {
      add_pieces(payload, to, from, 0, size);
    } else if (copy.has_byte_mask) {
      payload.alignment = 1;
      add_masked_pieces(payload, to, from, size, static_cast<std::uint16_t>(warp.get(in, 3, lane)));
    } else {
      const std::uint64_t left = warp.get(in, 3, lane);
      const std::uint64_t right = warp.get(in, 4, lane);
      if (std::max(left, right) >= kChunk) {
        warp.fault(
            Fault::Kind::illegal_instruction, lane,
            fmt::format("a bulk copy may ignore 15 bytes at each end, not {} and {}", left, right));
      }
      payload.alignment = 1;
      add_pieces(payload, to, from, left, size - std::min(right, size));
      payload.ignored_bytes = static_cast<std::uint8_t>(size - payload.bytes());
    }
    send(warp, in, lane, copy.form, std::move(payload));
  }
}

template <bool Reduces>
void decode_bulk_copy(Decoder& decoder) {
  BulkCopy copy{take_bulk_form(decoder)};
  take_order_and_scope(decoder, copy.access);
  if (Reduces) {
    copy.reduction = take_reduction(decoder);
  } else {
    decoder.take("b128");
    copy.ignores_ends = copy.form.signals() && decoder.take("ignore_oob");
    copy.has_byte_mask = !copy.form.signals() && decoder.take("cp_mask");
  }
  Values sources = {decoder.address(decoder.operand(0), copy.form.to),
                    decoder.address(decoder.operand(1), copy.form.from),
                    decoder.source(2, Type::u32)};
  if (copy.ignores_ends) {
    sources.insert(sources.end(), {decoder.source(3, Type::u32), decoder.source(4, Type::u32)});
  }
  if (copy.has_byte_mask) sources.push_back(decoder.source(decoder.operand_count() - 1, Type::b16));
  add_completion(decoder, copy.form, sources, sources.size());
  decoder.emit(straight<copy_in_bulk>, copy_effects(Proxy::async, sources.size()), {}, sources)
      .with_detail(copy);
}

void decode_prefetch(Decoder& decoder) {
  take_prefetch_hints(decoder);
  decoder.expect_operands(2, 3);
}

struct RemoteStore {
  Space space = Space::generic;
  std::optional<Reduction> reduction;
};

/// The sources are the address, the mbarrier and the values.
void store_remotely(WarpContext& warp, const Instruction& in) {
  const auto& store = in.detail<RemoteStore>();
  const std::span<const Register> values = in.info->sources().subspan(2);
  const unsigned element_size = values.front().width == Width::wide ? 8 : 4;
  const auto size = static_cast<std::uint8_t>(element_size * values.size());
  for (const unsigned lane : EachLane{warp.active}) {
    Payload payload{
        .alignment = size, .reduction = store.reduction, .values = std::vector<std::byte>(size)};
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint64_t value = warp.warp->get(values[i], lane);
      std::memcpy(&payload.values[i * element_size], &value, element_size);
    }
    payload.pieces = {{.to = shared_address(warp, lane, store.space, warp.get(in, 0, lane)),
                       .size = size,
                       .source_size = size,
                       .lane = static_cast<std::uint8_t>(lane)}};
    const Address barrier = shared_address(warp, lane, store.space, warp.get(in, 1, lane));
    issue(warp, in, lane, std::move(payload), SharedPlace::of(warp, barrier));
  }
}

template <bool Reduces>
void decode_remote_store(Decoder& decoder) {
  // Nothing can wait for the form that releases to global memory, so it may as well be done at
  // once.
  if (!decoder.take("mbarrier::complete_tx::bytes")) {
    return find_instruction(Reduces ? "red" : "st")->decode(decoder);
  }
  RemoteStore store{decoder.take_space()};
  if (store.space != Space::generic && store.space != Space::shared) {
    decoder.reject("with an mbarrier it needs shared memory");
  }
  decoder.take(Reduces ? "relaxed" : "weak");
  decoder.take("cluster");
  const unsigned count = Reduces ? 1 : decoder.take<unsigned>({{"v2", 2}, {"v4", 4}}).value_or(1);
  if (Reduces) store.reduction = take_reduction(decoder);
  const unsigned size =
      store.reduction ? store.reduction->element_size : ptx::size_of(decoder.take_type());
  decoder.expect_operands(3);
  Values sources = decoder.sources(decoder.operand(1), size == 16  ? Type::b128
                                                       : size == 8 ? Type::b64
                                                                   : Type::b32);
  if (size < 4 || sources.size() * std::min(size, 8U) != size * count || size * count > 16) {
    decoder.reject("it must store up to 16 bytes, as values of 32 bits or more");
  }
  sources.insert(sources.begin(), {decoder.address(decoder.operand(0), store.space),
                                   decoder.address(decoder.operand(2), store.space)});
  decoder.at_block_exit(land_everything);
  decoder.emit(straight<store_remotely>, copy_effects(Proxy::generic, 2), {}, std::move(sources))
      .with_detail(store);
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"cp.async", decode_thread_copy, "4, 8 or 16 bytes, with a source size or ignore-src"},
    {"cp.async.commit_group", decode_commit<Queue::thread_copies>, "all forms"},
    {"cp.async.wait_group", decode_wait<Queue::thread_copies>, "all forms"},
    {"cp.async.wait_all", decode_wait_all, "all forms"},
    {"cp.async.bulk", decode_bulk_copy<false>,
     "every direction; .multicast .cp_mask .ignore_oob .relaxed"},
    {"cp.reduce.async.bulk", decode_bulk_copy<true>, "every operation and type"},
    {"cp.async.bulk.prefetch", decode_prefetch, "has no effect"},
    {"cp.async.bulk.commit_group", decode_commit<Queue::bulk_copies>, "all forms"},
    {"cp.async.bulk.wait_group", decode_wait<Queue::bulk_copies>, ".read"},
    {"st.async", decode_remote_store<false>,
     "to shared::cluster with an mbarrier; .release to global, at once"},
    {"red.async", decode_remote_store<true>, "as st.async"},
});

}  // namespace

std::span<const InstructionSpec> copy_instructions() { return kInstructions; }

}  // namespace warpstep::async
