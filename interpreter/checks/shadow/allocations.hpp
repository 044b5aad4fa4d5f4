// The regions of global memory, and the objects that have been freed.
#pragma once

#include <deque>

#include "interpreter/checks/shadow/region.hpp"
#include "interpreter/code/linked_module.hpp"

namespace warpstep::checks {

struct FreedObject {
  Object object;
  Caller freed;
};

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
  [[nodiscard]] const FreedObject* freed_at(Address address) const;
  /// The live or freed allocation that a stray address was most likely meant for.
  [[nodiscard]] const Object* nearest_global(Address address) const;
  /// Changes whenever a Region or an Object goes away.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

  [[nodiscard]] MemoryBudget& budget() { return budget_; }

  struct Global {
    Object object;
    Region region;
    /// Leaving it allocated is no leak.
    bool is_excused = false;
  };
  [[nodiscard]] std::map<Address, Global>& globals() { return globals_; }

 private:
  MemoryBudget budget_;
  std::unique_ptr<OtherWriter> host_pages_;
  std::map<Address, Global> globals_;
  std::map<Address, FreedObject> freed_;
  std::deque<Address> freed_order_;
  std::uint64_t generation_ = 1;
};

}  // namespace warpstep::checks
