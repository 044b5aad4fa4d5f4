// mbarrier.* and cp.async.mbarrier.arrive.
#include <fmt/core.h>

#include "interpreter/access/general.hpp"
#include "interpreter/execution/misuse.hpp"
#include "interpreter/instructions/async/barrier_ledger.hpp"
#include "interpreter/instructions/async/pending_copies.hpp"
#include "interpreter/instructions/async/tables.hpp"

namespace warpstep::async {
namespace {

using Kind = AsyncEvent::Kind;
using ptx::Type;

/// Under a seed, one test in this many finds that the copies it waits for are still under way.
constexpr std::uint64_t kLateLandingOdds = 4;

struct Mode {
  ptx::Space space = ptx::Space::generic;
  Order order = Order::relaxed;
  Scope scope = Scope::block;
  /// The meaning of each is at the handler that reads it.
  bool drops = false;
  bool expects_bytes = false;
  bool counts_itself = false;
  bool takes_parity = false;
  /// `.layout::v1`.
  bool takes_reports = false;
};

/// The mbarrier of each active lane. Its address is the first source, and a number the second.
class Barriers {
 public:
  Barriers(WarpContext& warp, const Instruction& in, AccessKind kind)
      : warp_(warp), in_(in), mode_(in.mode<Mode>()) {
    for (const unsigned lane : EachLane{warp.active}) {
      addresses_[lane] =
          shared_address(warp, lane, mode_.space, warp.get(in, in.info->result_count, lane));
    }
    AccessMode access = kBarrierAccess;
    access.kind = kind;
    access.order = kind == AccessKind::store ? Order::weak : Order::relaxed;
    bytes_ = access_lanes(warp, access, warp.active, addresses_.data());
  }

  [[nodiscard]] const Mode& mode() const { return mode_; }
  [[nodiscard]] std::uint64_t number(unsigned lane) const {
    return warp_.get(in_, in_.info->result_count + 1, lane);
  }
  [[nodiscard]] SharedPlace place(unsigned lane) const {
    return SharedPlace::of(warp_, addresses_[lane]);
  }
  [[nodiscard]] BarrierState state(unsigned lane) const { return BarrierState::at(bytes_[lane]); }
  [[nodiscard]] bool takes_reports(unsigned lane) const {
    const BarrierRecord* record = record_of(warp_, place(lane), bytes_[lane]);
    return record != nullptr && record->takes_reports;
  }

  /// For the operations that need a live mbarrier.
  void check_are_live() {
    const std::byte* checked = nullptr;
    for (const unsigned lane : EachLane{warp_.reports_sync ? warp_.active : 0}) {
      if (std::exchange(checked, bytes_[lane]) != bytes_[lane]) {
        check_is_live(warp_, in_, lane, place(lane), bytes_[lane]);
      }
    }
  }
  /// Begins or ends an mbarrier's life.
  void reset(unsigned lane, BarrierRecord::Status status, BarrierState state) {
    std::memcpy(bytes_[lane], &state, sizeof state);
    BarrierRecord* record = record_of(warp_, place(lane), bytes_[lane]);
    if (record == nullptr) return;
    if (status == BarrierRecord::Status::live && record->status == status) {
      report(warp_, {Misuse::Kind::mbarrier_reinitialized, party(lane), record->setter,
                     place(lane).offset});
    }
    *record = {status, party(lane), state, mode_.takes_reports};
  }
  /// Enters the lane's part in the current phase.
  void note(unsigned lane, std::uint64_t arrivals, std::uint64_t bytes) {
    BarrierRecord* record = record_of(warp_, place(lane), bytes_[lane]);
    if (record != nullptr && arrivals != 0) record->arrivals.add(party(lane), arrivals);
    if (record != nullptr && bytes != 0) record->announced.add(party(lane), bytes);
  }
  void update(unsigned lane, BarrierState state) {
    settle(warp_, place(lane), bytes_[lane], state);
  }
  void tell(unsigned lane, Kind kind) {
    tell_soon(lane, kind);
    flush();
  }
  /// Neighbours at one mbarrier make one event, since each costs checkers a join of clocks.
  void tell_soon(unsigned lane, Kind kind) {
    if (untold_ != 0 && addresses_[lane] != addresses_[lowest_lane(untold_)]) flush();
    untold_ |= lane_bit(lane);
    untold_kind_ = kind;
  }
  void flush() {
    const LaneMask lanes = std::exchange(untold_, 0);
    if (lanes == 0) return;
    announce(warp_, place(lowest_lane(lanes)),
             {.kind = untold_kind_, .lanes = lanes, .order = mode_.order, .scope = mode_.scope});
  }

