// Says where in memory something happened.
#pragma once

#include "interpreter/checks/reporting/reporter.hpp"
#include "interpreter/checks/shadow/allocations.hpp"
#include "interpreter/checks/shadow/shared_regions.hpp"

namespace warpstep::checks {

struct MemoryPlace {
  /// In an allocation that a pool has divided, the object is the buffer.
  MemoryPlace(const Object* in, Address at, std::uint64_t length = 0, const Launch* by = nullptr);

  const Object* object = nullptr;
  /// It may lie outside the object.
  Address address = 0;
  /// The size of the access, which may stand in for an element's where that is unknown.
  std::uint64_t size = 0;
  /// Lets an allocation be named after the argument that points to it.
  const Launch* launch = nullptr;

  /// "tile[63]", or "tile" where nothing tells its elements' size; empty if it has no name.
  [[nodiscard]] std::string variable() const;
  /// "tile[63] in shared memory", with the byte unless the index surely leads to it.
  [[nodiscard]] std::string text() const;
  /// Sets the finding's variable and address, and adds the site of the allocation.
  void annotate(Finding& finding, const Reporter& reporter) const;
};

/// A place in a grid's shared memory, for those who follow no regions.
class SharedLocation {
 public:
  SharedLocation(const Grid& grid, Address address, std::uint64_t size);

  [[nodiscard]] std::string text() const;
  void annotate(Finding& finding) const;

 private:
  std::optional<Object> object_;
  Address address_;
  std::uint64_t size_;
};

/// "a 400-byte device allocation", "the 128-byte shared variable tile".
[[nodiscard]] std::string describe(const Object& object);

[[nodiscard]] Site site_of(const Caller& caller, std::string role, const Reporter& reporter);

/// `use` touches memory that has been freed.
[[nodiscard]] Finding describe_freed_use(Site use, const MemoryPlace& where,
                                         const FreedObject& freed, const Reporter& reporter);

/// Addresses that are the same in every run. The host's own are not.
[[nodiscard]] bool is_repeatable(Address global);

}  // namespace warpstep::checks
