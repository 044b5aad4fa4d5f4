// Contexts, and the one that is current in this thread. The runtime uses the primary ones.
#pragma once

#include <array>
#include <map>
#include <set>

#include "runtime_shim/client/object.hpp"

namespace warpstep::client {

struct Stream;

/// Indexed by cudaLimit.
enum Limit : std::uint8_t {
  kStackSize,
  kPrintfSize,
  kHeapSize,
  kSyncDepth,
  kPendingLaunches,
  kFetchGranularity,
  kPersistingCache,
  kSharedSize,
  kLimitCount
};

/// Never freed, since other threads may still have a destroyed one current.
struct Context : Object {
  static constexpr Status kBadHandle = Status::invalid_context;
  /// Among `flags`: a copy or fill without Async always waits.
  static constexpr unsigned kSynchronousMemory = 0x80;

  /// All that a reset puts back.
  struct State {
    std::array<std::size_t, kLimitCount> limits{1024, 8650752, 8388608, 0, 2048, 64, 11796480};
    int cache_preference = 0;
    /// The limits that a launch has relied on, and that can no longer change.
    std::set<unsigned> fixed_limits;
    /// The contexts that have enabled peer access to this one's memory.
    std::set<const Context*> visitors;
    /// What cuCtxWaitEvent has told all later work to wait for.
    WorkId barrier = 0;
    /// The stream for frees that belong to none; 0 until the first.
    std::uint32_t side_stream = 0;
    /// Each stream's latest work, until the host has seen that finish.
    std::map<std::uint32_t, WorkId> tails;
    /// Those of blocking streams that the legacy default stream has yet to wait for.
    std::set<WorkId> blocking_tails;
    /// By thread number; 0 has the legacy one.
    std::map<std::uint64_t, Stream*> default_streams;
  };

  int device = 0;
  std::uint64_t id = 0;
  unsigned flags = 0;
  bool is_primary = false;
  bool is_active = false;
  /// A primary context lives while the runtime or a cuDevicePrimaryCtxRetain holds it.
  bool is_held_by_runtime = false;
  unsigned retained = 0;
  State state;
};

[[nodiscard]] int device_count();
int checked_device(int device);
[[nodiscard]] Context& create_context(int device);
/// It needs no connection, and may be inactive.
[[nodiscard]] Context& primary_context(int device);

/// Null if this thread has none.
[[nodiscard]] Context* bound_context();
void bind_context(Context* context);
/// Makes it active, as the runtime does when it first uses a device.
void hold_for_runtime(Context& primary);
/// The context for this call, which the runtime creates if need be.
Context& active_context();
/// The same, for a call that fails after a fault.
Context& current_context();
/// For a question that has the same answer in any context.
[[nodiscard]] Context& context_for_queries();
[[nodiscard]] int current_device();

void synchronize(Context& context);
/// Frees all that belongs to the context, and leaves it inactive.
void reset(Context& context);

}  // namespace warpstep::client
