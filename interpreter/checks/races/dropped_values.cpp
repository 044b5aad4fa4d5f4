#include "interpreter/checks/races/dropped_values.hpp"

#include <boost/container/flat_map.hpp>
#include <set>
#include <utility>

namespace warpstep::checks {
namespace {

/// Stand-ins for a slot: all of local memory, and whatever a caller or a callee may read.
constexpr Slot kLocalMemory = ~Slot{0};
constexpr Slot kEverything = kLocalMemory - 1;
/// Enough for the slow paths of the maths library.
constexpr std::size_t kLongestDetour = 1024;

/// Whether it matters that a lane runs it, whatever becomes of its results.
bool has_effect(const InstructionInfo& info) {
  const Effects& effects = info.effects;
  if (effects.is_probe) return false;
  if (effects.control != Control::next) return !effects.is_branch();
  if (effects.is_private) return effects.sync != Sync::none;
  return effects.changes_device || effects.writes_memory() || info.result_count == 0 ||
         (effects.sync != Sync::none && effects.sync != Sync::warp);
}

/// For each slot, the lanes in which its value may yet have an effect.
class Needs {
 public:
  [[nodiscard]] LaneMask of(Slot slot) const { return only(slot) | only(kEverything); }
  void add(Slot slot, LaneMask lanes) {
    if (lanes != 0) lanes_[slot] |= lanes;
  }
  void add(const Needs& other) {
    for (const auto& [slot, lanes] : other.lanes_) add(slot, lanes);
  }
  void remove(Slot slot) { lanes_.erase(slot); }
  friend bool operator==(const Needs& a, const Needs& b) { return a.lanes_ == b.lanes_; }

 private:
  [[nodiscard]] LaneMask only(Slot slot) const {
    const auto found = lanes_.find(slot);
    return found == lanes_.end() ? 0 : found->second;
  }

  boost::container::flat_map<Slot, LaneMask> lanes_;
};

/// Strong liveness, lane by lane: a value is needed only if what is made from it is needed too.
class Liveness {
 public:
  Liveness(const Program& program, const std::vector<Participants>& participants)
      : code_(program.code), participants_(participants), dropped_(code_.size()) {
    for (const Instruction& in : code_) {
      for (const Instruction* target : in.info->targets) at_joins_[target];
      if (in.info->reconvergence != nullptr) at_joins_[in.info->reconvergence];
      if (in.info->effects.is_branch() && !in.info->sources().empty())
        detours_[&in] = detour_of(in);
    }
  }

  std::vector<LaneMask> dropped() && {
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      Needs needs;
      for (std::size_t index = code_.size(); index-- != 0;) {
        step_back(index, needs);
        const auto join = at_joins_.find(&code_[index]);
        if (join == at_joins_.end() || join->second == needs) continue;
        join->second = needs;
        has_changed = true;
      }
    }
    return std::move(dropped_);
  }

 private:
  /// What is written between a branch and the place where its ways meet, unless the way that is
  /// taken matters for more than that.
  using Detour = std::optional<std::set<Slot>>;

  [[nodiscard]] Detour detour_of(const Instruction& branch) const {
    if (branch.info->reconvergence == nullptr) return std::nullopt;
    std::set<Slot> written;
    std::set<const Instruction*> seen = {branch.info->reconvergence};
    std::vector<const Instruction*> open = branch.info->targets;
    if (falls_through(branch)) open.push_back(&branch + 1);
    while (!open.empty()) {
      const Instruction* in = open.back();
      open.pop_back();
      if (!seen.insert(in).second) continue;
      const InstructionInfo& info = *in->info;
      // It matters whether a loop ends.
      const bool loops = in == &branch || in->target == in;
      if (loops || has_effect(info) || seen.size() > kLongestDetour) return std::nullopt;
      for (const Register reg : info.results()) written.insert(reg.slot);
      if (info.effects.writes_memory()) written.insert(kLocalMemory);
      open.insert(open.end(), info.targets.begin(), info.targets.end());
      if (falls_through(*in)) open.push_back(in + 1);
    }
    return written;
  }

  /// The lanes for which it matters where the branch goes.
  [[nodiscard]] LaneMask lanes_steered(const Instruction& branch) const {
    const auto detour = detours_.find(&branch);
    if (detour == detours_.end() || !detour->second) return kAllLanes;
    const Needs& after = at_joins_.at(branch.info->reconvergence);
    LaneMask lanes = 0;
    for (const Slot slot : *detour->second) lanes |= after.of(slot);
    return lanes;
  }

  void step_back(std::size_t index, Needs& needs) {
    const Instruction& in = code_[index];
    const InstructionInfo& info = *in.info;
    const Effects& effects = info.effects;
    const auto [lanes, undecided] = participants_[index];
    if (!falls_through(in)) needs = {};
    if (effects.control == Control::call || effects.control == Control::ret)
      return needs.add(kEverything, kAllLanes);
    for (const Instruction* target : info.targets) needs.add(at_joins_.at(target));

    LaneMask wanted = effects.is_private && effects.writes_memory() ? needs.of(kLocalMemory) : 0;
    for (const Register reg : info.results()) wanted |= needs.of(reg.slot);
    if (effects.crosses_lanes() && wanted != 0) wanted = kAllLanes;
    dropped_[index] = ~wanted;
    if (effects.is_branch()) wanted = lanes_steered(in) & undecided;
    if (has_effect(info)) wanted = kAllLanes;
    wanted &= lanes;

    if (info.guard) {
      needs.add(info.guard->slot, wanted & undecided);
    } else {
      for (const Register reg : info.results()) needs.remove(reg.slot);
    }
    for (const Register reg : info.sources()) needs.add(reg.slot, wanted);
    // A generic address may be a local one.
    if (effects.memory != MemoryUse::none && effects.memory != MemoryUse::store)
      needs.add(kLocalMemory, wanted);
  }

  const std::vector<Instruction>& code_;
  const std::vector<Participants>& participants_;
  std::unordered_map<const Instruction*, Needs> at_joins_;
  std::unordered_map<const Instruction*, Detour> detours_;
  std::vector<LaneMask> dropped_;
};

}  // namespace

void DroppedValues::select(const Grid& grid) {
  const Dim3 block = grid.launch().block;
  grid_ = grid.id;
  code_ = grid.program->code.data();
  current_ = &shapes_[{grid.program.get(), block.x, block.y}];
}

const LaneMask* DroppedValues::analyse(const WarpContext& warp) {
  const std::shared_ptr<const Program>& program = warp.grid->program;
  Kernel& kernel = kernels_.try_emplace(program.get(), program).first->second;
  std::vector<Participants> participants = kernel.guards.of_warp(warp);
  for (const Table& table : kernel.tables) {
    if (table.participants == participants) return table.dropped.data();
  }
  std::vector<LaneMask> dropped = Liveness(*program, participants).dropped();
  kernel.tables.push_back({std::move(participants), std::move(dropped)});
  return kernel.tables.back().dropped.data();
}

}  // namespace warpstep::checks
