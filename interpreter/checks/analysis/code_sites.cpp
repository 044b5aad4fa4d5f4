#include "interpreter/checks/analysis/code_sites.hpp"

#include <boost/container_hash/hash.hpp>

#include "interpreter/checks/analysis/polling.hpp"

namespace warpstep::checks {
namespace {

/// Recursion could make a new stack at every call, so the frames beyond these are left out.
constexpr std::size_t kMostRecursiveFrames = 8;

bool is_fine_grained(const Program& program) {
  constexpr std::array kFine = {Sync::named_barrier, Sync::cluster, Sync::release, Sync::fence,
                                Sync::mbarrier,      Sync::async,   Sync::tensor};
  return std::any_of(kFine.begin(), kFine.end(), [&](Sync sync) { return program.has(sync); });
}

}  // namespace

std::vector<const Origin*> CodeSite::origins() const {
  std::vector<const Origin*> all;
  for (const Instruction* in : stack) {
    for (const Origin* origin = &in->info->origin; origin != nullptr; origin = origin->caller) {
      all.push_back(origin);
    }
  }
  return all;
}

std::size_t CodeSites::StackHash::operator()(const std::vector<const Instruction*>& stack) const {
  return boost::hash_range(stack.begin(), stack.end());
}

void CodeSites::select(const std::shared_ptr<const Program>& program) {
  current_ = &programs_[program.get()];
  if (current_->program) return;
  current_->program = program;
  current_->outer_sites.resize(program->code.size());
  current_->fine_grained = is_fine_grained(*program);
  current_->uses_async_proxy =
      std::any_of(program->code.begin(), program->code.end(),
                  [](const Instruction& in) { return in.info->effects.proxy == Proxy::async; });
}

std::uint32_t CodeSites::id_of(const Grid& grid, const std::vector<const Instruction*>& stack) {
  const auto [entry, is_new] = ids_.try_emplace(stack, sites_.size() + 1);
  if (is_new) sites_.push_back({entry->second, facts(grid).program.get(), stack});
  return entry->second;
}

std::uint32_t CodeSites::id_outside_calls(const WarpContext& warp) {
  return id_of(*warp.grid, {warp.current});
}

std::uint32_t CodeSites::id_in_call(const WarpContext& warp) {
  const std::vector<Path>& paths = warp.warp->paths;
  const LaneMask lanes = paths.back().lanes;
  unsigned depth = paths.back().depth;
  scratch_.assign(1, warp.current);
  for (auto path = paths.rbegin(); depth != 0 && path != paths.rend(); ++path) {
    if (path->depth >= depth || (path->lanes & lanes) == 0) continue;
    depth = path->depth;
    scratch_.push_back(path->next - 1);
    if (!warp.warp->saved.empty() && scratch_.size() == kMostRecursiveFrames) break;
  }
  return id_of(*warp.grid, scratch_);
}

bool CodeSites::polls(std::uint32_t id) {
  const auto [entry, is_new] = polls_.try_emplace(id);
  if (is_new) entry->second = is_polling((*this)[id].origins());
  return entry->second;
}

}  // namespace warpstep::checks
