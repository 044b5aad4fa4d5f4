#include "interpreter/checks/history/overflow.hpp"

#include <utility>

#include "interpreter/base/random.hpp"

namespace warpstep::checks {
namespace {

constexpr std::uint8_t kSeveralWidths = 255;
constexpr unsigned kLineShift = std::countr_zero(kCellsInLine);

void weaken(SpillList& list, Access access) {
  if (access.strength == Strength::is_volatile) access.strength = Strength::system;
  if (access.strength == Strength::cluster) access.strength = Strength::block;
  Access& weakest = list.weakest;
  if (list.spills.empty()) weakest = access;
  weakest.strength = std::min(weakest.strength, access.strength);
  if (access.kind != AccessKind::atomic) weakest.kind = access.kind;
  if (access.width != 0 && access.width != weakest.width)
    weakest.width = weakest.width == 0 ? access.width : kSeveralWidths;
  if (!access.in_block_of(weakest)) weakest.block = Access::kSomeBlock;
  list.has_several_works |= access.work != weakest.work;
}

/// Of the spills with one key, a later one stands for the earlier ones in its columns.
struct Ranked {
  std::array<std::uint32_t, 7> key{};
  std::uint64_t age = 0;
  Spill spill;

  [[nodiscard]] std::uint64_t hash() const {
    std::uint64_t sum = 0;
    for (const std::uint32_t word : key) sum = std::rotl(sum, 19) + word;
    return mix_bits(sum);
  }
};

/// Nothing for an access that can race no more.
std::optional<Ranked> rank(const Spill& spill, const AccessTable& table,
                           const Retirement& is_retired) {
  if (id_of(spill.cell) < table.first_id()) return std::nullopt;
  const Access access = table.at(spill.cell);
  const WorkInfo* work = is_retired.works() ? is_retired.works()->find(access.work) : nullptr;
  if (is_retired.works() != nullptr && work == nullptr) return std::nullopt;
  const auto pack = [](auto... bytes) {
    std::uint32_t word = 0;
    ((word = word << 8 | static_cast<std::uint8_t>(bytes)), ...);
    return word;
  };
  const std::uint32_t manner = pack(access.kind, access.strength, access.actor, access.width);
  const std::uint64_t age = ~(std::uint64_t{access.work} << 32 | access.time);
  if (is_retired(access)) {
    const std::uint64_t stream = work->stream;
    return Ranked{
        {manner, 0, static_cast<std::uint32_t>(stream), static_cast<std::uint32_t>(stream >> 32)},
        age,
        spill};
  }
  // Copies may complete in any order.
  const bool is_in_order =
      access.actor == Actor::thread || access.via == Via::product || access.via == Via::tensor_map;
  return Ranked{{manner, access.work, access.block, is_in_order ? 0 : access.time, spill.lanes,
                 pack(access.warp, access.via, spill.origin, spill.spread), access.is_uncertain},
                age,
                spill};
}

void compact(SpillList& list, const AccessTable& table, const Retirement& is_retired) {
  std::vector<Ranked> all;
  all.reserve(list.spills.size());
  for (const Spill& spill : list.spills) {
    if (const std::optional<Ranked> ranked = rank(spill, table, is_retired)) all.push_back(*ranked);
  }
  // A later cell is a later turn of a loop, which has seen more.
  const auto is_later = [](const Ranked* a, const Ranked* b) {
    return std::tie(a->age, b->spill.cell) < std::tie(b->age, a->spill.cell);
  };
  std::vector<const Ranked*> latest_first;
  latest_first.reserve(all.size());
  for (auto ranked = all.rbegin(); ranked != all.rend(); ++ranked) latest_first.push_back(&*ranked);
  if (!std::ranges::is_sorted(latest_first, is_later))
    std::ranges::stable_sort(latest_first, is_later);

  struct Covered {
    const Ranked* by = nullptr;
    std::uint32_t columns = 0;
  };
  std::vector<Covered> by_key(std::bit_ceil(2 * all.size()));
  std::vector<Spill> kept;
  for (const Ranked* ranked : latest_first) {
    std::size_t place = ranked->hash() & (by_key.size() - 1);
    while (by_key[place].by != nullptr && by_key[place].by->key != ranked->key)
      place = (place + 1) & (by_key.size() - 1);
    Covered& covered = by_key[place];
    const std::uint32_t left = ranked->spill.columns & ~covered.columns;
    covered = {ranked, covered.columns | left};
    if (left != 0) kept.emplace_back(ranked->spill).columns = left;
  }
  std::ranges::reverse(kept);
  if (!std::ranges::is_sorted(kept, {}, &Spill::cell))
    std::ranges::stable_sort(kept, {}, &Spill::cell);
  list.spills = std::move(kept);
  list.cleared = {};
  list.outside_column.clear();
}

/// The columns of one of the 2^steps lines that a line becomes.
std::uint32_t refined(std::uint32_t columns, unsigned steps, unsigned part) {
  std::uint32_t finer = 0;
  for (unsigned column = 0; column < kCellsInLine; ++column)
    finer |= (columns >> ((part * kCellsInLine + column) >> steps) & 1) << column;
  return finer;
}

Spill refined(Spill spill, unsigned steps, unsigned part) {
  spill.columns = refined(spill.columns, steps, part);
  if (spill.spread == Run::kOneLane) return spill;
  spill.spread += steps;
  spill.origin = static_cast<std::int8_t>(spill.origin + (part * kCellsInLine >> spill.spread));
  return spill;
}

}  // namespace

std::span<const Spill> SpillList::tail_with(std::uint32_t columns) const {
  if (spills.size() <= kShort) return spills;
  outside_column.resize(kCellsInLine);
  // The last one may yet gain columns.
  std::size_t first = spills.size() - 1;
  for (const unsigned column : EachLane{columns}) {
    std::size_t& count = outside_column[column];
    while (count < first && (spills[count].columns >> column & 1) == 0) ++count;
    first = std::min(first, count);
  }
  return std::span(spills).subspan(first);
}

void Overflow::add(const Run& run, const Access& access) {
  const unsigned first = lane_of(run.first);
  const unsigned last = lane_of(run.cell_at(run.end() - 1));
  Spill spill{without_lane(run.first), run.columns(), first_lanes(last + 1) & ~first_lanes(first)};
  if (first != last) {
    spill.origin = static_cast<std::int8_t>(first - (run.index % kCellsInLine >> run.spread));
    spill.spread = static_cast<std::uint8_t>(run.spread);
  }
  add(run.index >> kLineShift, spill, access);
}

void Overflow::add(std::uint64_t index, Cell cell, LaneMask lanes, const Access& access) {
  add(index >> kLineShift, {cell, Run{index, 1}.columns(), lanes}, access);
}

void Overflow::add(std::uint64_t line, const Spill& spill, const Access& access) {
  newest_ = std::max(newest_, spill.cell + kWarpSize - 1);
  SpillList& list = lists_[line];
  if (list.spills.size() > list.cleared.count) {
    Spill& last = list.spills.back();
    if (last.cell == spill.cell && last.spread == Run::kOneLane && spill.spread == Run::kOneLane &&
        (last.columns == spill.columns || last.lanes == spill.lanes)) {
      last.columns |= spill.columns;
      last.lanes |= spill.lanes;
      return;
    }
  }
  size_ += list.spills.empty() ? kSizeOfList + 1 : 1;
  weaken(list, access);
  list.spills.push_back(spill);
}

void Overflow::erase(const Run& run) {
  const std::uint64_t line = run.index >> kLineShift;
  const std::uint32_t others = ~run.columns();
  for (auto& [key, summary] : summaries_) {
    const auto found = summary.columns.find(line);
    if (found != summary.columns.end() && (found->second &= others) == 0)
      summary.columns.erase(found);
  }
  const auto found = lists_.find(line);
  if (found == lists_.end()) return;
  SpillList& list = found->second;
  const Spill* const first_open = list.spills.data() + list.cleared.count;
  const std::size_t untouched = list.spills.size() - list.tail_with(run.columns()).size();
  // What follows may move, and the last that stays may gain columns.
  for (std::size_t& count : list.outside_column)
    count = std::min(count, untouched - std::min<std::size_t>(untouched, 1));
  Spill* end = list.spills.data() + untouched;
  for (Spill& spill : std::span(list.spills).subspan(untouched)) {
    spill.columns &= others;
    if (spill.columns != 0) {
      *end++ = spill;
      continue;
    }
    --size_;
    if (&spill < first_open) --list.cleared.count;
  }
  list.spills.resize(end - list.spills.data());
  if (!list.spills.empty()) return;
  lists_.erase(found);
  size_ -= kSizeOfList;
}

void Overflow::count() {
  std::erase_if(lists_, [](const auto& entry) { return entry.second.spills.empty(); });
  size_ = 0;
  for (const auto& [line, list] : lists_) size_ += kSizeOfList + list.spills.size();
}

void Overflow::make_room(const AccessTable& table, const Retirement& is_retired, std::size_t most) {
  // Where compacting was not enough once, it would only cost time again.
  if (summaries_.empty()) {
    for (auto& [line, list] : lists_) compact(list, table, is_retired);
    count();
  }
  if (size_ >= most) fold(table, is_retired);
  room_ = summaries_.empty() ? std::max(kLeastRoom, 2 * size_) : most;
}

void Overflow::fold(const AccessTable& table, const Retirement& is_retired) {
  struct Destination {
    Summary* summary = nullptr;
    std::size_t place = 0;
  };
  std::unordered_map<Cell, Destination> destinations;
  for (const auto& [line, list] : std::exchange(lists_, {})) {
    for (const Spill& spill : list.spills) {
      if (id_of(spill.cell) < table.first_id()) continue;
      Destination& to = destinations[spill.cell];
      if (to.summary == nullptr) {
        const Access access = table.at(spill.cell);
        const bool is_exact = is_retired(access);
        to.summary = &summaries_[{access.work, access.site, is_exact}];
        to.summary->is_exact = is_exact;
        SpillList& threads = to.summary->threads;
        to.place = threads.spills.size();
        weaken(threads, access);
        threads.spills.push_back({spill.cell, ~std::uint32_t{0}});
      }
      to.summary->threads.spills[to.place].lanes |= spill.lanes;
      to.summary->columns[line] |= spill.columns;
    }
  }
  size_ = 0;
  for (auto& [key, summary] : summaries_) compact(summary.threads, table, is_retired);
  std::erase_if(summaries_, [](const auto& entry) {
    return entry.second.threads.spills.empty() || entry.second.columns.empty();
  });
}

void Overflow::refine(unsigned steps) {
  for (auto& [line, list] : std::exchange(lists_, {})) {
    for (unsigned part = 0; part < 1U << steps; ++part) {
      SpillList& finer = lists_[line << steps | part];
      finer = {.weakest = list.weakest, .has_several_works = list.has_several_works};
      for (const Spill& spill : list.spills) {
        const Spill piece = refined(spill, steps, part);
        if (piece.columns != 0) finer.spills.push_back(piece);
      }
    }
  }
  count();
  for (auto& [key, summary] : summaries_) {
    for (const auto& [line, columns] : std::exchange(summary.columns, {})) {
      for (unsigned part = 0; part < 1U << steps; ++part) {
        if (const std::uint32_t finer = refined(columns, steps, part))
          summary.columns[line << steps | part] = finer;
      }
    }
  }
}

void Overflow::mark_held(Renumbering& renumbering) const {
  const auto hold = [&](const SpillList& list) {
    for (const Spill& spill : list.spills) renumbering.hold(spill.cell);
  };
  for (const auto& [line, list] : lists_) hold(list);
  for (const auto& [key, summary] : summaries_) hold(summary.threads);
}

void Overflow::renumber(const Renumbering& renumbering) {
  newest_ = 0;
  const auto renumber_list = [&](SpillList& list) {
    for (Spill& spill : list.spills) {
      spill.cell = renumbering(spill.cell);
      newest_ = std::max(newest_, spill.cell + kWarpSize - 1);
    }
  };
  for (auto& [line, list] : lists_) renumber_list(list);
  for (auto& [key, summary] : summaries_) renumber_list(summary.threads);
}

}  // namespace warpstep::checks
