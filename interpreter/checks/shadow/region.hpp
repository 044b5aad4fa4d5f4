// An allocation or a shared variable, with what the checkers keep about its bytes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "interpreter/checks/history/access_history.hpp"
#include "interpreter/checks/history/pending_accesses.hpp"
#include "interpreter/checks/shadow/defined_bytes.hpp"
#include "interpreter/memory/global_memory.hpp"

namespace warpstep::checks {

/// Where an allocation was made or freed.
struct Caller {
  /// A HostSite, unless `block` is set; then a CodeSite's id.
  std::uint32_t site = 0;
  std::optional<Dim3> block;
  std::optional<Dim3> thread;
};

/// An allocation or a variable: the bounds of an access, and the name that a finding gives it.
struct Object {
  /// global, shared or local.
  ptx::Space space = ptx::Space::global;
  Address address = 0;
  std::uint64_t size = 0;
  MemoryKind kind = MemoryKind::device;
  /// The source's name; empty if it has none.
  std::string name;
  /// 0 where unknown.
  std::uint64_t element_size = 0;
  /// Empty for a scalar; a single 0 where nothing is known.
  std::vector<std::uint64_t> dimensions = {0};
  Caller allocated;
  /// A variable's alignment, which for an array of numbers is usually the size of an element.
  std::uint64_t alignment = 0;
  /// It is a heap or a buffer that a pool has described.
  bool is_pooled = false;
  /// For an allocation: the pooled buffer at an address, which a finding names instead; or null.
  std::function<const Object*(Address)> buffer_at;

  [[nodiscard]] bool holds(Address at, std::uint64_t length) const {
    return at - address <= size && length <= size - (at - address);
  }
  [[nodiscard]] std::uint64_t distance_to(Address at) const {
    return at < address ? address - at : at - std::min(at, address + size);
  }
  [[nodiscard]] bool is_in_host() const {
    return kind == MemoryKind::pinned || kind == MemoryKind::registered;
  }
  /// The program can touch it too.
  [[nodiscard]] bool is_host_visible() const { return is_in_host() || kind == MemoryKind::managed; }
};

struct FreedObject {
  Object object;
  Caller freed;
};

/// Offsets in a region; empty at first.
struct Span {
  std::uint64_t begin = ~std::uint64_t{0};
  std::uint64_t end = 0;

  void cover(std::uint64_t offset, std::uint64_t length) {
    begin = std::min(begin, offset);
    end = std::max(end, offset + length);
  }
};

/// The plain reads, or writes, that some work has made of memory which the host can touch.
struct HostSpan : Span {
  WorkId work = 0;
  bool written = false;
};

/// Work that has touched a region and that not all other work comes after.
struct Visitor {
  WorkId work = 0;
  /// Its first access to the region; and the first by any earlier visitor that happens before it,
  /// which it has replaced in the list.
  AccessId first = 0;
  AccessId first_inherited = 0;
  /// The inherited ones too.
  std::vector<HostSpan> host_spans;
};

/// Lanes of one warp have written the same shared bytes. Libraries send unwanted values to a spare
/// element like that, so it is a finding only once those bytes are read.
struct Collision {
  Access later;
  Conflict conflict;
  std::uint64_t size = 0;
  bool same_value = false;
};

struct Region;

/// Knows of writes that this device's checkers do not hear: the host's, or another process's.
class OtherWriter {
 public:
  OtherWriter() = default;
  OtherWriter(const OtherWriter&) = delete;
  OtherWriter& operator=(const OtherWriter&) = delete;
  virtual ~OtherWriter() = default;

  /// Defines the bytes that it may have written, in this range at least.
  virtual void define_written(Region& region, std::uint64_t offset, std::uint64_t length) = 0;
};

struct Region {
  /// Call before undefined bytes are taken for unwritten ones.
  void catch_up(std::uint64_t offset, std::uint64_t length) {
    if (other_writer != nullptr && !defined.all(offset, length)) {
      other_writer->define_written(*this, offset, length);
    }
  }

  const Object* object = nullptr;
  std::byte* bytes = nullptr;
  DefinedBytes defined;
  /// If not, the host or another mapping may write too, so defined bytes stay defined.
  bool sees_all_writes = true;
  OtherWriter* other_writer = nullptr;
  /// Null in global memory until the race checker first visits it.
  std::unique_ptr<AccessHistory> history;

  /// Set only while the last visitor comes after all others.
  std::unique_ptr<PendingAccesses> pending;
  /// Global memory: the work that the history is set for, which is the last of `visitors`.
  WorkId visitor = 0;
  /// For a stream-ordered allocation, its place in the stream.
  WorkId allocated_by = 0;
  /// Of many, some may be needless, and the first has the least `first_inherited`.
  std::vector<Visitor> visitors;
  /// At so many, all are looked at again.
  std::size_t visitor_room = 0;
  /// Shared memory: ThreadOrder::shared_epoch at the last access.
  std::uint64_t epoch = 0;
  /// By offset.
  std::map<std::uint64_t, Collision> collisions;
  /// Global memory, by offset: what to report if an undefined byte there is ever read.
  std::map<std::uint64_t, std::function<void()>> withheld;

  void release_withheld(std::uint64_t offset, std::uint64_t length) {
    for (auto each = withheld.lower_bound(offset);
         each != withheld.end() && each->first < offset + length; each = withheld.erase(each)) {
      if (defined.undefined(each->first, 1) == 0) continue;
      each->second();
      defined.define(each->first, 1);
    }
  }
};

/// The lanes of an access that lie in one region.
struct Touch {
  /// Null for local memory, where offsets are addresses.
  Region* region = nullptr;
  AccessPattern pattern;
  bool is_host_visible = false;
};

}  // namespace warpstep::checks
