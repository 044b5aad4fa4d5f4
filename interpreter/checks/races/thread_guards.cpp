#include "interpreter/checks/races/thread_guards.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "interpreter/instructions/core/control.hpp"

namespace warpstep::checks {
namespace {

/// Tests of a thread's index are short. These bound the time that is spent on other conditions.
constexpr unsigned kDeepestTest = 32;
constexpr std::size_t kLongestSearch = 4096;
constexpr std::size_t kMostOpenPredicates = 3;

bool is_conditional_branch(const InstructionInfo& info) {
  return info.effects.control == Control::branch && !info.sources().empty();
}

}  // namespace

bool falls_through(const Instruction& in) {
  const Control control = in.info->effects.control;
  return control == Control::next || control == Control::call || in.info->guard ||
         is_conditional_branch(*in.info);
}

ThreadGuards::ThreadGuards(const Program& program) : program_(program) {
  for (const Prologue* prologue : {&program.launch_prologue, &program.block_prologue}) {
    for (const Instruction& in : *prologue) all_.push_back(&in);
  }
  code_start_ = static_cast<Place>(all_.size());
  for (const Instruction& in : program.code) all_.push_back(&in);
  for (Place place = 0; place < all_.size(); ++place) {
    const InstructionInfo& info = *all_[place]->info;
    for (const Register reg : info.results()) writers_[reg.slot].push_back(place);
    for (const Instruction* target : info.targets)
      jumps_to_[code_start_ + program.index_of(*target)].push_back(place);
  }
}

std::optional<ThreadGuards::Place> ThreadGuards::definition(Place user, Register reg) {
  const std::vector<Place>& writers = writers_[reg.slot];
  if (writers.size() == 1) return writers.front();
  if (user < code_start_ || writers.empty() || writers.back() < code_start_) {
    const auto next = std::lower_bound(writers.begin(), writers.end(), user);
    return next == writers.begin() ? std::nullopt : std::optional(*std::prev(next));
  }
  const auto [entry, is_new] = definitions_.try_emplace(std::uint64_t{user} << 32 | reg.slot);
  if (is_new) entry->second = search_backwards(user, reg);
  return entry->second;
}

std::optional<ThreadGuards::Place> ThreadGuards::search_backwards(Place user, Register reg) const {
  const std::vector<Place>& writers = writers_.at(reg.slot);
  std::optional<Place> found;
  std::unordered_set<Place> seen;
  for (std::vector<Place> open = {user}; !open.empty();) {
    const Place place = open.back();
    open.pop_back();
    if (place == code_start_ || seen.size() > kLongestSearch) return std::nullopt;
    const auto jumps = jumps_to_.find(place);
    std::vector<Place> before = jumps != jumps_to_.end() ? jumps->second : std::vector<Place>{};
    if (falls_through(*all_[place - 1])) before.push_back(place - 1);
    for (const Place earlier : before) {
      if (!seen.insert(earlier).second) continue;
      if (all_[earlier]->info->effects.control == Control::call) return std::nullopt;
      if (!std::binary_search(writers.begin(), writers.end(), earlier)) {
        open.push_back(earlier);
      } else if (std::exchange(found, earlier)) {
        return std::nullopt;
      }
    }
  }
  return found;
}

ThreadGuards::Known ThreadGuards::value(const WarpContext& warp, Place user, Register reg,
                                        unsigned depth) {
  const std::optional<Place> place = depth < kDeepestTest ? definition(user, reg) : std::nullopt;
  if (!place || all_[*place]->info->operands.front() != reg) return {};
  // An entry that is still empty ends a cycle.
  const auto [entry, is_new] = results_.try_emplace(*place);
  Known& known = entry->second;
  if (is_new) known = result(warp, *place, depth + 1);
  return known;
}

ThreadGuards::Known ThreadGuards::result(const WarpContext& warp, Place place, unsigned depth) {
  const Instruction& in = *all_[place];
  const InstructionInfo& info = *in.info;
  if (info.guard || (!info.effects.is_pure() && info.effects.inputs != Inputs::place)) return {};
  // A predicate that is not known is tried both ways: false `and` anything is false.
  std::vector<Known> sources;
  std::vector<std::size_t> open;
  for (const Register reg : info.sources()) {
    sources.push_back(value(warp, place, reg, depth));
    if (sources.back().lanes == kAllLanes) continue;
    open.push_back(sources.size() - 1);
    if (reg.width != Width::predicate || open.size() > kMostOpenPredicates) return {};
  }
  Known known{kAllLanes};
  for (unsigned trial = 0; trial < 1U << open.size(); ++trial) {
    for (std::size_t bit = 0; bit < open.size(); ++bit) {
      Known& source = sources[open[bit]];
      for (const unsigned lane : EachLane{~source.lanes}) source.values[lane] = trial >> bit & 1;
    }
    trial_.prepare(warp, in, kAllLanes);
    for (std::size_t index = 0; index < sources.size(); ++index) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        trial_.warp().set(info.sources()[index], lane, sources[index].values[lane]);
    }
    if (!trial_.execute(in)) return {};
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const std::uint64_t now = trial_.warp().get(info.operands.front(), lane);
      if (std::exchange(known.values[lane], now) != now && trial != 0)
        known.lanes &= ~lane_bit(lane);
    }
  }
  return known;
}

std::vector<Participants> ThreadGuards::of_warp(const WarpContext& warp) {
  results_.clear();
  const std::vector<Instruction>& code = program_.code;
  std::vector<Participants> all(code.size());
  std::vector<LaneMask> reached(code.size());
  std::vector<std::pair<std::size_t, LaneMask>> open = {{0, kAllLanes}};
  while (!open.empty()) {
    auto [index, lanes] = open.back();
    open.pop_back();
    for (; index < code.size() && (lanes &= ~reached[index]) != 0; ++index) {
      reached[index] |= lanes;
      const Instruction& in = code[index];
      const InstructionInfo& info = *in.info;
      const bool branches = is_conditional_branch(info);
      LaneMask undecided = kAllLanes;
      LaneMask holds = 0;
      if (branches || info.guard) {
        const Known test = value(warp, code_start_ + static_cast<Place>(index),
                                 branches ? info.sources().front() : *info.guard, 0);
        for (const unsigned lane : EachLane{test.lanes}) holds |= test.values[lane] << lane;
        holds ^= branches ? in.mode<BranchMode>().inversion : info.guard_negated ? kAllLanes : 0;
        holds &= test.lanes;
        undecided = ~test.lanes;
      }
      const LaneMask taking = lanes & (holds | undecided);
      all[index].lanes |= taking;
      all[index].undecided |= lanes & undecided;
      for (const Instruction* target : info.targets)
        open.emplace_back(program_.index_of(*target), taking);
      if (branches) lanes &= ~holds;
      if (!falls_through(in)) break;
    }
  }
  return all;
}

}  // namespace warpstep::checks
