// A stream-ordered allocator. It keeps no memory back, and only counts as a GPU's would.
#pragma once

#include <map>

#include "runtime_shim/client/memory.hpp"

namespace warpstep::client {

class Pool : public Object {
 public:
  static constexpr Status kBadHandle = Status::invalid_value;
  /// As cudaMemPoolAttr; those below are flags.
  enum Attribute : int { kThreshold = 4, kReserved, kMostReserved, kUsed, kMostUsed };

  ~Pool() override;

  [[nodiscard]] bool has_room_for(std::uint64_t size);
  void take(std::uint64_t size);
  void give_back(std::uint64_t size);
  void trim(std::uint64_t kept);
  [[nodiscard]] std::uint64_t get(int attribute);
  void set(int attribute, std::uint64_t value);
  /// Opens its memory to the devices that the pool is open to.
  void share(Allocation& allocation) const;

  int device = 0;
  MemoryKind kind = MemoryKind::device;
  bool is_default = false;
  int handle_types = 0;
  /// Not 0 once it is exported or imported.
  wire::ExportId shared_as = 0;
  bool is_imported = false;
  /// 0 for no limit.
  std::uint64_t most_bytes = 0;
  /// By device, for those but its own.
  std::map<int, int> access;

 private:
  /// A pool shrinks to its threshold whenever the program waits for the device.
  void catch_up();

  std::map<int, std::uint64_t> attributes_{{1, 1}, {2, 1}, {3, 1}};
  std::uint64_t waits_seen_ = 0;
};

}  // namespace warpstep::client
