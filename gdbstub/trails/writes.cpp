#include "gdbstub/trails/writes.hpp"

#include <algorithm>
#include <utility>

#include "gdbstub/target/past_text.hpp"
#include "gdbstub/trails/assignments.hpp"
#include "gdbstub/values/step.hpp"
#include "interpreter/execution/async_event.hpp"
#include "interpreter/execution/inspection.hpp"
#include "interpreter/timeline/transfers.hpp"
#include "ptx/bytes.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::gdb {
namespace {

using ptx::Space;
using timeline::Range;

/// Hears one survey.
class Finder : public timeline::Traveller {
 public:
  Finder(Target& target, const Location& location) : target_(target), location_(location) {}

  /// Call after the survey.
  virtual void settle() = 0;
  [[nodiscard]] Interest interest() const override { return {.sync = true}; }
  void on_block_begin(const Grid& grid, Block& block) override {
    if (location_.space == Space::global || !is_owner(grid, block)) return;
    has_seen_birth = true;
    on_restore(true);
  }
  void on_block_end(const Grid& /*grid*/, Block& /*block*/) override { settle(); }
  void before_assignment() override { settle(); }

  /// Oldest first.
  std::vector<Write> writes;
  /// The block that has the location has begun.
  bool has_seen_birth = false;

 protected:
  [[nodiscard]] bool is_owner(const Grid& grid, const Block& block) const {
    return grid.id == location_.owner.grid &&
           grid.launch().grid.place_of(block.index) == location_.owner.block;
  }

  Target& target_;
  const Location& location_;
};

/// A variable moves from register to register, so its writes are the changes of its value.
class VariableFinder final : public Finder {
 public:
  using Finder::Finder;

  void on_restore(bool /*has_jumped*/) override {
    const auto view = find_warp(target_.device, location_.owner);
    if (view) trace_bit().set(*view->warp);
    value_ = target_.memory.read(location_.shown, std::nullopt);
  }
  void before_instruction(WarpContext& warp, const Instruction& in) override {
    const unsigned lane = location_.owner.lane();
    if (!in.starts_statement || !has_lane(warp.active, lane) ||
        !location_.owner.in_warp_of(WarpView::of(warp).id(0))) {
      return;
    }
    look(Viewer::of(WarpView::of(warp), lane, PrivateAddress::of(location_.shown.address).number,
                    &in));
    last_ = {.position = target_.device.position() + 1,
             .lane = location_.owner,
             .lane_count = 1,
             .stack = call_stack(*warp.warp, lane, &in)};
  }
  void settle() override { look(std::nullopt); }
  void after_assignment() override {
    std::string value = target_.memory.read(location_.shown, std::nullopt);
    if (!value.empty()) value_ = std::move(value);
  }

 private:
  void look(const std::optional<Viewer>& viewer) {
    std::string value = target_.memory.read(location_.shown, viewer);
    if (value.empty() || value == value_) return;
    value_ = last_.bytes = std::move(value);
    last_.range = Range::of(location_.range.begin, value_.size());
    if (last_.position != 0) writes.push_back(last_);
  }

  std::string value_;
  Write last_;
};

class MemoryFinder final : public Finder {
 public:
  MemoryFinder(Target& target, const Location& location, const std::vector<Range>& aliases)
      : Finder(target, location), aliases_(aliases) {}

  [[nodiscard]] Interest interest() const override { return {.sync = true, .memory = true}; }
  void on_restore(bool /*has_jumped*/) override {}
  void on_free(const Allocation& /*freed*/, HostSite /*site*/, WarpContext* /*warp*/) override {
    settle();
  }
  void on_work_begin(WorkId /*id*/, const Work& /*work*/) override { settle(); }

  void on_work_end(WorkId /*id*/, const Work& work) override {
    settle();
    if (location_.space != Space::global) return;
    Write write{Write::Kind::transfer};
    for (const Range alias : aliases_) {
      for (const Range part : timeline::parts_touched(work, AccessKind::store, alias))
        cover(write, part);
    }
    if (write.range.is_empty()) return;
    write.work = std::make_shared<const Work>(work);
    begin(std::move(write));
    settle();
  }

  void on_write(Range range) override {
    settle();
    Write write{Write::Kind::host};
    if (location_.space == Space::global) cover(write, range);
    if (write.range.is_empty()) return;
    // Only the bytes that changed are known, which may be part of a number.
    constexpr std::uint64_t kWidest = sizeof(double);
    const Range numbers{write.range.begin / kWidest * kWidest, round_up(write.range.end, kWidest)};
    write.range = numbers.within(location_.range);
    begin(std::move(write));
    old_bytes_ = bytes_now();
  }

