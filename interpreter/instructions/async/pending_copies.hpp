// The copies that are under way. Under seed 0 each lands as late as it can: when it is waited for,
// or when its block ends. Under other seeds it may land sooner.
#pragma once

#include <optional>

#include "interpreter/execution/party.hpp"
#include "interpreter/instructions/async/barrier_object.hpp"
#include "interpreter/instructions/async/payload.hpp"

namespace warpstep::async {

/// Each thread has two series of groups that it can commit and wait for.
enum class Queue : std::uint8_t { thread_copies, bulk_copies };

/// For the instructions that commit groups and wait for them.
inline constexpr Effects kGroupEffects =
    Effects::action(UndefinedBits::none).synchronizing(Sync::async);

/// Starts a copy that joins the open group of each of its lanes.
void issue(WarpContext& warp, const Instruction& in, LaneMask lanes, Payload payload, Queue queue);
/// Starts a copy that counts its bytes on an mbarrier.
void issue(WarpContext& warp, const Instruction& in, unsigned lane, Payload payload,
           SharedPlace barrier);
/// Has the lane arrive at the mbarrier once its thread copies so far have landed.
void arrive_after_copies(WarpContext& warp, unsigned lane, SharedPlace barrier);

void commit_group(WarpContext& warp, Queue queue);
/// Lands all but the `spared` newest groups of the active lanes.
void wait_for_groups(WarpContext& warp, Queue queue, std::uint32_t spared, bool reads_only);
/// Lands what the mbarrier is waiting for, until its phase changes or nothing is left.
void land_copies_for(WarpContext& warp, SharedPlace barrier);
/// Whether land_copies_for() has anything to land.
[[nodiscard]] bool has_pending_copies(const WarpContext& warp, SharedPlace barrier);
/// True, once, if an ArrivingUnit's arrival there is too new to have come; the warp then gives way.
/// Kernels count on the unit being slow enough for their other warps to see every phase.
[[nodiscard]] bool gives_unit_time(WarpContext& warp, SharedPlace barrier);
/// For the end of a block.
void land_everything(WarpContext& warp);

/// An attachment of a block that has another unit with arrivals to make, which land_copies_for()
/// then drives too.
struct ArrivingUnit {
  bool (*heads_for)(Block& home, SharedPlace barrier) = nullptr;
  /// Finishes the oldest thing that it has to do.
  void (*advance)(WarpContext& warp, Block& home) = nullptr;
  /// No warp has given way since its newest arrival was ordered.
  bool needs_time = true;
};

struct CopyUnderWay {
  Party issuer;
  /// Of the issuer's warp.
  LaneMask lanes = 0;
  std::uint64_t bytes = 0;
  /// Without one it ends with its group, which is still open if nothing has been committed since.
  std::optional<SharedPlace> barrier;
  std::uint32_t commits_since = 0;
};

/// What the block has issued and not yet waited for, oldest first.
[[nodiscard]] std::vector<CopyUnderWay> copies_under_way(Block& block);

/// A value for AsyncEvent::operation that the block has not used.
[[nodiscard]] std::uint64_t new_operation(Block& block);

}  // namespace warpstep::async
