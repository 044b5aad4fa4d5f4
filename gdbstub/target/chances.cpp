#include "gdbstub/target/chances.hpp"

#include <algorithm>

namespace warpstep::gdb {

using timeline::Range;

Chances::Chances(Target& target, bool goes_forwards) {
  const timeline::Log& log = target.timeline.log();
  std::vector<Range> parts;
  std::map<const Program*, bool> has_breakpoint;
  for (const auto& [id, launch] : log.launches) {
    if (!launch.program) continue;
    const auto [known, is_new] = has_breakpoint.try_emplace(launch.program.get());
    if (is_new) known->second = std::ranges::any_of(launch.program->code, &Instruction::watched);
    if (known->second || target.observer.may_stop_in(id, goes_forwards) ||
        (goes_forwards && launch.has_faulted)) {
      parts.push_back({launch.begin, launch.end.value_or(target.timeline.end())});
    }
  }
  for (const Watchpoint& point : target.points.watchpoints()) {
    if (point.space != ptx::Space::global) continue;
    const Range range = Range::of(point.range.address, point.range.size);
    log.index.walk_back({0, UINT64_MAX}, [&](const timeline::Piece& piece) {
      const timeline::Shape& shape = *piece.shape;
      const bool may_stop = (point.kind != PointKind::read && shape.writes.overlaps(range)) ||
                            (point.kind != PointKind::write && shape.reads.overlaps(range));
      if (may_stop && shape.parts.empty()) parts.push_back(piece.positions());
      return may_stop ? timeline::Walk::into : timeline::Walk::past;
    });
  }
  parts_ = {std::move(parts), SIZE_MAX};
}

std::optional<std::uint64_t> Chances::last_until(std::uint64_t position) const {
  const auto later = std::ranges::lower_bound(parts_.ranges(), position, {}, &Range::begin);
  if (later == parts_.ranges().begin()) return std::nullopt;
  return std::min(position, std::prev(later)->end);
}

std::optional<std::uint64_t> Chances::first_from(std::uint64_t position) const {
  const auto part = std::ranges::lower_bound(parts_.ranges(), position, {}, &Range::end);
  if (part == parts_.ranges().end()) return std::nullopt;
  return std::max(position, part->begin);
}

}  // namespace warpstep::gdb