  void on_async(WarpContext& warp, const AsyncEvent& event) override {
    const std::pair key(event.issuer.block, event.operation);
    if (event.kind == AsyncEvent::Kind::issue) {
      issues_[key] = {target_.device.position(),
                      call_stack(*warp.warp, lowest_lane(warp.active), warp.current)};
    }
    if (event.kind == AsyncEvent::Kind::forget) issues_.erase(key);
    if (event.kind != AsyncEvent::Kind::land_begin) return;
    const auto issue = issues_.find(key);
    landing_ = issue != issues_.end() ? issue->second : Issue{0, {event.instruction}};
    issuer_ = event.issuer;
    reads_ = {};
  }

  void on_access(WarpContext& warp, MemoryAccess& access) override {
    const bool is_copy = access.mode.is_copy();
    if (is_copy && access.mode.kind == AccessKind::load) note_copy_read(warp, access);
    if (access.mode.kind == AccessKind::load || access.mode.space != location_.space) return;
    const Block& owner = target_.device.blocks()[access.block];
    if (location_.space == Space::shared && !is_owner(*warp.grid, owner)) return;
    if (access.lanes == 0 || std::ranges::none_of(aliases_, [&](Range alias) {
          return alias.overlaps(timeline::hull_of(access));
        })) {
      return;
    }
    const WarpView view = is_copy ? find_warp(target_.device, issuer_).value_or(WarpView::of(warp))
                                  : WarpView::of(warp);
    Write write{is_copy ? Write::Kind::async_copy : Write::Kind::statement};
    for (const unsigned lane : EachLane{access.lanes}) {
      if (location_.space == Space::local && view.id(lane) != location_.owner) continue;
      const Range own = cover(write, Range::of(access.address(lane), access.mode.size));
      if (own.is_empty()) continue;
      write.lane = view.id(lane);
      write.lane_range = own;
      ++write.lane_count;
    }
    if (write.lane_count == 0) return;
    settle();
    const unsigned lane = write.lane.lane();
    write.stack = is_copy ? landing_.stack : call_stack(*warp.warp, lane, warp.current);
    write.issued = landing_.position;
    if (is_copy && access.mode.kind == AccessKind::store) write.source = copied_from(write, access);
    begin(std::move(write));
  }

  void settle() override {
    if (!std::exchange(is_open_, false)) return;
    Write& write = writes.back();
    write.bytes = bytes_now();
    // The host's changes are found in runs, which hold bytes that it has left alone.
    if (write.kind == Write::Kind::host && write.bytes == old_bytes_) writes.pop_back();
  }

 private:
  struct Issue {
    std::uint64_t position = 0;
    std::vector<const Instruction*> stack;
  };

  /// Returns the part of the location that is added.
  Range cover(Write& write, Range written) const {
    for (const Range alias : aliases_) {
      const Range part = alias.within(written);
      if (part.is_empty()) continue;
      write.shift = alias.begin - location_.range.begin;
      const Range own{part.begin - write.shift, part.end - write.shift};
      write.range = write.range.is_empty() ? own
                                           : Range{std::min(own.begin, write.range.begin),
                                                   std::max(own.end, write.range.end)};
      return own;
    }
    return {};
  }

  void begin(Write write) {
    write.position = target_.device.position();
    writes.push_back(std::move(write));
    is_open_ = true;
  }

  [[nodiscard]] std::string bytes_now() const {
    constexpr std::uint64_t kMostBytes = 64;
    const Write& write = writes.back();
    const std::uint64_t size = std::min(write.range.size(), kMostBytes);
    const std::byte* bytes = nullptr;
    if (location_.space == Space::global) {
      bytes = target_.device.memory().bytes_at(write.range.begin + write.shift, size);
    } else if (const auto view = find_warp(target_.device, location_.owner)) {
      const std::size_t stride = view->warp->local_stride;
      const std::span space =
          location_.space == Space::shared
              ? std::span(view->block->shared)
              : std::span(view->warp->local).subspan(location_.owner.lane() * stride, stride);
      if (write.range.begin + size <= space.size()) bytes = &space[write.range.begin];
    }
    return bytes != nullptr ? std::string(ptx::as_text({bytes, size})) : "";
  }

