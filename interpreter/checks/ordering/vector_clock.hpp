// What happens before a point of the run: a vector clock over streams, blocks, warps and copies.
//
// It is an immutable radix tree. A copy costs nothing and a join skips the parts that both sides
// share, so a counter that a million blocks release into stays cheap for each of them.
#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>

#include "interpreter/base/ids.hpp"
#include "interpreter/base/lanes.hpp"

namespace warpstep::checks {

/// Counts the synchronisations in one block, from 1. For a stream, it is a work's id.
using Time = std::uint32_t;

/// Names one timeline.
using TimelineId = __uint128_t;

constexpr TimelineId stream_key(StreamId stream) { return stream; }
constexpr TimelineId block_key(std::uint32_t work, std::uint32_t block) {
  return TimelineId{work} << 96 | TimelineId{block} << 64;
}
constexpr TimelineId warp_key(TimelineId block, unsigned warp) { return block | (1 + warp); }
constexpr TimelineId operation_key(TimelineId block, std::uint32_t operation) {
  return block | TimelineId{1} << 32 | operation;
}

struct ClockNode;
void intrusive_ptr_add_ref(const ClockNode* node);
void intrusive_ptr_release(const ClockNode* node);

class VectorClock {
 public:
  void join(const VectorClock& other) {
    if (other.root_ != nullptr && other.root_ != root_) join_trees(other);
  }
  /// Adds what these lanes of a timeline did up to and at `time`.
  void add(TimelineId key, Time time, LaneMask lanes = kAllLanes);

  /// The lanes of a timeline whose accesses at `time` it covers.
  [[nodiscard]] LaneMask lanes_at(TimelineId key, Time time) const;
  /// Only the finished work, without what is known of single blocks.
  [[nodiscard]] VectorClock streams() const;

  [[nodiscard]] bool empty() const { return root_ == nullptr; }
  /// True for copies of one value. Equal values that were built apart may differ.
  [[nodiscard]] bool is(const VectorClock& other) const { return root_ == other.root_; }

 private:
  void join_trees(const VectorClock& other);

  boost::intrusive_ptr<const ClockNode> root_;
};

}  // namespace warpstep::checks
