// atom and red. Lanes take effect in ascending order, as on an H100, unless a seed shuffles them.
#include "interpreter/instructions/core/atomics.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "interpreter/instructions/core/atomic_operations.hpp"
#include "interpreter/instructions/core/row_operands.hpp"
#include "interpreter/instructions/lanewise.hpp"

namespace warpstep {
namespace {

using ptx::Space;
using ptx::Type;

struct Atomic {
  AccessMode mode;
  /// Null for compare-and-swap.
  AtomicFunction function = nullptr;
  /// For one whose old value a loop may be waiting on: the handler that does the rest.
  Handler run = nullptr;
};

/// Replaces the cell by `update(old)`, and returns the old value. The program's own threads may be
/// using atomics on the same host memory.
template <class T, class Update>
T update_cell(std::byte* memory, bool is_host_memory, Update update) {
  T& cell = *reinterpret_cast<T*>(memory);
  if (!is_host_memory) return std::exchange(cell, static_cast<T>(update(cell)));
  const std::atomic_ref<T> shared(cell);
  T old = shared.load();
  while (!shared.compare_exchange_weak(old, static_cast<T>(update(old)))) {
  }
  return old;
}

template <class T>
void update_lane(WarpContext& warp, const Instruction& in, unsigned lane, Address address,
                 std::byte* memory) {
  const auto& atomic = in.detail<Atomic>();
  const unsigned count = in.mode<Addressing>().count;
  const std::span<const Register> data = in.info->sources().subspan(1);
  const Space space = atomic.mode.space == Space::generic ? space_of(address) : atomic.mode.space;
  const bool is_host_memory = space == Space::global && !is_in_device_arena(address);
  const auto operand = [&](unsigned i) { return static_cast<T>(warp.warp->get(data[i], lane)); };

  std::array<T, 8> old{};
  if (atomic.function == nullptr && count == 2) {
    std::memcpy(old.data(), memory, 2 * sizeof(T));
    const std::array replacement = {operand(2), operand(3)};
    if (old[0] == operand(0) && old[1] == operand(1)) {
      std::memcpy(memory, replacement.data(), sizeof replacement);
    }
  } else {
    for (unsigned i = 0; i < count; ++i) {
      old[i] =
          update_cell<T>(memory + i * sizeof(T), is_host_memory, [&](T value) -> std::uint64_t {
            if (atomic.function == nullptr) return value == operand(0) ? operand(1) : value;
            return atomic.function(value, operand(i), space == Space::global);
          });
    }
  }
  for (unsigned i = 0; i < in.info->result_count; ++i) warp.set(in, i, lane, old[i]);
}

template <class T>
[[gnu::noinline]] const Instruction* update_generally(WarpContext& warp, const Instruction& in) {
  const LaneMask lanes = warp.active;
  const auto& atomic = in.detail<Atomic>();
  const Lanes<Address> addresses = lane_addresses(warp, in);
  const LanePointers pointers = warp.access(atomic.mode, lanes, addresses.data());
  Lanes<std::uint8_t> order{};
  unsigned count = 0;
  Random* random = warp.random();
  for (const unsigned lane : EachLane{lanes}) {
    order[count++] = static_cast<std::uint8_t>(lane);
    if (random != nullptr) std::swap(order[count - 1], order[random->below(count)]);
  }
  for (const unsigned lane : std::span(order).first(count)) {
    update_lane<T>(warp, in, lane, addresses[lane], pointers[lane]);
  }
  return &in + 1;
}

bool is_host_visible(const Spread& spread) {
  return spread.space == Space::global && !is_in_device_arena(spread.address);
}

/// Counters, sums and the like: one operand, whose lanes take effect in ascending order.
template <class T, bool AddsIntegers>
struct Accumulation {
  /// What it needs besides the lanes' offsets and operands.
  struct Target {
    std::byte* bytes;
    AtomicFunction function;
    LaneMask lanes;
    bool is_consecutive;
    bool in_global;
  };

  /// One that waits for a sandbox's commit.
  struct Deferred {
    Lanes<T> operands;
    Target target;
    Lanes<std::uint32_t> offsets;

    void apply() const { update<false>(target, offsets.data(), operands.data(), nullptr); }
  };

  template <bool Returns>
  [[gnu::always_inline]] static void update(const Target target, const std::uint32_t* offsets,
                                            const T* operands, T* olds) {
    const auto update_lane = [&](std::size_t lane, std::size_t offset) {
      T& cell = *reinterpret_cast<T*>(target.bytes + offset);
      const T old = cell;
      cell = AddsIntegers ? old + operands[lane]
                          : static_cast<T>(target.function(old, operands[lane], target.in_global));
      if constexpr (Returns) olds[lane] = old;
    };
    if (!AddsIntegers || target.lanes != kAllLanes) {
      for (const unsigned lane : EachLane{target.lanes}) update_lane(lane, offsets[lane]);
    } else if (target.is_consecutive) {
      WARPSTEP_LANE_LOOP
      for (std::size_t lane = 0; lane < kWarpSize; ++lane) update_lane(lane, lane * sizeof(T));
    } else {
#pragma GCC unroll 32
      for (std::size_t lane = 0; lane < kWarpSize; ++lane) update_lane(lane, offsets[lane]);
    }
  }

