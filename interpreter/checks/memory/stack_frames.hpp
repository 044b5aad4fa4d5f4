// Where each lane's frames and `alloca`s lie, in programs that put them on a stack.
#pragma once

#include <map>

#include "interpreter/execution/warp_context.hpp"

namespace warpstep::checks {

class StackFrames {
 public:
  struct Room {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    /// Where the rooms begin that the same `alloca` gave in earlier turns of a loop.
    std::uint32_t earliest = 0;
  };

  /// For SyncEvent::Kind::frame_begin.
  void record(const WarpContext& warp, const SyncEvent& event);
  /// `owner` is a FunctionInfo or an `alloca` statement, in the call that lies `calls_out` from the
  /// running one. Null if it has taken no room there.
  [[nodiscard]] const Lanes<Room>* find(const WarpContext& warp, const void* owner,
                                        unsigned calls_out) const;

 private:
  /// The block's slot, the warp, the depth of the call and the owner. A call writes its entries
  /// before it uses them, so none needs clearing.
  using Key = std::tuple<std::uint32_t, std::uint32_t, unsigned, const void*>;

  std::map<Key, Lanes<Room>> rooms_;
  /// The lanes of a push come one by one.
  std::pair<const Key, Lanes<Room>>* last_ = nullptr;
};

}  // namespace warpstep::checks
