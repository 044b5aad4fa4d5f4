#include "interpreter/checks/memory/stack_frames.hpp"

namespace warpstep::checks {

void StackFrames::record(const WarpContext& warp, const SyncEvent& event) {
  const Origin& origin = warp.current->info->origin;
  if (origin.function->fixed_frame) return;
  const bool is_alloca =
      origin.function->effects_of(*origin.statement).pointers == PointerFlow::allocated;
  const Key key{warp.block->slot, warp.warp->index, warp.warp->paths.back().depth,
                is_alloca ? static_cast<const void*>(origin.statement) : origin.function};
  if (last_ == nullptr || last_->first != key) last_ = &*rooms_.try_emplace(key).first;
  for (const unsigned lane : EachLane{event.lanes}) {
    Room& room = last_->second[lane];
    // In a loop, what the statement gave earlier may still be in use.
    const auto begin = static_cast<std::uint32_t>(event.address);
    room = {begin, begin + event.size,
            is_alloca && room.end != 0 ? std::min(room.earliest, begin) : begin};
  }
}

auto StackFrames::find(const WarpContext& warp, const void* owner, unsigned calls_out) const
    -> const Lanes<Room>* {
  const auto found = rooms_.find(
      {warp.block->slot, warp.warp->index, warp.warp->paths.back().depth - calls_out, owner});
  return found != rooms_.end() ? &found->second : nullptr;
}

}  // namespace warpstep::checks