  template <class Isa>
  [[gnu::always_inline]] static const Instruction* run(WarpContext& warp, const Instruction& in) {
    const unsigned first = in.info->result_count;
    Spread spread;
    SpreadRoom room;
    if (warp.environment->chance != nullptr ||
        !locate_any<Isa>(warp, in, &in.slots[first], sizeof(T),
                         first == 0 ? Use::accumulated : Use::written, spread, room)) {
      return update_generally<T>(warp, in);
    }
    const Target target{spread.bytes, in.detail<Atomic>().function, spread.lanes,
                        spread.is_consecutive, spread.space == Space::global};
    const T* operands = warp.row<T>(in.slots[first + 1]);
    T* olds = first != 0 ? warp.row<T>(in.slots[0]) : nullptr;
    if (spread.use == Use::accumulated) {
      auto& deferred = warp.environment->sandbox->defer<Deferred>();
      deferred.target = target;
      Isa::copy(deferred.operands.data(), operands);
      Isa::copy(deferred.offsets.data(), spread.offsets);
    } else if (spread.use == Use::written || is_host_visible(spread)) {
      update_carefully(warp, spread, target.function, operands, olds);
    } else if (olds != nullptr) {
      update<true>(target, spread.offsets, operands, olds);
    } else {
      update<false>(target, spread.offsets, operands, nullptr);
    }
    return &in + 1;
  }

  /// For global memory that lies behind a sandbox, or that the program's threads share.
  [[gnu::noinline]] static void update_carefully(WarpContext& warp, const Spread spread,
                                                 AtomicFunction function, const T* operands,
                                                 T* olds) {
    Sandbox* sandbox = warp.environment->sandbox;
    for (const unsigned lane : EachLane{spread.lanes}) {
      std::byte* home = spread.bytes + spread.offsets[lane];
      std::byte* memory = sandbox != nullptr ? sandbox->borrow(home, sizeof(T), true) : home;
      const T old = update_cell<T>(memory, is_host_visible(spread),
                                   [&](T value) { return function(value, operands[lane], true); });
      if (olds != nullptr) olds[lane] = old;
    }
  }
};

/// The commonest: a whole warp adds 32-bit integers, and nobody wants the old values.
template <AddressForm Form>
struct Count {
  using General = Accumulation<std::uint32_t, true>;
  using Operands = RowOperands<Form, std::uint32_t>;
  static constexpr Handler kGeneral = lanewise_detail::run_avx2<General>;

  static const Instruction* run(WarpContext& warp, const Instruction& in) {
    if (warp.active != kAllLanes || in.info->result_count != 0) return kGeneral(warp, in);
    return warp.reports_writes ? count<true>(warp, in) : count<false>(warp, in);
  }

  template <bool Reports>
  [[gnu::noinline, gnu::flatten]] WARPSTEP_AVX2 static const Instruction* count(
      WarpContext& warp, const Instruction& in) {
    const Operands at(warp, in, in.slots.data());
    if (Form != AddressForm::word && !is_in_device_arena(at.range.address)) {
      return Reports ? kGeneral(warp, in) : defer(warp, in);
    }
    SpreadRoom room;
    const bool is_row = at.starts_nearby() && at.is_row();
    std::byte* bytes = is_row ? at.range.bytes + at.keys.address(0) : at.scatter(kAllLanes, room);
    if (bytes == nullptr || (Reports && warp.environment->chance != nullptr))
      return kGeneral(warp, in);
    keep_in_memory(room);
    const std::uint32_t* offsets = is_row ? at.row_offsets() : room.data();
    const LaneMask lanes = Reports ? at.report(warp, in, bytes, offsets) : kAllLanes;
    General::update<false>({bytes, nullptr, lanes, is_row}, offsets,
                           warp.row<std::uint32_t>(in.slots[1]), nullptr);
    return &in + 1;
  }

