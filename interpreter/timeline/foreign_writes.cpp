#include "interpreter/timeline/foreign_writes.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace warpstep::timeline {
namespace {

using Cause = input::Write::Cause;
using View = PageTables::View;

constexpr std::uint64_t kPage = 4096;
/// Changes that lie closer than this are one write.
constexpr std::uint64_t kLeastGap = 64;

Range pages_of(Range range) { return {range.begin / kPage * kPage, round_up(range.end, kPage)}; }

bool differs(const View& view, Range range) {
  const std::uint64_t at = range.begin - view.mapping.address;
  return std::memcmp(view.bytes + at, view.known + at, range.size()) != 0;
}

}  // namespace

void ForeignWrites::take(const View& view, Range range, Cause cause) {
  const std::uint64_t at = range.begin - view.mapping.address;
  pages_.soil(range);
  std::memcpy(view.known + at, view.bytes + at, range.size());
  WorkId after = 0;
  for (auto user = std::prev(users_.upper_bound(range.begin));
       user != users_.end() && user->first < range.end; ++user) {
    after = std::max(after, user->second);
  }
  found_({range.begin, range.size(), cause, after}, {view.known + at, range.size()});
}

void ForeignWrites::compare(const View& view, Range range, Cause cause) {
  Range run;
  const auto end_run = [&] {
    while (!run.is_empty() && !differs(view, Range::of(run.begin, 1))) ++run.begin;
    while (!run.is_empty() && !differs(view, Range::of(run.end - 1, 1))) --run.end;
    // The others came with the first, and a replay must not wait between them.
    if (!run.is_empty()) take(view, run, std::exchange(cause, Cause::host));
    run = {};
  };
  for (Address at = range.begin; at < range.end;) {
    const Range page = Range{at, at / kPage * kPage + kPage}.within(range);
    const Range piece = run.is_empty() && at % kPage == 0 && !differs(view, page)
                            ? page
                            : Range::of(at, kLeastGap).within(page);
    if (piece.size() <= kLeastGap && differs(view, piece)) {
      run = {run.is_empty() ? at : run.begin, piece.end};
    } else {
      end_run();
    }
    at = piece.end;
  }
  end_run();
}

void ForeignWrites::look(Range range, WorkId work, bool is_signal) {
  pages_.each_view(range, [&](const View& view, Range part) {
    if (view.known == nullptr) return;
    const Range pages = pages_of(part);
    const Cause cause = is_signal ? Cause::signal : Cause::host;
    if (is_signal && signals_.erase(part.begin) != 0 && !differs(view, part))
      take(view, part, Cause::echo);
    if (differs(view, part)) compare(view, pages.within(view.range()), cause);

    const auto next = users_.upper_bound(pages.begin);
    const bool is_noted =
        std::prev(next)->second == work && (next == users_.end() || next->first >= pages.end);
    if (is_noted) return;
    const WorkId beyond = std::prev(users_.upper_bound(pages.end))->second;
    users_.erase(users_.lower_bound(pages.begin), users_.upper_bound(pages.end));
    if (pages.begin == 0 || std::prev(users_.upper_bound(pages.begin))->second != work) {
      users_[pages.begin] = work;
    }
    if (beyond != work) users_[pages.end] = beyond;
  });
}

void ForeignWrites::look_everywhere() {
  std::vector<unsigned char> is_there;
  pages_.each_view(kEverything, [&](const View& view, Range whole) {
    if (view.known == nullptr) return;
    // Reading a page that nobody has touched would give it memory.
    const Range pages = pages_of(whole);
    is_there.assign(pages.size() / kPage, 0);
    mincore(view.bytes - (whole.begin - pages.begin), pages.size(), is_there.data());
    for (auto first = is_there.begin(); first != is_there.end();) {
      const auto is_set = [](unsigned char flags) { return (flags & 1) != 0; };
      first = std::find_if(first, is_there.end(), is_set);
      const auto end = std::find_if_not(first, is_there.end(), is_set);
      const Range run = Range::of(pages.begin + (first - is_there.begin()) * kPage,
                                  static_cast<std::uint64_t>(end - first) * kPage);
      compare(view, run.within(whole), Cause::host);
      first = end;
    }
  });
}

void ForeignWrites::will_write(Range range, bool is_signal) {
  if (is_signal) signals_.insert(range.begin);
  written_.push_back(range);
}

void ForeignWrites::will_store(Range range, std::uint64_t value) {
  stored_.emplace_back(range, value);
}

void ForeignWrites::settle() {
  for (const Range range : written_) {
    pages_.each_view(range, [&](const View& view, Range part) {
      const std::uint64_t at = part.begin - view.mapping.address;
      if (view.known != nullptr) std::memcpy(view.known + at, view.bytes + at, part.size());
    });
  }
  written_.clear();
  for (const auto& [range, value] : stored_)
    learn(range.begin, std::as_bytes(std::span(&value, 1)).first(range.size()));
  stored_.clear();
}

void ForeignWrites::learn(Address address, std::span<const std::byte> bytes) {
  const Range range = Range::of(address, bytes.size());
  pages_.soil(range);
  pages_.each_view(range, [&](const View& view, Range part) {
    if (view.known == nullptr) return;
    std::memcpy(view.known + (part.begin - view.mapping.address), &bytes[part.begin - address],
                part.size());
  });
}

void ForeignWrites::correct(Address address, std::span<const std::byte> bytes) {
  bool is_news = false;
  pages_.each_view(Range::of(address, bytes.size()), [&](const View& view, Range part) {
    is_news =
        view.known != nullptr && part.size() == bytes.size() &&
        std::memcmp(view.known + (address - view.mapping.address), bytes.data(), bytes.size()) != 0;
  });
  if (!is_news) return;
  learn(address, bytes);
  found_({address, bytes.size(), Cause::signal, std::prev(users_.upper_bound(address))->second},
         bytes);
}

}  // namespace warpstep::timeline