  /// A lane's read comes just before its write.
  void note_copy_read(const WarpContext& warp, const MemoryAccess& access) {
    const Block& owner = target_.device.blocks()[access.block];
    for (const unsigned lane : EachLane{access.lanes}) {
      reads_[lane] = {access.mode.space,
                      Range::of(access.address(lane), access.mode.size),
                      {warp.grid->id, warp.launch().grid.place_of(owner.index)}};
    }
  }
  [[nodiscard]] std::optional<Location> copied_from(const Write& write,
                                                    const MemoryAccess& access) const {
    Location source = reads_[write.lane.lane()];
    const Range own = write.lane_range;
    const std::uint64_t skip = own.begin + write.shift - access.address(write.lane.lane());
    source.range = Range::of(source.range.begin + skip, own.size()).within(source.range);
    return source.range.is_empty() ? std::nullopt : std::optional(source);
  }

  const std::vector<Range>& aliases_;
  /// The last write has yet to get its bytes.
  bool is_open_ = false;
  std::string old_bytes_;
  /// By their block's slot and their number.
  std::map<std::pair<std::uint32_t, std::uint64_t>, Issue> issues_;
  Issue landing_;
  WarpRef issuer_;
  Lanes<Location> reads_;
};

std::string birth_text(const Target& target, const input::Allocate& made) {
  const Allocation& allocation = made.allocation;
  if (!allocation.name.empty()) {
    return "It starts with the initial value of " + ptx::demangle(allocation.name) + ".";
  }
  if (made.is_own) return "It was allocated by a kernel, and nothing wrote it before.";
  return "It was allocated at " + host_line(target.host_frames, allocation.site) +
         ", and nothing wrote it before.";
}

}  // namespace

WriteSearch::WriteSearch(Target& target, const Location& location, std::uint64_t before)
    : target_(target),
      log_(target.timeline.log()),
      location_(location),
      aliases_{location.range},
      before_(before) {
  if (location.space != Space::global) return;
  is_allocated_ = target.device.memory().find(location.range.begin) != nullptr;
  aliases_ = target.timeline.aliases_of(location.range);
  footprint_ = {aliases_, aliases_.size()};
}

std::uint64_t WriteSearch::last_chance() const {
  if (location_.space != Space::global) return before_;
  std::uint64_t chance = 0;
  log_.index.walk_back({0, before_}, [&](const timeline::Piece& piece) {
    if (!footprint_.overlaps(piece.shape->writes)) return timeline::Walk::past;
    if (!piece.shape->parts.empty()) return timeline::Walk::into;
    chance = std::min(before_, piece.end());
    return timeline::Walk::stop;
  });
  return chance;
}

const timeline::Entry* WriteSearch::birth_since(std::uint64_t position) const {
  if (location_.space != Space::global) return nullptr;
  auto entry = std::ranges::upper_bound(
      log_.entries, before_, {}, [](const timeline::Entry& each) { return each.at.position; });
  while (entry != log_.entries.begin() && (--entry)->at.position >= position) {
    if (allocates(*entry, aliases_)) return &*entry;
  }
  return nullptr;
}

std::vector<Write> WriteSearch::next() {
  const std::uint64_t start = target_.timeline.start();
  const std::uint64_t end = before_ > start ? last_chance() : 0;
  if (const timeline::Entry* birth = birth_since(end); birth != nullptr || end <= start) {
    ending_ = birth != nullptr    ? birth_text(target_, std::get<input::Allocate>(birth->input))
              : log_.is_cut_short ? reach_text(target_.timeline)
              : is_allocated_     ? "It held its first value when the run began."
                                  : "No allocation holds it.";
    return assignments_to(log_, location_, aliases_, start, before_);
  }
  std::unique_ptr<Finder> finder;
  if (location_.is_register()) {
    finder = std::make_unique<VariableFinder>(target_, location_);
  } else {
    finder = std::make_unique<MemoryFinder>(target_, location_, aliases_);
  }
  const std::optional<std::uint64_t> begin = target_.timeline.survey(end, footprint_, *finder);
  if (!begin) {
    ending_ = kAstray;
    return {};
  }
  finder->settle();
  std::vector<Write> writes = std::move(finder->writes);
  if (const timeline::Entry* birth = birth_since(*begin)) {
    ending_ = birth_text(target_, std::get<input::Allocate>(birth->input));
    std::erase_if(writes, [&](const Write& write) { return write.position <= birth->at.position; });
  }
  const auto launch = log_.launches.find(location_.owner.grid);
  if (location_.space != Space::global &&
      (finder->has_seen_birth ||
       (launch != log_.launches.end() && launch->second.begin >= *begin))) {
    ending_ = "Nothing wrote it before, since its block began.";
  }
  std::vector<Write> all =
      assignments_to(log_, location_, aliases_, *begin + (is_over() ? 0 : 1), before_);
  all.insert(all.end(), writes.rbegin(), writes.rend());
  std::ranges::stable_sort(all, std::greater{}, &Write::position);
  before_ = *begin;
  return all;
}

}  // namespace warpstep::gdb
