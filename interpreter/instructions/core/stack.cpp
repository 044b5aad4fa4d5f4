// The stack in local memory, for programs whose frames cannot have fixed places.
#include "interpreter/instructions/core/stack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "interpreter/execution/misuse.hpp"
#include "interpreter/execution/warp_context.hpp"
#include "interpreter/instructions/function_builder.hpp"

namespace warpstep {
namespace {

using ptx::Type;

void make_room(WarpContext& context, unsigned lane, std::uint64_t top) {
  Warp& warp = *context.warp;
  if (top <= warp.local_stride) return;
  if (top > kLargestStack) {
    context.fault(Fault::Kind::stack_overflow, lane,
                  "stack overflow: the thread needs more than 512 KiB of local memory");
  }
  const std::uint64_t stride = round_up(std::max<std::uint64_t>(top, 2 * warp.local_stride), 64);
  std::vector<std::byte> grown(kWarpSize * stride);
  for (unsigned each = 0; each < kWarpSize && warp.local_stride != 0; ++each) {
    std::memcpy(&grown[each * stride], &warp.local[std::size_t{each} * warp.local_stride],
                warp.local_stride);
  }
  warp.local = std::move(grown);
  warp.local_stride = static_cast<std::uint32_t>(stride);
}

void report_frame(WarpContext& warp, LaneMask lanes, std::uint64_t address, std::uint64_t size) {
  if (!warp.reports_sync) return;
  warp.notify(SyncEvent{.kind = SyncEvent::Kind::frame_begin,
                        .lanes = lanes,
                        .address = static_cast<std::uint32_t>(address),
                        .size = static_cast<std::uint32_t>(size)});
}

struct Push {
  std::uint32_t size = 0;
  std::uint32_t alignment = 1;
};

/// Results: the new top, the room's address, the old top. Sources: the top, and perhaps more bytes.
void push(WarpContext& warp, const Instruction& in) {
  const auto mode = in.mode<Push>();
  for (const unsigned lane : EachLane{warp.active}) {
    const std::uint64_t top = warp.get(in, 3, lane);
    const std::uint64_t more = in.info->operands.size() > 4 ? warp.get(in, 4, lane) : 0;
    const std::uint64_t start = round_up(std::min(top, kLargestStack), mode.alignment);
    const std::uint64_t end = start + mode.size + std::min(more, kLargestStack + 1);
    make_room(warp, lane, end);
    warp.set(in, 0, lane, end);
    warp.set(in, 1, lane, start);
    warp.set(in, 2, lane, top);
    report_frame(warp, lane_bit(lane), start, end - start);
  }
}

void begin_fixed_frame(WarpContext& warp, const Instruction& in) {
  const auto [address, size] = in.mode<std::array<std::uint32_t, 2>>();
  report_frame(warp, warp.active, address, size);
}

/// Result: the new count. Sources: the old one, and perhaps the stack pointer.
template <bool CountsStackPointer, bool IsBound>
void charge_stack(WarpContext& warp, const Instruction& in) {
  const auto [bytes, reserved] = in.mode<StackCharge>();
  const auto limit = static_cast<std::int32_t>(
      std::min<std::uint64_t>(std::max(warp.launch().stack_bytes, reserved), kLargestStack));
  Lanes<std::int32_t> before;
  std::memcpy(before.data(), warp.row<std::int32_t>(in.slots[1]), sizeof before);
  auto* used = warp.row<std::int32_t>(in.slots[0]);
  const auto needed = [&](unsigned lane) {
    if (!CountsStackPointer) return used[lane];
    return used[lane] + static_cast<std::int32_t>(std::min(warp.get(in, 2, lane), kLargestStack));
  };
  const LaneMask active = warp.active;
  LaneMask past = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    used[lane] = (active & kLaneBits[lane]) != 0 ? before[lane] + bytes : used[lane];
    past |= needed(lane) > limit ? kLaneBits[lane] : 0;
  }
  if ((past & active) == 0) return;
  if (IsBound) return report(warp, {Misuse::Kind::stack_may_overflow});
  const unsigned lane = lowest_lane(past & active);
  warp.fault(Fault::Kind::stack_overflow, lane,
             fmt::format("stack overflow: the thread needs {} bytes, and cudaLimitStackSize is {}",
                         needed(lane), limit));
}

Value stack_pointer(Decoder& decoder) {
  decoder.function().result.uses_alloca = true;
  return decoder.function().draft.stack_pointer();
}

void decode_alloca(Decoder& decoder) {
  const Type type = decoder.take_type({Type::u32, Type::u64});
  decoder.expect_operands(2, 3);
  const std::uint64_t alignment =
      decoder.operand_count() == 3 ? decoder.integer(decoder.operand(2)) : 8;
  if (!std::has_single_bit(alignment) || alignment > kLargestStack) {
    decoder.reject("its alignment is no power of two, or is too large");
  }
  const Value top = stack_pointer(decoder);
  decoder.passes_pointers(PointerFlow::allocated);
  decoder
      .emit(straight<push>, Effects::action(UndefinedBits::none).with_roles(0, 1),
            {top, decoder.destination(0, type), decoder.temporary(Width::wide)},
            {top, decoder.source(1, type)})
      .with_mode(Push{0, static_cast<std::uint32_t>(alignment)});
}

void decode_stacksave(Decoder& decoder) {
  decoder.take_type({Type::u64});
  decoder.emit_copy(decoder.destination(0, Type::u64), stack_pointer(decoder));
}

void decode_stackrestore(Decoder& decoder) {
  decoder.take_type({Type::u64});
  decoder.emit_copy(stack_pointer(decoder), decoder.source(0, Type::u64));
}

constexpr std::array kInstructions = {
    InstructionSpec{"alloca", decode_alloca, ".u32 .u64; up to 512 KiB a thread"},
    InstructionSpec{"stacksave", decode_stacksave, ".u64"},
    InstructionSpec{"stackrestore", decode_stackrestore, ".u64"},
};

}  // namespace

Operation enter_frame_operation(Value stack_pointer, Value frame, Value mark, std::uint32_t size,
                                std::uint32_t alignment) {
  return Operation{.run = straight<push>,
                   .effects = Effects::action(UndefinedBits::none),
                   .results = {stack_pointer, frame, mark},
                   .sources = {stack_pointer}}
      .with_mode(Push{size, alignment});
}

Operation fixed_frame_operation(std::uint32_t address, std::uint32_t size) {
  return Operation{.run = straight<begin_fixed_frame>,
                   .effects = Effects::query(UndefinedBits::none)}
      .with_mode(std::array{address, size});
}

Operation charge_stack_operation(Value used, std::optional<Value> stack_pointer, StackCharge charge,
                                 bool is_bound) {
  constexpr std::array kHandlers = {
      straight<charge_stack<false, false>>, straight<charge_stack<false, true>>,
      straight<charge_stack<true, false>>, straight<charge_stack<true, true>>};
  Operation operation{.run = kHandlers[(stack_pointer ? 2 : 0) + (is_bound ? 1 : 0)],
                      .effects = Effects::query(UndefinedBits::none),
                      .results = {used},
                      .sources = {used}};
  if (stack_pointer) operation.sources.push_back(*stack_pointer);
  return operation.with_mode(charge);
}

std::span<const InstructionSpec> stack_instructions() { return kInstructions; }

}  // namespace warpstep
