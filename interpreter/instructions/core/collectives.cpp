// Instructions that the lanes of a warp run together: shuffles, votes, matches and reductions.
#include "interpreter/instructions/core/collectives.hpp"

#include <algorithm>

#include "interpreter/instructions/core/atomic_operations.hpp"
#include "interpreter/instructions/core/rendezvous.hpp"
#include "interpreter/instructions/lanewise.hpp"
#include "interpreter/numeric/arithmetic.hpp"

namespace warpstep {
namespace {

using ptx::Type;
using Word = std::uint32_t;

constexpr auto kExchange = SyncEvent::Kind::warp_exchange;

enum class Shuffle : std::uint8_t { up, down, butterfly, index };

struct Pick {
  /// The lane that is read: its own, if the one that it names is out of range.
  Word source;
  /// All ones if in range. A bool would keep the loop over lanes from being vectorised.
  std::int32_t in_range;
};

/// Whether the active lanes name themselves and no others, so that nobody waits and no mask is
/// wrong. If so, observers are told.
[[gnu::always_inline]] inline bool meet_at_once(WarpContext& warp, Slot slot,
                                                SyncEvent::Kind kind = kExchange) {
  const LaneMask lanes = warp.active;
  const LaneMask* masks = warp.row<LaneMask>(slot);
  LaneMask strays = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    strays |= (masks[lane] ^ lanes) & -static_cast<LaneMask>((lanes & kLaneBits[lane]) != 0);
  if (strays != 0) return false;
  if (warp.reports_sync) warp.notify(SyncEvent{.kind = kind, .lanes = lanes});
  return true;
}

[[gnu::always_inline]] inline bool meet_as_whole_warp(WarpContext& warp, Slot masks) {
  return warp.active == kAllLanes && meet_at_once(warp, masks);
}

template <Shuffle Mode>
Pick shuffle_source(Word lane, Word b, Word c) {
  const Word segment = (c >> 8) & 31;
  const auto bound = static_cast<std::int32_t>((lane & segment) | (c & 31 & ~segment));
  const auto source = static_cast<std::int32_t>(Mode == Shuffle::up     ? lane - (b & 31)
                                                : Mode == Shuffle::down ? lane + (b & 31)
                                                : Mode == Shuffle::butterfly
                                                    ? lane ^ (b & 31)
                                                    : (lane & segment) | (b & 31 & ~segment));
  const bool in_range = Mode == Shuffle::up ? source >= bound : source <= bound;
  return {in_range ? static_cast<Word>(source) : lane, in_range ? -1 : 0};
}

/// Operands: value, in range; a, b, c, mask.
template <Shuffle Mode>
struct Shuffler {
  template <class Rows>
  [[gnu::always_inline]] static const Instruction* run(WarpContext& warp, const Instruction& in) {
    if (warp.reports_sync ? !meet_as_whole_warp(warp, in.slots[5]) : warp.active != kAllLanes) {
      return run_generally(warp, in);
    }
    const Word* values = warp.row<Word>(in.slots[2]);
    const Word* b = warp.row<Word>(in.slots[3]);
    const Word* c = warp.row<Word>(in.slots[4]);
    auto* sources = reinterpret_cast<Word*>(warp.scratch[0].data());
    auto* flags = reinterpret_cast<std::int32_t*>(warp.scratch[1].data());
    WARPSTEP_LANE_LOOP
    for (Word lane = 0; lane < kWarpSize; ++lane) {
      const Pick pick = shuffle_source<Mode>(lane, b[lane], c[lane]);
      sources[lane] = pick.source;
      flags[lane] = pick.in_range;
    }
    warp.predicate(in.slots[1]) = Rows::signs(flags);
    Rows::permute(warp.row<Word>(in.slots[0]), values, sources);
    return &in + 1;
  }

