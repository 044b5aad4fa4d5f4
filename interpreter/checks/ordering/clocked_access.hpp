// The rule for races: which earlier accesses an access conflicts with, and which it comes after.
#pragma once

#include "interpreter/checks/ordering/work_order.hpp"
#include "interpreter/execution/memory_access.hpp"

namespace warpstep::checks {

/// The scope in which an access is morally strong. Volatile counts as system scope, except inside
/// its own warp.
enum class Strength : std::uint8_t { weak, block, cluster, gpu, is_volatile, system };

constexpr Strength strength_of(Order order, Scope scope) {
  if (order == Order::weak) return Strength::weak;
  if (order == Order::is_volatile) return Strength::is_volatile;
  if (scope == Scope::system) return Strength::system;
  if (scope == Scope::gpu) return Strength::gpu;
  return scope == Scope::cluster ? Strength::cluster : Strength::block;
}

enum class Actor : std::uint8_t {
  thread,
  async_copy,
  copy,       // or fill, in a stream
  flag_copy,  // one so small that it can set or fetch a flag which a running kernel uses
  host,
};

/// How an access reaches memory, where that bears on what orders it.
enum class Via : std::uint8_t {
  generic,
  mbarrier,
  read_only,  // ld.global.nc or a texture
  surface,
  tensor_map,  // a copy's fetch of its map
  // The async proxy.
  bulk_copy,
  product,
};

/// Why nothing orders two accesses, where synchronisation in the usual way would not be the fix.
enum class Cause : std::uint8_t {
  unordered,
  async_proxy,
  map_unfenced,
  map_in_flight,
  read_only,
  surface,
  mixed_size,
  dependent_launch,
  mbarrier_scope,
  copy_issuer,
  restricted_fence,
  device_scope,
};

/// One warp instruction's, or one API call's, access to one region.
struct Access {
  /// The block of a retired access whose thread has been forgotten: it is no running block.
  static constexpr std::uint32_t kSomeBlock = ~std::uint32_t{0};

  /// A CodeSite's id; for an API call or the host, a HostSite.
  std::uint32_t site = 0;
  /// For an asynchronous copy, its number in the block.
  Time time = 0;
  std::uint32_t work = 0;
  std::uint32_t block = 0;
  std::uint8_t warp = 0;
  AccessKind kind = AccessKind::load;
  Strength strength = Strength::weak;
  Actor actor = Actor::thread;
  Via via = Via::generic;
  /// For a thread's strong access, the size of its scalars. 0 suits any other size.
  std::uint8_t width = 0;
  /// An atomic whose result is used, so that its thread has seen the writes before it.
  bool observes = false;
  /// Its thread has been forgotten, though others could have synchronised with that alone.
  bool is_uncertain = false;

  friend bool operator==(const Access&, const Access&) = default;

  [[nodiscard]] bool has_thread() const { return block != kSomeBlock; }
  [[nodiscard]] bool writes() const { return kind != AccessKind::load; }
  [[nodiscard]] bool in_kernel() const { return actor <= Actor::async_copy; }
  [[nodiscard]] bool is_strong() const { return strength != Strength::weak; }
  [[nodiscard]] bool uses_async_proxy() const { return via >= Via::bulk_copy; }
  /// Two atomics exclude each other even so; other strong accesses must overlap completely.
  [[nodiscard]] bool differs_in_size(const Access& other) const {
    return width != other.width && width != 0 && other.width != 0 &&
           (kind != AccessKind::atomic || other.kind != AccessKind::atomic);
  }
  [[nodiscard]] bool in_block_of(const Access& other) const {
    return work == other.work && block == other.block;
  }
  [[nodiscard]] bool in_warp_of(const Access& other) const {
    return in_block_of(other) && warp == other.warp;
  }
};

/// An asynchronous operation's timeline has these two times.
inline constexpr Time kReadsDone = 1;
inline constexpr Time kAllDone = 2;

/// The times of the last synchronisations by a whole block or warp. They order most pairs of
/// accesses with no need for a VectorClock.
struct SyncTimes {
  /// The block's last barrier for all its threads, and the warp's last for all its lanes.
  Time block = 0;
  Time warp = 0;
  /// The last shuffle or vote by the whole warp. It publishes no writes, but a later write cannot
  /// reach a read before it, and cooperative groups rely on that.
  Time exchange = 0;

  /// Whether these alone put one thread's access before another's.
  [[nodiscard]] bool hides(const Access& earlier, const Access& later) const {
    const Time in_warp = earlier.writes() ? warp : std::max(warp, exchange);
    return earlier.in_block_of(later) &&
           (earlier.time <= block || (earlier.warp == later.warp && earlier.time <= in_warp));
  }
};

/// An access with its vector clock, in parts.
struct ClockedAccess {
  Access access;
  SyncTimes syncs;
  const WorkOrder* works = nullptr;
  /// The clock that all its lanes share.
  const VectorClock* common = nullptr;
  /// What each lane's own clock adds; null if none has one.
  const Lanes<VectorClock>* lanes = nullptr;
  /// Differs between neighbouring instructions, for caches.
  unsigned instruction = 0;
  /// Device::position(), where that is to be kept.
  std::optional<std::uint64_t> position;
  /// Lanes whose read cannot race, since they make no use of its value.
  LaneMask idle_lanes = 0;
  bool is_shared = false;
  /// As Options::strict.
  bool is_strict = false;
  /// The lanes of an atomic take their turns in any order.
  bool shuffles_lanes = false;
  /// For Via::tensor_map.
  Address map = 0;

  /// The lanes of `earlier` that cannot race with any lane of this access.
  [[nodiscard]] LaneMask harmless_lanes(const Access& earlier) const;
  /// Those that come before every lane; and those others that come before one.
  [[nodiscard]] LaneMask lanes_before_all(const Access& earlier) const;
  [[nodiscard]] LaneMask lanes_before(const Access& earlier, unsigned lane) const;
  /// Each lane of `earlier` comes before the same lane of this access.
  [[nodiscard]] bool continues(const Access& earlier) const {
    return earlier.in_warp_of(access) && earlier.actor == access.actor &&
           (access.actor != Actor::async_copy || earlier.time == access.time) &&
           (access.via != Via::read_only || !earlier.writes());
  }
  /// Whether the two are morally strong.
  [[nodiscard]] bool is_atomic_with(const Access& earlier) const;
  /// For a lane of `earlier` that races with `lane`.
  [[nodiscard]] Cause cause_of_race(const Access& earlier, unsigned earlier_lane,
                                    unsigned lane) const;

 private:
  /// Causality order, and the two parts of it: base causality order, and the proxy fences along it.
  [[nodiscard]] LaneMask ordered_lanes(const VectorClock& clock, const Access& earlier) const;
  [[nodiscard]] LaneMask known_lanes(const VectorClock& clock, const Access& earlier) const;
  [[nodiscard]] LaneMask fenced_lanes(const VectorClock& clock, const Access& earlier) const;
  [[nodiscard]] bool knows_work(const VectorClock& clock, const Access& earlier) const;
};

}  // namespace warpstep::checks
