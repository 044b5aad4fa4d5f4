// The regions of global memory, and the objects that have been freed.
#pragma once

#include <deque>

#include "interpreter/checks/shadow/pools.hpp"
#include "interpreter/code/linked_module.hpp"

namespace warpstep {
class Device;
}

namespace warpstep::checks {

class Allocations {
 public:
  /// Without it, pinned and managed memory starts written.
  void use_host_pages(std::unique_ptr<OtherWriter> pages) { host_pages_ = std::move(pages); }
  Region& add(const Allocation& allocation, const Caller& caller);
  /// Tells the module's scalars from its arrays. None of them can leak, not even a managed one.
  void describe_variables(const LinkedModule& module);
  void remove(Address address, const Caller& caller);

  /// The live allocation that holds the address.
  [[nodiscard]] Region* global_at(Address address);
  /// Within one allocation, unless others may write it unseen.
  void undefine(Address address, std::uint64_t size);
  /// Given a work, these two know of the pools' buffers as that work does.
  [[nodiscard]] const FreedObject* freed_at(Address address, WorkId work = 0) const;
  /// The live or freed object that a stray address was most likely meant for.
  [[nodiscard]] const Object* nearest_global(Address address, WorkId work = 0) const;
  /// Changes whenever a Region or an Object goes away.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

  [[nodiscard]] const Pools& pools() const { return pools_; }
  void on_submit(WorkId id, WorkId parent) { pools_.on_submit(id, parent); }
  void on_work_begin(const Device& device, WorkId id);
  /// Returns the buffer if this frees it a second time; else null.
  const FreedObject* change_pool(const Device& device, const PoolChange& change,
                                 const std::string& name);
  /// Before work touches a range: makes the bytes of its fresh buffers unwritten.
  void renew(Address address, std::uint64_t size, WorkId work);

  [[nodiscard]] MemoryBudget& budget() { return budget_; }
  /// For accesses that are pending.
  [[nodiscard]] MemoryBudget& log_budget() { return log_budget_; }

  struct Global {
    Object object;
    Region region;
    /// Leaving it allocated is no leak.
    bool is_excused = false;
  };
  [[nodiscard]] std::map<Address, Global>& globals() { return globals_; }

 private:
  void catch_up(const Device& device);

  Pools pools_;
  bool has_pools_ = false;
  /// The work that began last, by whose view a finding names a buffer.
  WorkId running_ = 0;
  MemoryBudget budget_;
  MemoryBudget log_budget_{std::uint64_t{64} << 20};
  std::unique_ptr<OtherWriter> host_pages_;
  std::map<Address, Global> globals_;
  std::map<Address, FreedObject> freed_;
  std::deque<Address> freed_order_;
  std::uint64_t generation_ = 1;
};

}  // namespace warpstep::checks
