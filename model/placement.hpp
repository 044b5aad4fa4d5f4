// Whether the blocks of several launches fit on one GPU together.
#pragma once

#include <cstdint>
#include <vector>

#include "model/occupancy.hpp"

namespace warpstep::model {

/// The named barriers that a multiprocessor shares out among its blocks.
[[nodiscard]] unsigned multiprocessor_barriers(const DeviceModel& gpu);

/// As a GPU does, it deals blocks out to the multiprocessors in turn.
class Placement {
 public:
  explicit Placement(const DeviceModel& gpu);

  struct Needs : BlockNeeds {
    unsigned barriers = 0;
  };

  /// Returns whether all have found room.
  bool add(const Needs& needs, std::uint64_t blocks);

 private:
  /// What each multiprocessor has left, and for how many more blocks.
  struct Room : Needs {
    unsigned blocks = 0;
  };

  std::vector<Room> rooms_;
  std::size_t turn_ = 0;
};

}  // namespace warpstep::model