  [[gnu::noinline]] static const Instruction* run_generally(WarpContext& warp,
                                                            const Instruction& in) {
    Rendezvous rendezvous(warp, in);
    Lanes<Word> values{};
    for (const unsigned lane : EachLane{rendezvous.lanes()}) {
      values[lane] = static_cast<Word>(rendezvous.get(2, lane));
    }
    MaskProblem absent{MaskProblem::Kind::absent_source};
    Lanes<Pick> picks;
    for (const unsigned lane : EachLane{rendezvous.lanes()}) {
      picks[lane] = shuffle_source<Mode>(lane, static_cast<Word>(rendezvous.get(3, lane)),
                                         static_cast<Word>(rendezvous.get(4, lane)));
      const Word source = picks[lane].source;
      if (source != lane && !has_lane(rendezvous.members(lane), source)) {
        absent.lanes |= lane_bit(lane);
        absent.others |= lane_bit(source);
        absent.mask = rendezvous.mask_of(lane);
      }
    }
    if (absent.lanes != 0) warp.notify(absent);
    // First, because a result may share its register with the mask.
    const Instruction* next = rendezvous.end(kExchange);
    for (const unsigned lane : EachLane{rendezvous.lanes()}) {
      rendezvous.set(0, lane, values[picks[lane].source]);
      rendezvous.set(1, lane, picks[lane].in_range & 1);
    }
    return next;
  }
};

/// A lane's results, given what every lane offered and the lanes that it names.
using Outcome = std::pair<Word, bool> (*)(const Instruction& in, const Lanes<std::uint64_t>& offers,
                                          LaneMask members, unsigned lane);

/// Operands: a word, a predicate; the offer, the mask. Unless `PerLane`, the results depend only on
/// the members.
template <Outcome Compute, bool PerLane = false>
const Instruction* exchange(WarpContext& warp, const Instruction& in) {
  Rendezvous rendezvous(warp, in);
  Lanes<std::uint64_t> offers{};
  Lanes<LaneMask> members{};
  for (const unsigned lane : EachLane{rendezvous.lanes()}) {
    offers[lane] = rendezvous.get(2, lane);
    members[lane] = rendezvous.members(lane);
  }
  const Instruction* next = rendezvous.end(kExchange);
  std::pair<Word, bool> outcome;
  std::optional<LaneMask> computed_for;
  for (const unsigned lane : EachLane{rendezvous.lanes()}) {
    if (PerLane || computed_for != members[lane])
      outcome = Compute(in, offers, members[lane], lane);
    computed_for = members[lane];
    rendezvous.set(0, lane, outcome.first);
    rendezvous.set(1, lane, outcome.second ? 1 : 0);
  }
  return next;
}

LaneMask lanes_offering(const Lanes<std::uint64_t>& offers, LaneMask members, std::uint64_t value) {
  LaneMask lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    lanes |= offers[lane] == value ? kLaneBits[lane] : 0;
  return lanes & members;
}

enum class Vote : std::uint8_t { all, any, uniform, ballot };

bool carries(Vote vote, LaneMask ayes, LaneMask members) {
  if (vote == Vote::any) return ayes != 0;
  return ayes == members || (vote == Vote::uniform && ayes == 0);
}

std::pair<Word, bool> count_votes(const Instruction& in, const Lanes<std::uint64_t>& offers,
                                  LaneMask members, unsigned /*lane*/) {
  const LaneMask ayes = lanes_offering(offers, members, 1);
  return {ayes, carries(in.mode<Vote>(), ayes, members)};
}

const Instruction* vote(WarpContext& warp, const Instruction& in) {
  if (!meet_as_whole_warp(warp, in.slots[3])) return exchange<count_votes>(warp, in);
  const LaneMask ayes = warp.predicate(in.slots[2]);
  std::fill_n(warp.row<Word>(in.slots[0]), kWarpSize, ayes);
  warp.predicate(in.slots[1]) = carries(in.mode<Vote>(), ayes, kAllLanes) ? kAllLanes : 0;
  return &in + 1;
}

std::pair<Word, bool> match_any(const Instruction& /*in*/, const Lanes<std::uint64_t>& offers,
                                LaneMask members, unsigned lane) {
  return {lanes_offering(offers, members, offers[lane]), true};
}

/// Operands: as for exchange().
template <class T>
struct Matcher {
  /// Keys are mostly small. With more bits that differ, comparing all pairs is quicker.
  static constexpr int kMostBitsToSplitBy = 12;

