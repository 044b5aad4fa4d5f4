// Which version of each page a global memory holds.
//
// A snapshot is a list of versions, and shares with its neighbours all that did not change between
// them. So any snapshot can be dropped by itself. In the present, a version stays where it is until
// the page is next written, and memory that is only read is never copied.
#pragma once

#include <map>

#include "interpreter/memory/global_memory.hpp"
#include "interpreter/timeline/footprint.hpp"
#include "interpreter/timeline/store.hpp"

namespace warpstep::timeline {

using PageTable = std::vector<std::shared_ptr<Chunk>>;
/// By Mapping::pages. Where nothing has been written there is no table, or a null entry.
using Snapshot = std::map<std::uint64_t, std::shared_ptr<const PageTable>>;

class PageTables {
 public:
  struct View {
    Mapping mapping;
    std::byte* bytes = nullptr;
    /// For memory that others write too: its bytes as the timeline knows them. Else null.
    std::byte* known = nullptr;

    [[nodiscard]] Range range() const { return Range::of(mapping.address, mapping.size); }
  };

  PageTables(std::shared_ptr<Store> store, bool is_present)
      : store_(std::move(store)), is_present_(is_present) {}

  /// Call after an allocation. New pages are taken to be zero.
  void add(const GlobalMemory& memory, Address address);
  /// Call before the mapping goes.
  void remove(Address address);
  /// After GlobalMemory::imitate.
  void follow(const GlobalMemory& memory);
  /// Gives the pages under this address their `known` bytes: a copy of them, or else zeros.
  void open_to_others(Address address, bool has_content);

  /// Calls `visit(view, part)` for each part of the range that is mapped.
  template <class Visit>
  void each_view(Range range, Visit visit) const {
    auto view = views_.upper_bound(range.begin);
    if (view != views_.begin()) --view;
    for (; view != views_.end() && view->first < range.end; ++view) {
      const Range part = view->second.range().within(range);
      if (!part.is_empty()) visit(view->second, part);
    }
  }
  /// The range under each of its addresses, itself included.
  [[nodiscard]] std::vector<Range> aliases_of(Range range) const;

  /// In the present, call it before the bytes change.
  void soil(Range range);
  [[nodiscard]] Snapshot snapshot();
  /// In the past: one that has only the pages of these bytes, and what it would have to copy.
  [[nodiscard]] Snapshot snapshot(const Footprint& bytes);
  [[nodiscard]] std::uint64_t unsaved_bytes(const Footprint& bytes);
  /// What soil() has had to copy since the last snapshot.
  [[nodiscard]] std::uint64_t bytes_copied() const { return bytes_copied_; }
  /// Makes the pages of a range what they were in the snapshot.
  void load(const Snapshot& snapshot, Range range);

 private:
  struct Pages {
    /// Empty for a page that may have changed since the last snapshot or load.
    std::vector<std::optional<std::shared_ptr<Chunk>>> versions;
    /// All the versions, while none has changed.
    std::shared_ptr<const PageTable> table;
    bool has_changed = false;
    std::vector<Address> views;
    std::shared_ptr<std::byte> known;
  };

  void add_view(const Mapping& mapping, std::byte* bytes);
  /// Calls `visit(pages, index, bytes)`, with the bytes that a snapshot should have.
  template <class Visit>
  void each_page(Range range, Visit visit);

  std::shared_ptr<Store> store_;
  bool is_present_;
  /// The newest pool.
  Mapping pool_;
  std::uint64_t bytes_copied_ = 0;
  std::map<Address, View> views_;
  std::map<std::uint64_t, Pages> pages_;
};

inline constexpr Range kEverything{0, ~Address{0}};

}  // namespace warpstep::timeline