  [[gnu::noinline, gnu::flatten]] WARPSTEP_AVX2 static const Instruction* defer(
      WarpContext& warp, const Instruction& in) {
    Sandbox* sandbox = warp.environment->sandbox;
    if (sandbox == nullptr) return kGeneral(warp, in);
    const Operands at(warp, in, in.slots.data(), sandbox->opened(in.site, Use::accumulated));
    if (!at.is_row()) return kGeneral(warp, in);
    auto& sums = sandbox->deferred_sums(at.memory(at.keys.address(0)));
    General::update<false>({reinterpret_cast<std::byte*>(sums.data()), nullptr, kAllLanes, true},
                           nullptr, warp.row<std::uint32_t>(in.slots[1]), nullptr);
    return &in + 1;
  }
};

const Instruction* update_polled(WarpContext& warp, const Instruction& in) {
  return run_polled(warp, in, in.detail<Atomic>().run);
}

template <class T>
Handler handler_for(VectorIsa isa, bool accumulates, bool adds_integers) {
  if (!accumulates) return update_generally<T>;
  return (adds_integers ? up_to_avx2<Accumulation<T, true>>
                        : up_to_avx2<Accumulation<T, false>>)[static_cast<unsigned>(isa)];
}

Handler choose_handler(VectorIsa isa, const Atomic& atomic, Addressing addressing,
                       bool adds_integers) {
  const unsigned size = atomic.mode.size / addressing.count;
  const bool accumulates = atomic.function != nullptr && addressing.count == 1;
  if (size == 2) return update_generally<std::uint16_t>;
  if (size == 4 && accumulates && adds_integers && isa != VectorIsa::portable) {
    return addressing.form == AddressForm::word ? Count<AddressForm::word>::run
                                                : Count<AddressForm::wide>::run;
  }
  return size == 4 ? handler_for<std::uint32_t>(isa, accumulates, adds_integers)
                   : handler_for<std::uint64_t>(isa, accumulates, adds_integers);
}

/// How often the function's text names each register.
struct Mentions {
  std::vector<std::uint32_t> counts;

  void add(const ptx::Operand& operand) {
    if (operand.kind == ptx::Operand::Kind::reg) ++counts[operand.index];
    for (const ptx::Operand& element : operand.elements) add(element);
  }
};

bool is_read_later(Decoder& decoder, const ptx::Operand& result) {
  if (result.kind != ptx::Operand::Kind::reg) return result.kind != ptx::Operand::Kind::sink;
  auto& mentions = decoder.function_state().get<Mentions>();
  if (mentions.counts.empty()) {
    mentions.counts.resize(decoder.body().registers.size());
    for (const ptx::Instruction& statement : decoder.body().instructions) {
      for (const ptx::Operand& operand : statement.operands) mentions.add(operand);
    }
  }
  return mentions.counts[result.index] > 1;
}

template <bool Returns>
void decode_atomic(Decoder& decoder) {
  Atomic atomic{
      {.space = decoder.take_space(), .kind = AccessKind::atomic, .order = Order::relaxed}};
  take_order_and_scope(decoder, atomic.mode);
  decoder.take("noftz");
  const bool has_policy = take_cache_hints(decoder);
  const AtomicOperation operation = take_atomic_operation(decoder);
  const unsigned length = decoder.take<unsigned>({{"v2", 2}, {"v4", 4}, {"v8", 8}}).value_or(1);
  const Type type = decoder.take_type();
  const bool swaps = operation == AtomicOperation::compare_and_swap;
  atomic.function = atomic_function(operation, type);
  const unsigned bytes = length * ptx::size_of(type);
  if ((swaps ? !Returns || length != 1 || bytes < 2 : atomic.function == nullptr) || bytes > 16) {
    decoder.reject("there is no such operation on this type");
  }
  atomic.mode.size = atomic.mode.alignment = static_cast<std::uint8_t>(bytes);

  const unsigned first = Returns ? 1 : 0;
  const unsigned data_operands = swaps ? 2 : 1;
  decoder.expect_operands(first + 1 + data_operands + (has_policy ? 1 : 0));
  Addressing addressing{.count = static_cast<std::uint8_t>(type == Type::b128 ? 2 : length)};
  Values sources = {decode_address(decoder, decoder.operand(first), atomic.mode, addressing)};
  for (unsigned i = 1; i <= data_operands; ++i) {
    const Values more = decoder.sources(decoder.operand(first + i), type);
    sources.insert(sources.end(), more.begin(), more.end());
  }
  const Values results = Returns ? decoder.destinations(decoder.operand(0), type) : Values{};
  if (sources.size() != 1 + data_operands * addressing.count ||
      results.size() != first * addressing.count) {
    decoder.reject("its vectors have the wrong length");
  }
  const bool is_polled = Returns && is_read_later(decoder, decoder.operand(0));
  const bool adds_integers = operation == AtomicOperation::add && !ptx::is_float(type);
  atomic.run = choose_handler(decoder.isa(), atomic, addressing, adds_integers);
  Operation& update =
      decoder.emit(is_polled ? update_polled : atomic.run, Flow::atomic, results, sources);
  update.with_mode(addressing).with_detail(atomic).address_count = 1;
  if (!is_polled) update.idiom = Idiom::blind_atomic;
}

constexpr std::array kInstructions = {
    InstructionSpec{"atom", decode_atomic<true>,
                    "every operation, type, order and scope; vectors; .b128"},
    InstructionSpec{"red", decode_atomic<false>, "every operation, type, order and scope; vectors"},
};

}  // namespace

std::span<const InstructionSpec> atomic_instructions() { return kInstructions; }

}  // namespace warpstep
