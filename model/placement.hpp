// Whether the blocks of several launches fit on one GPU together.
#pragma once

#include <cstdint>
#include <vector>

#include "model/occupancy.hpp"

namespace warpstep::model {

/// As a GPU does, it deals blocks out to the multiprocessors in turn.
class Placement {
 public:
  explicit Placement(const DeviceModel& gpu);

  /// Returns whether all have found room.
  bool add(const BlockNeeds& needs, std::uint64_t blocks);

 private:
  /// What each multiprocessor has left, and for how many more blocks.
  struct Room : BlockNeeds {
    unsigned blocks = 0;
  };

  std::vector<Room> rooms_;
  std::size_t turn_ = 0;
};

}  // namespace warpstep::model
