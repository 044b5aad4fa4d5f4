// The bytes that a stand-in's strided view covers.
#pragma once

#include <vector>

#include "runtime_shim/client/object.hpp"
#include "runtime_shim/entry/stand_in.h"

namespace warpstep::client {

/// Whole elements, few enough for one message.
struct Piece {
  /// In the order of the packed elements.
  std::vector<wire::Range> runs;
  std::uint64_t bytes = 0;
};

/// From its lowest byte to its highest; empty if it has no element.
[[nodiscard]] wire::Range hull_of(const StandInView& view);
/// For a view whose hull has been checked.
[[nodiscard]] std::vector<Piece> pieces_of(const StandInView& view);

}  // namespace warpstep::client