  template <class Rows>
  [[gnu::always_inline]] static const Instruction* run(WarpContext& warp, const Instruction& in) {
    if (!meet_at_once(warp, in.slots[3])) return run_generally(warp, in);
    const Word* words = warp.row<Word>(in.slots[2]);
    alignas(64) Lanes<Word> peers;
    peers.fill(warp.active);
    constexpr bool kIsWide = !std::is_same_v<T, Word>;
    for (unsigned part = 0; part < (kIsWide ? 2 : 1); ++part) {
      alignas(64) Lanes<Word> halves;
      for (unsigned lane = 0; kIsWide && lane < kWarpSize; ++lane)
        halves[lane] = words[2 * lane + part];
      const auto& offers = kIsWide ? halves : *warp.row<Lanes<Word>>(in.slots[2]);
      Word differences = 0;
      for (const Word offer : offers) differences |= offer ^ offers[0];
      if (std::popcount(differences) > kMostBitsToSplitBy) {
        keep_equals<Rows>(offers, peers);
        continue;
      }
      for (const unsigned bit : EachLane{differences}) split_by<Rows>(bit, offers, peers);
    }
    Word* results = warp.row<Word>(in.slots[0]);
    warp.active == kAllLanes ? Rows::copy(results, peers.data())
                             : Rows::merge(results, peers.data(), warp.active);
    warp.predicate(in.slots[1]) |= warp.active;
    return &in + 1;
  }

  /// Takes from each lane's peers those whose offer differs in this bit.
  template <class Rows>
  [[gnu::always_inline]] static void split_by(unsigned bit, const Lanes<Word>& offers,
                                              Lanes<Word>& peers) {
    alignas(64) Lanes<std::int32_t> flags;
    WARPSTEP_LANE_LOOP
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      flags[lane] = static_cast<std::int32_t>(offers[lane] << (31 - bit)) >> 31;
    const LaneMask with_bit = Rows::signs(flags.data());
    WARPSTEP_LANE_LOOP
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      peers[lane] &= ~(with_bit ^ static_cast<Word>(flags[lane]));
  }

  /// The same for all bits.
  template <class Rows>
  [[gnu::always_inline]] static void keep_equals(const Lanes<Word>& offers, Lanes<Word>& peers) {
    constexpr unsigned kLanes = Rows::kHasAvx512 ? 16 : Rows::kHasAvx2 ? 8 : 4;
    using Vector [[gnu::vector_size(kLanes * sizeof(Word))]] = Word;
#pragma GCC unroll 2
    for (unsigned first = 0; first < kWarpSize; first += kLanes) {
      const Vector own = *reinterpret_cast<const Vector*>(&offers[first]);
      Vector equals = {};
#pragma GCC unroll 32
      for (unsigned other = 0; other < kWarpSize; ++other)
        equals = own == offers[other] ? equals | kLaneBits[other] : equals;
      *reinterpret_cast<Vector*>(&peers[first]) &= equals;
    }
  }

