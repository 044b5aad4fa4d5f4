#include "interpreter/timeline/page_tables.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "interpreter/base/zero_pages.hpp"

namespace warpstep::timeline {

template <class Visit>
void PageTables::each_page(Range range, Visit visit) {
  each_view(range, [&](const View& view, Range part) {
    const Mapping& mapping = view.mapping;
    Pages& pages = pages_.at(mapping.pages);
    std::byte* const bytes = view.known != nullptr ? view.known : view.bytes;
    const std::uint64_t end = part.end - mapping.address;
    for (std::uint64_t at = (part.begin - mapping.address) / kChunkBytes * kChunkBytes; at < end;
         at += kChunkBytes) {
      visit(pages, (mapping.skip + at) / kChunkBytes,
            std::span(bytes + at, std::min<std::uint64_t>(kChunkBytes, mapping.size - at)));
    }
  });
}

void PageTables::add(const GlobalMemory& memory, Address address) {
  // An empty pool goes when the next one comes.
  if (views_.contains(pool_.address) && memory.mapping_at(pool_.address).pages != pool_.pages) {
    remove(std::exchange(pool_, {}).address);
  }
  const Mapping mapping = memory.mapping_at(address);
  add_view(mapping, memory.bytes_at(mapping.address, 1));
}

void PageTables::add_view(const Mapping& mapping, std::byte* bytes) {
  const auto [view, is_new] = views_.try_emplace(mapping.address, View{mapping, bytes});
  if (!is_new) return;
  if (mapping.is_pool && mapping.pages > pool_.pages) pool_ = mapping;
  Pages& pages = pages_[mapping.pages];
  while (pages.versions.size() * kChunkBytes < mapping.pages_size)
    pages.versions.emplace_back(nullptr);
  pages.views.push_back(mapping.address);
  if (pages.known) view->second.known = pages.known.get() + mapping.skip;
}

void PageTables::remove(Address address) {
  const View& view = std::prev(views_.upper_bound(address))->second;
  const Mapping mapping = view.mapping;
  each_page(view.range(), [&](Pages& pages, std::size_t index, auto /*bytes*/) {
    const auto& version = pages.versions[index];
    if (is_present_ && version && *version) (*version)->keep();
  });
  std::vector<Address>& views = pages_.at(mapping.pages).views;
  std::erase(views, mapping.address);
  if (views.empty()) pages_.erase(mapping.pages);
  views_.erase(mapping.address);
}

void PageTables::follow(const GlobalMemory& memory) {
  views_.clear();
  pool_ = {};
  for (auto& [number, pages] : pages_) pages.views.clear();
  for (const Mapping& mapping : memory.mappings())
    add_view(mapping, memory.bytes_at(mapping.address, 1));
  std::erase_if(pages_, [](const auto& entry) { return entry.second.views.empty(); });
}

void PageTables::open_to_others(Address address, bool has_content) {
  const Mapping& mapping = std::prev(views_.upper_bound(address))->second.mapping;
  Pages& pages = pages_.at(mapping.pages);
  if (pages.known) return;
  pages.known = zero_pages(mapping.pages_size);
  for (const Address first : pages.views) {
    View& view = views_.at(first);
    std::byte* const known = pages.known.get() + view.mapping.skip;
    if (has_content) {
      soil(view.range());
      each_page(view.range(), [&](Pages& /*pages*/, std::size_t /*index*/, auto bytes) {
        if (!is_zero(bytes)) std::ranges::copy(bytes, known + (bytes.data() - view.bytes));
      });
    }
    view.known = known;
  }
}

std::vector<Range> PageTables::aliases_of(Range range) const {
  std::vector<Range> all{range};
  each_view(range, [&](const View& view, Range part) {
    for (const Address first : pages_.at(view.mapping.pages).views) {
      const View& other = views_.at(first);
      const Address shift =
          (first - other.mapping.skip) - (view.mapping.address - view.mapping.skip);
      const Range same = Range{part.begin + shift, part.end + shift}.within(other.range());
      if (shift != 0 && !same.is_empty()) all.push_back(same);
    }
  });
  return all;
}

void PageTables::soil(Range range) {
  each_page(range, [&](Pages& pages, std::size_t index, auto /*bytes*/) {
    auto& version = pages.versions[index];
    if (is_present_ && version && *version) {
      (*version)->keep();
      bytes_copied_ += (*version)->size();
    }
    version.reset();
    pages.has_changed = true;
  });
}

Snapshot PageTables::snapshot() {
  for (const auto& [address, view] : views_) {
    if (!pages_.at(view.mapping.pages).has_changed) continue;
    each_page(view.range(), [&](Pages& pages, std::size_t index, auto bytes) {
      auto& version = pages.versions[index];
      if (version) return;
      version = std::make_shared<Chunk>(store_, bytes);
      if (!is_present_) (*version)->keep();
    });
  }
  bytes_copied_ = 0;
  Snapshot snapshot;
  for (auto& [number, pages] : pages_) {
    if (std::exchange(pages.has_changed, false)) {
      const auto table = std::make_shared<PageTable>();
      for (const auto& version : pages.versions) table->push_back(version.value_or(nullptr));
      pages.table = table;
    }
    if (pages.table) snapshot.emplace_hint(snapshot.end(), number, pages.table);
  }
  return snapshot;
}

Snapshot PageTables::snapshot(const Footprint& bytes) {
  std::map<std::uint64_t, std::shared_ptr<PageTable>> tables;
  for (const Range range : bytes.ranges()) {
    each_view(range, [&](const View& view, Range part) {
      std::shared_ptr<PageTable>& table = tables[view.mapping.pages];
      each_page(part, [&](Pages& pages, std::size_t index, auto page) {
        auto& version = pages.versions[index];
        if (!version) version.emplace(std::make_shared<Chunk>(store_, page))->keep();
        if (!table) table = std::make_shared<PageTable>(pages.versions.size());
        (*table)[index] = *version;
      });
    });
  }
  return {tables.begin(), tables.end()};
}

std::uint64_t PageTables::unsaved_bytes(const Footprint& bytes) {
  std::uint64_t sum = 0;
  const std::byte* last = nullptr;
  for (const Range range : bytes.ranges()) {
    each_page(range, [&](Pages& pages, std::size_t index, auto page) {
      if (!pages.versions[index] && std::exchange(last, page.data()) != page.data())
        sum += page.size();
    });
  }
  return sum;
}

void PageTables::load(const Snapshot& snapshot, Range range) {
  each_view(range, [&](const View& view, Range part) {
    const auto table = snapshot.find(view.mapping.pages);
    each_page(part, [&](Pages& pages, std::size_t index, std::span<std::byte> bytes) {
      const std::shared_ptr<Chunk> wanted =
          table != snapshot.end() ? table->second->at(index) : nullptr;
      if (pages.versions[index] == std::optional(wanted)) return;
      if (wanted && wanted->size() <= bytes.size()) wanted->read(bytes.data());
      if (!wanted && !is_zero(bytes)) std::ranges::fill(bytes, std::byte{});
      pages.versions[index] = wanted;
      pages.has_changed = true;
    });
  });
}

}  // namespace warpstep::timeline
