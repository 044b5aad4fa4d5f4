#pragma once

#include <unordered_map>

#include "interpreter/execution/memory_access.hpp"
#include "interpreter/memory/global_memory.hpp"

namespace warpstep::gdb {

/// What global memory held before it was first written. It puts that back when it goes.
class Journal {
 public:
  Journal() = default;
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal() {
    for (const auto& [place, old] : old_bytes_) *place = old;
  }

  /// Call before the access.
  void save(const GlobalMemory& memory, const MemoryAccess& access) {
    if (access.mode.space != ptx::Space::global || access.mode.kind == AccessKind::load) return;
    for (const unsigned lane : EachLane{access.lanes}) {
      std::byte* bytes = memory.bytes_at(access.address(lane), access.mode.size);
      for (unsigned at = 0; bytes != nullptr && at < access.mode.size; ++at) {
        old_bytes_.try_emplace(bytes + at, bytes[at]);
      }
    }
  }

 private:
  std::unordered_map<std::byte*, std::byte> old_bytes_;
};

}  // namespace warpstep::gdb