  [[gnu::noinline]] static const Instruction* run_generally(WarpContext& warp,
                                                            const Instruction& in) {
    return exchange<match_any, true>(warp, in);
  }
};

std::pair<Word, bool> match_all(const Instruction& /*in*/, const Lanes<std::uint64_t>& offers,
                                LaneMask members, unsigned lane) {
  const bool all = lanes_offering(offers, members, offers[lane]) == members;
  return {all ? members : 0, all};
}

std::pair<Word, bool> reduce(const Instruction& in, const Lanes<std::uint64_t>& offers,
                             LaneMask members, unsigned lane) {
  if (members == 0) return {offers[lane], true};
  const auto function = in.mode<AtomicFunction>();
  std::uint64_t result = offers[lowest_lane(members)];
  for (const unsigned other : EachLane{members & (members - 1)}) {
    result = function(result, offers[other], false);
  }
  return {result, true};
}

struct FloatReduction {
  bool is_least = false;
  bool takes_magnitudes = false;
  bool keeps_nan = false;
};

std::pair<Word, bool> reduce_floats(const Instruction& in, const Lanes<std::uint64_t>& offers,
                                    LaneMask members, unsigned /*lane*/) {
  using namespace numeric;
  const auto mode = in.mode<FloatReduction>();
  float result = kNan32;
  for (const unsigned other : EachLane{members}) {
    const float offer = float_of(static_cast<Word>(offers[other]));
    if (mode.keeps_nan && std::isnan(offer)) return {bits_of(kNan32), true};
    const float x = mode.takes_magnitudes ? std::fabs(offer) : offer;
    result = mode.is_least ? minimum(result, x) : maximum(result, x);
  }
  return {bits_of(result), true};
}

std::pair<Word, bool> elect(const Instruction& /*in*/, const Lanes<std::uint64_t>& /*offers*/,
                            LaneMask members, unsigned lane) {
  return {lowest_lane(members), lane == lowest_lane(members)};
}

const Instruction* synchronize(WarpContext& warp, const Instruction& in) {
  if (warp.reports_sync && meet_at_once(warp, in.slots[0], SyncEvent::Kind::warp_sync))
    return &in + 1;
  return Rendezvous(warp, in).end(SyncEvent::Kind::warp_sync);
}

const Instruction* converge(WarpContext& warp, const Instruction& in) {
  return Rendezvous(warp, in, false).end(std::nullopt);
}

void read_active_mask(WarpContext& warp, const Instruction& in) {
  Word* cells = warp.row<Word>(in.slots[0]);
  for (const unsigned lane : EachLane{warp.active}) cells[lane] = warp.active;
}

Value active_mask(Decoder& decoder, Value to) {
  decoder.emit(straight<read_active_mask>, Effects::collective(UndefinedBits::none), {to}, {});
  return to;
}

/// The last operand, or the active lanes for the old forms that have no .sync.
Value member_mask(Decoder& decoder, std::size_t other_operands) {
  const bool is_named = decoder.take("sync");
  decoder.expect_operands(other_operands + (is_named ? 1 : 0));
  return is_named ? decoder.source(other_operands, Type::b32)
                  : active_mask(decoder, decoder.temporary(Width::word));
}

/// `d`, `d|p` or, if `is_predicate`, `p`: always as a word and a predicate.
Values both_results(Decoder& decoder, bool is_predicate = false) {
  const ptx::Operand& operand = decoder.operand(0);
  if (operand.kind == ptx::Operand::Kind::pair) {
    return {decoder.destination(operand.elements[0], Type::b32),
            decoder.destination(operand.elements[1], Type::pred)};
  }
  if (is_predicate) return {decoder.temporary(Width::word), decoder.destination(0, Type::pred)};
  return {decoder.destination(0, Type::b32), decoder.temporary(Width::predicate)};
}

/// The last source is the member mask.
Operation& emit_collective(Decoder& decoder, Handler run, UndefinedBits rule, Values results,
                           Values sources) {
  const Effects effects = Effects::collective(rule).synchronizing(Sync::warp).with_roles(0, 1);
  Operation& operation = decoder.emit(run, effects, std::move(results), std::move(sources));
  operation.may_wait = true;
  return operation;
}

void decode_shfl(Decoder& decoder) {
  const auto run =
      decoder.take<const HandlerSet*>({{"up", &for_each_isa<Shuffler<Shuffle::up>>},
                                       {"down", &for_each_isa<Shuffler<Shuffle::down>>},
                                       {"bfly", &for_each_isa<Shuffler<Shuffle::butterfly>>},
                                       {"idx", &for_each_isa<Shuffler<Shuffle::index>>}});
  if (!run) decoder.reject("it names no mode");
  decoder.take_type({Type::b32});
  emit_collective(decoder, (**run)[static_cast<unsigned>(decoder.isa())], UndefinedBits::moved,
                  both_results(decoder),
                  {decoder.source(1, Type::b32), decoder.source(2, Type::b32),
                   decoder.source(3, Type::b32), member_mask(decoder, 4)});
}

void decode_vote(Decoder& decoder) {
  const std::optional<Vote> mode = decoder.take<Vote>(
      {{"all", Vote::all}, {"any", Vote::any}, {"uni", Vote::uniform}, {"ballot", Vote::ballot}});
  if (!mode) decoder.reject("it names no mode");
  decoder.take_type({*mode == Vote::ballot ? Type::b32 : Type::pred});
  emit_collective(decoder, vote,
                  *mode == Vote::uniform ? UndefinedBits::pooled : UndefinedBits::mixed,
                  both_results(decoder, *mode != Vote::ballot),
                  {decoder.source(1, Type::pred), member_mask(decoder, 2)})
      .with_mode(*mode);
}

void decode_match(Decoder& decoder) {
  const bool all = decoder.take("all");
  if (!all && !decoder.take("any")) decoder.reject("it names no mode");
  const Type type = decoder.take_type({Type::b32, Type::b64});
  const HandlerSet& any =
      type == Type::b32 ? for_each_isa<Matcher<Word>> : for_each_isa<Matcher<std::uint64_t>>;
  emit_collective(decoder,
                  all ? exchange<match_all, true> : any[static_cast<unsigned>(decoder.isa())],
                  all ? UndefinedBits::pooled : UndefinedBits::matched, both_results(decoder),
                  {decoder.source(1, type), member_mask(decoder, 2)});
}

void decode_redux(Decoder& decoder) {
  const AtomicOperation operation = take_atomic_operation(decoder);
  const Type type = decoder.take_type({Type::b32, Type::u32, Type::s32, Type::f32});
  const bool is_least = operation == AtomicOperation::min;
  if (type == Type::f32 && (is_least || operation == AtomicOperation::max)) {
    emit_collective(decoder, exchange<reduce_floats>, UndefinedBits::pooled, both_results(decoder),
                    {decoder.source(1, type), member_mask(decoder, 2)})
        .with_mode(FloatReduction{is_least, decoder.take("abs"), decoder.take("NaN")});
    return;
  }
  const AtomicFunction function = atomic_function(operation, type);
  if (function == nullptr || type == Type::f32) decoder.reject("there is no such reduction");
  const bool is_bitwise =
      operation == AtomicOperation::bit_and || operation == AtomicOperation::bit_or;
  emit_collective(decoder, exchange<reduce>,
                  is_bitwise ? UndefinedBits::mixed : UndefinedBits::pooled, both_results(decoder),
                  {decoder.source(1, type), member_mask(decoder, 2)})
      .with_mode(function);
}

void decode_elect(Decoder& decoder) {
  const Value mask = member_mask(decoder, 1);
  emit_collective(decoder, exchange<elect, true>, UndefinedBits::none, both_results(decoder, true),
                  {mask, mask});
}

void decode_syncwarp(Decoder& decoder) {
  const Value mask = member_mask(decoder, 0);
  const bool names_all = mask == decoder.constant(kAllLanes, Width::word);
  emit_collective(decoder, synchronize, UndefinedBits::none, {}, {mask}).effects.sync =
      names_all ? Sync::warp : Sync::some_lanes;
}

void decode_activemask(Decoder& decoder) {
  decoder.take_type({Type::b32});
  decoder.expect_operands(1);
  active_mask(decoder, decoder.destination(0, Type::b32));
}

constexpr std::array kInstructions = {
    InstructionSpec{"shfl", decode_shfl, ".up .down .bfly .idx, with or without .sync"},
    InstructionSpec{"vote", decode_vote, ".all .any .uni .ballot, with or without .sync"},
    InstructionSpec{"match", decode_match, ".any .all; .b32 .b64"},
    InstructionSpec{"redux", decode_redux,
                    "every operation on 32-bit integers; .min .max .abs .NaN on f32"},
    InstructionSpec{"elect", decode_elect, "picks the lowest lane"},
    InstructionSpec{"bar.warp", decode_syncwarp, ".sync"},
    InstructionSpec{"activemask", decode_activemask, ".b32"},
};

}  // namespace

void emit_convergence(Decoder& decoder) {
  emit_collective(decoder, converge, UndefinedBits::none, {},
                  {decoder.constant(kAllLanes, Width::word)});
}

std::span<const InstructionSpec> collective_instructions() { return kInstructions; }

}  // namespace warpstep
