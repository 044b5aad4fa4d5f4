// Whether the host could see the device move without making a call. Only then may time move it.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "interpreter/device/device.hpp"

namespace warpstep::service {

/// Use it only while holding the device.
class HostView : public Observer {
 public:
  enum class Sight : std::uint8_t {
    none,
    /// A kernel is queued and the host shares memory, but was not seen to tell any kernel where.
    unlikely,
    possible,
  };

  [[nodiscard]] Sight sight() const;
  /// Whether unfinished work may touch memory that the host maps.
  [[nodiscard]] bool may_touch_shared() const {
    return queued_launches_ != 0 || !transfers_.empty();
  }
  /// The host has waited so long for an unlikely signal that kernels must know of its memory.
  void assume_kernels_reach_it() { kernels_reach_it_ = true; }

  void on_allocate(const Allocation& allocation, WarpContext* warp) override;
  void on_free(const Allocation& allocation, HostSite site, WarpContext* warp) override;
  void on_submit(WorkId id, const Work& work, WarpContext* warp) override;
  void on_work_end(WorkId id, const Work& work) override;
  void on_fault(const Fault& fault) override;

 private:
  [[nodiscard]] bool is_shared(Address address) const;
  void look_for_pointers(const std::byte* bytes, std::size_t size);

  /// The memory that the host maps: each range's first address, by its end.
  std::map<Address, Address> shared_;
  bool kernels_reach_it_ = false;
  std::uint64_t queued_launches_ = 0;
  /// Queued callbacks, and copies and fills into that memory.
  std::set<WorkId> signals_;
  /// Queued copies, fills and exchanges that read or write it.
  std::set<WorkId> transfers_;
};

}  // namespace warpstep::service
