#include "interpreter/checks/uninitialized/barrier_votes.hpp"

namespace warpstep::checks {
namespace {

bool depends_on(const UndefinedVotes& undefined, const Barrier& barrier, UndefinedBits rule) {
  const unsigned ayes = barrier.ayes - undefined.ayes;
  const unsigned noes = barrier.voters - undefined.count - ayes;
  return rule == UndefinedBits::vote_count || (rule == UndefinedBits::vote_all && noes == 0) ||
         (rule == UndefinedBits::vote_any && ayes == 0);
}

}  // namespace

void note_votes(const WarpContext& warp, const InstructionInfo& info, LaneMask lanes,
                BlockValues& values) {
  const Register vote = info.sources(Role::data).front();
  const Taint* taint = values.warps[warp.warp->index].registers.find(vote, lanes);
  if (taint == nullptr) return;
  const LaneMask voters = taint->lanes & lanes;
  const std::uint64_t barrier =
      warp.warp->get(info.sources(Role::control).front(), lowest_lane(lanes));
  UndefinedVotes& votes = values.votes[barrier];
  votes.count += lane_count(voters);
  votes.ayes += lane_count(voters & warp.predicate(vote.slot));
  votes.blame = taint->blames[lowest_lane(voters)];
  votes.blame.computed = true;
}

void taint_vote_results(Block& block, unsigned barrier, BlockValues& values, TraceBit trace_bit) {
  const auto votes = values.votes.extract(barrier);
  if (!votes) return;
  for (Warp& warp : block.warps) {
    for (const Path& path : warp.paths) {
      if (path.wait != Wait::barrier || path.barrier != barrier) continue;
      const InstructionInfo& info = *path.next->info;
      if (!depends_on(votes.mapped(), block.barriers[barrier], info.effects.undefined)) continue;
      const Register result = info.results().front();
      for (const unsigned lane : EachLane{path.lanes}) {
        values.warps[warp.index].registers.set(result, lane, all_bits(result.width),
                                               votes.mapped().blame);
      }
      trace_bit.set(warp);
    }
  }
}

}  // namespace warpstep::checks
