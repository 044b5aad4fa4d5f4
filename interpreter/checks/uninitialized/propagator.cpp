#include "interpreter/checks/uninitialized/propagator.hpp"

namespace warpstep::checks {
namespace {

using Rule = UndefinedBits;

bool is_between_registers(Rule rule) { return rule >= Rule::copied && rule <= Rule::matched; }
bool is_by_trial(Rule rule) { return rule >= Rule::moved && rule <= Rule::mixed; }

bool computes(const WarpContext& warp, const InstructionInfo& info, unsigned lane) {
  const Rule rule = info.effects.undefined;
  if (rule == Rule::shifted) return warp.warp->get(info.operands.back(), lane) % 8 != 0;
  return rule != Rule::copied && rule != Rule::moved;
}

}  // namespace

void Propagator::reach_by_rule(const WarpContext& warp, const InstructionInfo& info, LaneMask lanes,
                               const Taint& taint) {
  const Rule rule = info.effects.undefined;
  const LaneMask tainted = taint.lanes & lanes;
  const bool is_pooled = rule == Rule::pooled || rule == Rule::matched;
  for (const unsigned lane : EachLane{is_pooled ? lanes : tainted}) {
    std::uint64_t bits = rule == Rule::copied ? taint.bits[lane] : UINT64_MAX;
    if (!has_lane(tainted, lane)) {
      const std::uint64_t members = tainted & warp.warp->get(info.operands.back(), lane);
      if (rule == Rule::matched || members == 0) bits = members;
    }
    for (Lanes<std::uint64_t>& result : reached_) result[lane] = bits;
  }
}

void Propagator::reach_by_trial(const WarpContext& warp, const Instruction& in, LaneMask lanes,
                                const RegisterTaints& taints, Register source, bool alone) {
  const std::span<const Register> results = in.info->results();
  first_trial_.resize(results.size());
  // Other sources' undefined bits may mask this one's, as in `and`, so they are tried both ways.
  for (unsigned trial = 0; trial < (alone ? 2 : 4); ++trial) {
    const bool source_set = trial % 2 != 0;
    trial_.prepare(warp, in, lanes);
    for (const Register reg : in.info->sources(Role::data)) {
      const Taint* taint = taints.find(reg, lanes);
      const bool set = reg == source ? source_set : trial >= 2;
      for (const unsigned lane : EachLane{taint != nullptr ? taint->lanes : 0}) {
        trial_.force(reg, lane, taint->bits[lane], set ? UINT64_MAX : 0);
      }
    }
    trial_.execute(in);
    for (std::size_t index = 0; index < results.size(); ++index) {
      for (const unsigned lane : EachLane{lanes}) {
        const std::uint64_t value = trial_.warp().get(results[index], lane);
        if (source_set) reached_[index][lane] |= first_trial_[index][lane] ^ value;
        first_trial_[index][lane] = value;
      }
    }
  }
}

void Propagator::add_reached(const WarpContext& warp, const InstructionInfo& info, LaneMask lanes,
                             const Taint& taint) {
  for (std::size_t index = 0; index < info.result_count; ++index) {
    Taint& result = results_[index];
    for (const unsigned lane : EachLane{lanes}) {
      std::uint64_t bits = reached_[index][lane] & all_bits(info.operands[index].width);
      if (bits == 0) continue;
      Blame blame = taint.blames[has_lane(taint.lanes, lane) ? lane : lowest_lane(taint.lanes)];
      blame.computed |= computes(warp, info, lane);
      if (has_lane(result.lanes, lane)) {
        bits |= result.bits[lane];
        if (!blame.computed) blame = result.blames[lane];
      }
      result.set(lane, bits, blame);
    }
  }
}

void Propagator::run(const WarpContext& warp, const Instruction& in, LaneMask lanes,
                     RegisterTaints& taints) {
  const InstructionInfo& info = *in.info;
  const Rule rule = info.effects.undefined;
  const std::span<const Register> sources =
      is_between_registers(rule) ? info.sources(Role::data) : std::span<const Register>{};
  const auto tainted = std::count_if(sources.begin(), sources.end(), [&](Register reg) {
    return taints.find(reg, lanes) != nullptr;
  });
  results_.resize(std::max<std::size_t>(results_.size(), info.result_count));
  for (std::size_t index = 0; index < info.result_count; ++index) results_[index].lanes = 0;

  for (const Register source : sources) {
    const Taint* taint = tainted != 0 ? taints.find(source, lanes) : nullptr;
    if (taint == nullptr) continue;
    reached_.assign(info.result_count, {});
    if (is_by_trial(rule)) {
      reach_by_trial(warp, in, lanes, taints, source, tainted == 1);
    } else {
      reach_by_rule(warp, info, lanes, *taint);
    }
    add_reached(warp, info, lanes, *taint);
  }
  for (std::size_t index = 0; index < info.result_count; ++index) {
    const Taint& result = results_[index];
    taints.clear(info.operands[index], lanes);
    for (const unsigned lane : EachLane{result.lanes}) {
      taints.set(info.operands[index], lane, result.bits[lane], result.blames[lane]);
    }
  }
}

}  // namespace warpstep::checks
