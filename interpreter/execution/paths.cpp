#include "interpreter/execution/paths.hpp"

#include <algorithm>

namespace warpstep {
namespace {

/// The lanes of the entries after `index`.
LaneMask lanes_after(const Warp& warp, std::size_t index) {
  LaneMask lanes = 0;
  for (std::size_t later = index + 1; later < warp.paths.size(); ++later) {
    lanes |= warp.paths[later].lanes;
  }
  return lanes;
}

bool can_run(const Warp& warp, std::size_t index) {
  const Path& path = warp.paths[index];
  return path.wait == Wait::none && (path.lanes & lanes_after(warp, index)) == 0;
}

void raise(Warp& warp, std::size_t index) {
  const auto entry = warp.paths.begin() + static_cast<std::ptrdiff_t>(index);
  std::rotate(entry, entry + 1, warp.paths.end());
}

/// Moves some of an entry's lanes to a twin of it on top.
void split_off(Warp& warp, std::size_t index, LaneMask lanes) {
  Path twin = warp.paths[index];
  twin.lanes = lanes;
  warp.paths[index].lanes &= ~lanes;
  warp.paths.push_back(twin);
}

void drop_empty_entries(Warp& warp) {
  std::erase_if(warp.paths, [](const Path& path) { return path.lanes == 0; });
}

const Instruction* return_address(const Warp& warp, LaneMask lanes, unsigned depth) {
  const auto caller = std::find_if(warp.paths.rbegin(), warp.paths.rend(), [&](const Path& path) {
    return path.depth == depth && (path.lanes & lanes) != 0;
  });
  return caller->next;
}

bool at_same_place(const Warp& warp, const Path& a, const Path& b) {
  if (a.next != b.next || a.depth != b.depth) return false;
  for (unsigned depth = 0; depth < a.depth; ++depth) {
    if (return_address(warp, a.lanes, depth) != return_address(warp, b.lanes, depth)) return false;
  }
  return true;
}

}  // namespace

void remove_lanes(Warp& warp, LaneMask lanes, unsigned depth) {
  for (Path& path : warp.paths) {
    if (path.depth >= depth) path.lanes &= ~lanes;
  }
  drop_empty_entries(warp);
}

bool raise_runnable_path(Warp& warp) {
  LaneMask covered = 0;
  for (std::size_t index = warp.paths.size(); index-- > 0;) {
    const Path& path = warp.paths[index];
    if (path.wait == Wait::none && (path.lanes & covered) == 0) {
      raise(warp, index);
      return true;
    }
    covered |= path.lanes;
  }
  return false;
}

void rotate_paths(Warp& warp) {
  std::size_t oldest = warp.paths.size() - 1;
  LaneMask covered = 0;
  for (std::size_t index = warp.paths.size(); index-- > 0;) {
    const Path& path = warp.paths[index];
    if (path.wait == Wait::none && (path.lanes & covered) == 0) oldest = index;
    covered |= path.lanes;
  }
  raise(warp, oldest);
}

bool release_arrived_lanes(Warp& warp) {
  LaneMask covered = 0;
  for (std::size_t index = warp.paths.size(); index-- > 0;) {
    const LaneMask lanes = warp.paths[index].lanes;
    if ((lanes & covered) != 0 && (lanes & ~covered) != 0) {
      split_off(warp, index, lanes & ~covered);
      return true;
    }
    covered |= lanes;
  }
  return false;
}

void raise_path_of(Warp& warp, unsigned lane, bool alone) {
  std::size_t index = warp.paths.size() - 1;
  while (!has_lane(warp.paths[index].lanes, lane)) --index;
  const Path& path = warp.paths[index];
  const LaneMask lanes =
      alone && path.wait == Wait::none ? lane_bit(lane) : path.lanes & ~lanes_after(warp, index);
  lanes == path.lanes ? raise(warp, index) : split_off(warp, index, lanes);
}

void merge_paths(Warp& warp) {
  for (std::size_t kept = 0; kept < warp.paths.size(); ++kept) {
    if (warp.paths[kept].lanes == 0 || !can_run(warp, kept)) continue;
    for (std::size_t other = kept + 1; other < warp.paths.size(); ++other) {
      const Path joiner = warp.paths[other];
      const Path host = warp.paths[kept];
      if (joiner.lanes == 0 || joiner.next != host.next) continue;
      if (!can_run(warp, other) || !at_same_place(warp, host, joiner)) continue;
      // The joiner takes on the host's future: its reconvergence points lie ahead of both.
      for (Path& path : warp.paths) {
        path.lanes =
            (path.lanes & host.lanes) != 0 ? path.lanes | joiner.lanes : path.lanes & ~joiner.lanes;
      }
    }
  }
  drop_empty_entries(warp);
}

LaneMask waiting_lanes(const Warp& warp, Wait wait, std::uint8_t barrier) {
  LaneMask lanes = 0;
  for (const Path& path : warp.paths) {
    if (path.wait == wait && (wait != Wait::barrier || path.barrier == barrier)) {
      lanes |= path.lanes;
    }
  }
  return lanes;
}

}  // namespace warpstep