 private:
  const Party& party(unsigned lane) {
    if (party_.instruction == nullptr) party_ = Party::at(warp_, in_, lane);
    party_.thread = warp_.warp->index * kWarpSize + lane;
    return party_;
  }

  WarpContext& warp_;
  const Instruction& in_;
  Mode mode_;
  Lanes<Address> addresses_{};
  LanePointers bytes_{};
  Party party_;
  LaneMask untold_ = 0;
  Kind untold_kind_ = Kind::arrive;
};

void initialize(WarpContext& warp, const Instruction& in) {
  Barriers barriers(warp, in, AccessKind::store);
  for (const unsigned lane : EachLane{warp.active}) {
    const std::uint64_t count = barriers.number(lane) & BarrierState::kMaxCount;
    barriers.reset(lane, BarrierRecord::Status::live, {.pending = count, .expected = count});
    barriers.tell(lane, Kind::barrier_init);
  }
}

/// An atomic access, since cuda::pipeline orders it after the last use by a relaxed counter alone.
void invalidate(WarpContext& warp, const Instruction& in) {
  Barriers barriers(warp, in, AccessKind::atomic);
  for (const unsigned lane : EachLane{warp.active}) {
    barriers.reset(lane, BarrierRecord::Status::invalidated, {});
    barriers.tell(lane, Kind::barrier_invalidate);
  }
}

/// expect_tx adds to the bytes that are due, and complete_tx takes from them.
void count_bytes(WarpContext& warp, const Instruction& in) {
  Barriers barriers(warp, in, AccessKind::atomic);
  barriers.check_are_live();
  for (const unsigned lane : EachLane{warp.active}) {
    BarrierState state = barriers.state(lane);
    const std::uint64_t bytes = barriers.number(lane);
    if (barriers.mode().expects_bytes) barriers.note(lane, 0, bytes);
    state.bytes_due += barriers.mode().expects_bytes ? bytes : -bytes;
    barriers.update(lane, state);
  }
}

/// The number is a count of arrivals, or of bytes to expect. To drop is to leave later phases too.
void arrive(WarpContext& warp, const Instruction& in) {
  Barriers barriers(warp, in, AccessKind::atomic);
  barriers.check_are_live();
  const Mode& mode = barriers.mode();
  for (const unsigned lane : EachLane{warp.active}) {
    const std::uint64_t number = barriers.number(lane);
    const std::uint64_t count = mode.expects_bytes ? 1 : number;
    if (count > barriers.state(lane).pending) {
      barriers.flush();
      land_copies_for(warp, barriers.place(lane));
    }
    const BarrierState before = barriers.state(lane);
    if (count > before.pending) {
      warp.fault(
          Fault::Kind::trap, lane,
          fmt::format("an arrival of {} at the mbarrier at shared address {:#x}, whose phase "
                      "has {} of its {} arrivals left",
                      count, barriers.place(lane).offset, +before.pending, +before.expected));
    }
    BarrierState after = before;
    after.pending -= count;
    after.expected -= mode.drops ? count : 0;
    after.bytes_due += mode.expects_bytes ? number : 0;
    barriers.note(lane, count, mode.expects_bytes ? number : 0);
    barriers.tell_soon(lane, Kind::arrive);
    if (after.pending == 0) barriers.flush();
    barriers.update(lane, after);
    warp.set(in, 0, lane, before.bits());
  }
  barriers.flush();
}

/// Unless it is `.noinc`, the coming arrival counts itself among those that are pending.
void arrive_later(WarpContext& warp, const Instruction& in) {
  Barriers barriers(warp, in, AccessKind::atomic);
  barriers.check_are_live();
  for (const unsigned lane : EachLane{warp.active}) {
    if (barriers.mode().counts_itself) {
      BarrierState state = barriers.state(lane);
      ++state.pending;
      barriers.update(lane, state);
    } else {
      barriers.note(lane, 1, 0);
    }
    arrive_after_copies(warp, lane, barriers.place(lane));
  }
}

/// The number is a phase's parity, or the token of an arrival in that phase.
void test(WarpContext& warp, const Instruction& in) {
  Barriers barriers(warp, in, AccessKind::load);
  barriers.check_are_live();
  const auto is_over = [&](unsigned lane) {
    const std::uint64_t number = barriers.number(lane);
    const std::uint64_t phase =
        barriers.mode().takes_parity ? number % 2 : std::bit_cast<BarrierState>(number).phase;
    return barriers.state(lane).phase != phase;
  };
  std::optional<SharedPlace> tried;
  bool is_late = false;
  for (const unsigned lane : EachLane{warp.active}) {
    const SharedPlace place = barriers.place(lane);
    if (is_over(lane) || std::exchange(tried, place) == place) continue;
    Random* random = warp.random();
    if (gives_unit_time(warp, place) || (random != nullptr && has_pending_copies(warp, place) &&
                                         random->one_in(kLateLandingOdds))) {
      is_late = true;
    } else {
      land_copies_for(warp, place);
    }
  }
  LaneMask over = 0;
  std::uint64_t digest = 0;
  for (const unsigned lane : EachLane{warp.active}) {
    if (is_over(lane)) {
      over |= lane_bit(lane);
      barriers.tell_soon(lane, Kind::wait);
    } else {
      digest = mix_bits(digest + barriers.state(lane).bits() + barriers.place(lane).address());
    }
  }
  barriers.flush();
  if (over != warp.active && !is_late) warp.note_poll(in, digest);
  LaneMask& result = warp.predicate(in.slot(0));
  result = (result & ~warp.active) | over;
}

void check_layout(WarpContext& warp, const Instruction& in) {
  Barriers barriers(warp, in, AccessKind::load);
  barriers.check_are_live();
  for (const unsigned lane : EachLane{warp.active}) {
    warp.set(in, 0, lane, barriers.takes_reports(lane) == barriers.mode().takes_reports ? 1 : 0);
  }
}

void pending_count(WarpContext& warp, const Instruction& in) {
  for (const unsigned lane : EachLane{warp.active}) {
    warp.set(in, 0, lane, std::bit_cast<BarrierState>(warp.get(in, 1, lane)).pending);
  }
}

/// Takes the modifiers that all forms have. `order` is the default, which `.relaxed` replaces.
Mode take_mode(Decoder& decoder, Order order = Order::relaxed) {
  decoder.take_type({Type::b64});
  if (order != Order::relaxed) decoder.take(order == Order::acquire ? "acquire" : "release");
  const Mode mode{.space = decoder.take_space(),
                  .order = decoder.take("relaxed") ? Order::relaxed : order,
                  .scope = decoder.take<Scope>({{"cta", Scope::block}, {"cluster", Scope::cluster}})
                               .value_or(Scope::block)};
  if (mode.space != ptx::Space::generic && mode.space != ptx::Space::shared) {
    decoder.reject("an mbarrier must be in shared memory");
  }
  return mode;
}

constexpr Effects kUpdate =
    Effects::action(UndefinedBits::none).touching(MemoryUse::update).synchronizing(Sync::mbarrier);
constexpr Effects kTest =
    Effects::query(UndefinedBits::none).touching(MemoryUse::load).synchronizing(Sync::mbarrier);

/// For the forms without a result: an address, and perhaps a number.
void emit_update(Decoder& decoder, Handler run, const Mode& mode, std::size_t operands) {
  decoder.expect_operands(operands);
  Values sources = {decoder.address(decoder.operand(0), mode.space)};
  if (operands == 2) sources.push_back(decoder.source(1, Type::u32));
  decoder.emit(run, kUpdate.with_roles(1, operands - 1), {}, std::move(sources)).with_mode(mode);
}

Mode take_mode_and_layout(Decoder& decoder) {
  Mode mode = take_mode(decoder);
  mode.takes_reports = !decoder.take("layout::v0") && decoder.take("layout::v1");
  return mode;
}

void decode_init(Decoder& decoder) {
  emit_update(decoder, straight<initialize>, take_mode_and_layout(decoder), 2);
}

void decode_check_layout(Decoder& decoder) {
  const Mode mode = take_mode_and_layout(decoder);
  decoder.expect_operands(2);
  decoder
      .emit(straight<check_layout>, kTest.with_roles(1), {decoder.destination(0, Type::pred)},
            {decoder.address(decoder.operand(1), mode.space)})
      .with_mode(mode);
}

void decode_inval(Decoder& decoder) {
  emit_update(decoder, straight<invalidate>, take_mode(decoder), 1);
}

template <bool Expects>
void decode_bytes(Decoder& decoder) {
  Mode mode = take_mode(decoder);
  mode.expects_bytes = Expects;
  emit_update(decoder, straight<count_bytes>, mode, 2);
}

void decode_arrive_later(Decoder& decoder) {
  Mode mode = take_mode(decoder);
  mode.counts_itself = !decoder.take("noinc");
  decoder.at_block_exit(land_everything);
  emit_update(decoder, straight<arrive_later>, mode, 1);
}

template <bool Drops>
void decode_arrive(Decoder& decoder) {
  Mode mode = take_mode(decoder, Order::release);
  mode.drops = Drops;
  mode.expects_bytes = decoder.take("expect_tx");
  const bool needs_number = decoder.take("noComplete") || mode.expects_bytes;
  decoder.expect_operands(needs_number ? 3 : 2, 3);
  Values sources = {decoder.address(decoder.operand(1), mode.space),
                    decoder.operand_count() == 3 ? decoder.source(2, Type::u32)
                                                 : decoder.constant(1, Width::word)};
  decoder
      .emit(straight<arrive>, kUpdate.with_roles(1, 1), {decoder.destination(0, Type::b64)},
            std::move(sources))
      .with_mode(mode);
}

/// try_wait never suspends, which its time limit allows. With no reports, the conditional phase is
/// the primary one.
template <std::size_t MostOperands>
void decode_test(Decoder& decoder) {
  Mode mode = take_mode(decoder, Order::acquire);
  mode.takes_parity = decoder.take("parity");
  if (!decoder.take("phase_type::primary")) decoder.take("phase_type::conditional");
  const ptx::Operand& first = decoder.operand(0);
  const bool gives_report = first.kind == ptx::Operand::Kind::pair;
  const std::size_t values = decoder.operand(1).kind == ptx::Operand::Kind::address ? 0 : 1;
  decoder.expect_operands(3 + values, MostOperands + values);
  Values sources = {decoder.address(decoder.operand(1 + values), mode.space),
                    decoder.source(2 + values, mode.takes_parity ? Type::u32 : Type::b64)};
  decoder
      .emit(straight<test>, kTest.with_roles(1, 1),
            {decoder.destination(gives_report ? first.elements[0] : first, Type::pred)},
            std::move(sources))
      .with_mode(mode);
  if (gives_report) {
    decoder.emit_copy(decoder.destination(first.elements[1], Type::pred),
                      decoder.constant(0, Width::predicate));
  }
  if (values != 0)
    decoder.emit_copy(decoder.destination(1, Type::b8), decoder.constant(0, Width::word));
}

void decode_pending_count(Decoder& decoder) {
  decoder.take_type({Type::b64});
  decoder.take("layout::v0");
  const Handler run = straight<pending_count>;
  decoder.emit_computation({run, run, run}, {Type::u32, Type::b64});
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"mbarrier.init", decode_init, "all forms"},
    {"mbarrier.check_layout", decode_check_layout, "all forms"},
    {"mbarrier.inval", decode_inval, "all forms"},
    {"mbarrier.expect_tx", decode_bytes<true>, "in any block of the cluster"},
    {"mbarrier.complete_tx", decode_bytes<false>, "in any block of the cluster"},
    {"mbarrier.arrive", decode_arrive<false>,
     ".expect_tx, .noComplete; in any block of the cluster"},
    {"mbarrier.arrive_drop", decode_arrive<true>, "as mbarrier.arrive"},
    {"mbarrier.test_wait", decode_test<3>, "by token or .parity; .phase_type, with no reports"},
    {"mbarrier.try_wait", decode_test<4>, "as mbarrier.test_wait; it never suspends"},
    {"mbarrier.pending_count", decode_pending_count, "all forms"},
    {"cp.async.mbarrier.arrive", decode_arrive_later, ".noinc"},
});

}  // namespace

std::span<const InstructionSpec> mbarrier_instructions() { return kInstructions; }

}  // namespace warpstep::async
