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
/// For work that goes from stream to stream, by the first of it.
constexpr TimelineId chain_key(WorkId first) { return 3 * kFirstDeviceStream + first; }
constexpr TimelineId block_key(std::uint32_t work, std::uint32_t block) {
  return TimelineId{work} << 96 | TimelineId{block} << 64;
}
constexpr TimelineId warp_key(TimelineId block, unsigned warp) { return block | (1 + warp); }
constexpr TimelineId operation_key(TimelineId block, std::uint32_t operation) {
  return block | TimelineId{1} << 32 | operation;
}

/// A warp's products finish in order, and so do its fetches of tensor maps.
constexpr TimelineId product_key(TimelineId block, unsigned warp) { return block | (64 + warp); }
constexpr TimelineId fetch_key(TimelineId block, unsigned warp) { return block | (128 + warp); }

/// A clock within a clock, for what is ordered only in some respect. It is handed on with the rest.
enum class View : std::uint8_t {
  // What a proxy fence has followed.
  async_shared,
  async_global,
  map_released,  // for one block, or with none for all
  map_acquired,  // by one block, for one map

  // What a restricted fence has released or acquired.
  shared_only,
  mbarrier_init,

  /// What came before an arrival at another block's mbarrier, with too narrow a scope on one side.
  narrow_arrival,
  /// What came before the issue of a copy that has completed on an mbarrier.
  copy_issuer,
  /// What was released to one GPU alone. It orders nothing, and serves only to explain a race.
  one_device,
  /// What the fences of tcgen05 have released or acquired.
  tensor_memory,
};
inline constexpr unsigned kViewBit = 127;
constexpr TimelineId view_key(View view, TimelineId block = 0, Address map = 0) {
  return TimelineId{1} << kViewBit | block | map << 4 | static_cast<unsigned>(view);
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

  /// Without the views.
  [[nodiscard]] VectorClock plain() const;
  [[nodiscard]] VectorClock view(TimelineId key) const;
  /// Adds what `clock` covers outside its own views.
  void add_to_view(TimelineId key, const VectorClock& clock);
  /// With what it knows of single blocks moved into a view.
  [[nodiscard]] VectorClock only_as(View view) const;

  [[nodiscard]] bool empty() const { return root_ == nullptr; }
  /// True for copies of one value. Equal values that were built apart may differ.
  [[nodiscard]] bool is(const VectorClock& other) const { return root_ == other.root_; }

 private:
  void join_trees(const VectorClock& other);
  [[nodiscard]] const ClockNode* leaf(TimelineId key) const;

  boost::intrusive_ptr<const ClockNode> root_;
};

}  // namespace warpstep::checks
