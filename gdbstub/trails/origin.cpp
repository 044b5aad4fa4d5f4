#include "gdbstub/trails/origin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "gdbstub/target/past_text.hpp"
#include "gdbstub/trails/assignments.hpp"
#include "gdbstub/trails/warp_trace.hpp"
#include "gdbstub/trails/writes.hpp"

namespace warpstep::gdb {
namespace {

using ptx::Space;
using timeline::Range;

constexpr std::string_view kAssigned = "It was assigned in gdb.";

/// Where a copy on the device read the byte that it wrote at `address`.
Address source_in(const Copy& copy, Address address) {
  std::uint64_t rest = address - copy.to.address;
  const std::uint64_t slice = copy.extent.depth > 1 ? rest / copy.to.slice_pitch : 0;
  rest -= slice * copy.to.slice_pitch;
  const std::uint64_t row = copy.extent.height > 1 ? rest / copy.to.row_pitch : 0;
  rest -= row * copy.to.row_pitch;
  return copy.from.address + slice * copy.from.slice_pitch + row * copy.from.row_pitch + rest;
}

bool changes(const Step& step, const Spot& spot) { return step.before(spot) != step.after(spot); }

/// The part of the location that the step wrote, if any. Only its first `pieces` pieces count.
std::optional<Spot> written_spot(const Step& step, const Location& at, std::size_t pieces) {
  if (at.is_register()) {
    const unsigned lane = at.owner.lane();
    if (!has_lane(step.lanes, lane) || std::ranges::count(step.in->info->results(), at.reg) == 0) {
      return std::nullopt;
    }
    const Range part = at.range.within({0, size_of(at.reg)});
    if (part.is_empty()) return std::nullopt;
    return Spot{at.reg, 0, lane, static_cast<unsigned>(part.begin),
                static_cast<unsigned>(part.size())};
  }
  const std::span<const Register> data = stored_registers(step);
  std::optional<Spot> found;
  for (std::size_t index = 0; index < pieces; ++index) {
    const Piece& piece = step.pieces[index];
    const Range part = at.range.within(Range::of(piece.address, piece.before.size()));
    if (piece.kind == AccessKind::load || piece.space != at.space || part.is_empty() ||
        (at.space == Space::local && piece.lane != at.owner.lane()) ||
        (at.space == Space::shared && piece.block != at.owner.block)) {
      continue;
    }
    const Spot spot{{},
                    index,
                    piece.lane,
                    static_cast<unsigned>(part.begin - piece.address),
                    static_cast<unsigned>(part.size())};
    // Of lanes that write to one place, it is one whose value has stayed.
    const bool has_lost =
        piece.kind == AccessKind::atomic
            ? !changes(step, spot)
            : data.size() == 1 && step.before({data.front(), 0, spot.lane, spot.offset,
                                               spot.size}) != step.after(spot);
    if (!found || !has_lost) found = spot;
  }
  return found;
}

class Tracker {
 public:
  Tracker(Target& target, const Location& location, bool is_odd)
      : target_(target),
        at_(location),
        before_(target.device.position()),
        is_odd_(is_odd),
        is_outer_frame_(location.is_in_outer_frame) {}

  Trail follow(const Interrupted& interrupted) && {
    constexpr unsigned kHopsBetweenLooks = 64;
    for (unsigned hops = 1; !is_over_; ++hops) {
      if (hops % kHopsBetweenLooks == 0 && interrupted()) {
        end("The search was interrupted.");
      } else if (at_.space == Space::param) {
        end_at_argument(at_.owner.grid);
      } else if (at_.space == Space::global || at_.space == Space::shared) {
        follow_memory();
      } else {
        follow_warp(at_.owner);
      }
    }
    return std::move(trail_);
  }

 private:
  /// So many lines are shown from each end of a long trail.
  static constexpr std::size_t kLinesShown = 8;

  void pass(std::string line) {
    if (!lines_.empty() && lines_.back() == line) return;
    lines_.push_back(std::move(line));
    if (lines_.size() <= 2 * kLinesShown) return;
    lines_.erase(lines_.begin() + kLinesShown);
    ++lines_left_out_;
  }

  void end(std::string_view conclusion) {
    for (std::size_t index = 0; index < lines_.size(); ++index) {
      if (index == kLinesShown && lines_left_out_ != 0) {
        trail_.text += fmt::format("  ... {} more\n", lines_left_out_);
      }
      trail_.text += "  " + lines_[index] + "\n";
    }
    trail_.text += conclusion;
    is_over_ = true;
  }

  void end_at_argument(WorkId grid) {
    const Work& work = *target_.timeline.log().launches.at(grid).work;
    end(fmt::format(
        "It is an argument of {}, from {}.", launch_text(work),
        work.parent != 0 ? "another kernel" : host_line(target_.host_frames, work.site)));
  }

  [[nodiscard]] std::string doer(const LaneId& lane,
                                 std::span<const Instruction* const> stack) const {
    const Work& work = *target_.timeline.log().launches.at(lane.grid).work;
    return fmt::format("at {} by {} of {}", source_line(stack),
                       lane_name(std::get<Launch>(work.action), lane), launch_text(work));
  }

  void end_at_statement(std::string_view what, const LaneId& lane, const Step& statement) {
    trail_.lane = lane;
    trail_.moment = statement.position - 1;
    end(fmt::format("{} {}:\n{}", what, doer(lane, statement.stack()),
                    describe(statement, lane.lane())));
  }

  void narrow_to(Range part) {
    const std::uint64_t first = part.begin - at_.range.begin;
    if (part.size() < at_.range.size()) {
      pass(fmt::format("written in parts; the trail follows the last, {} of its {}",
                       part.size() == 1
                           ? fmt::format("byte {}", first)
                           : fmt::format("bytes {} to {}", first, first + part.size() - 1),
                       at_.range.size()));
    }
    at_.range = part;
  }

  void follow_memory() {
    trace_.reset();
    WriteSearch search(target_, at_, before_);
    std::vector<Write> writes;
    while (writes.empty() && !search.is_over()) writes = search.next();
    if (writes.empty()) return end(search.ending());
    const Write& write = writes.front();
    narrow_to(write.lane_count != 0 ? write.lane_range : write.range);
    at_.range = Range::of(at_.range.begin + write.shift, at_.range.size());
    before_ = write.position;
    switch (write.kind) {
      case Write::Kind::statement:
        return follow_warp(write.lane);
      case Write::Kind::async_copy:
        return follow_async_copy(write);
      case Write::Kind::transfer:
        return follow_transfer(*write.work);
      case Write::Kind::host:
        return end("The host, or another process, wrote it there directly.");
      case Write::Kind::assignment:
        return end(kAssigned);
    }
  }

  void follow_async_copy(const Write& write) {
    if (write.source) {
      pass("copied " + doer(write.lane, write.stack));
      at_ = *write.source;
      --before_;
      return;
    }
    if (write.issued != 0) trail_.lane = write.lane;
    trail_.moment = write.issued - 1;
    end("It was written by an asynchronous operation " + doer(write.lane, write.stack) + ".");
  }

  void follow_transfer(const Work& work) {
    const auto* copy = std::get_if<Copy>(&work.action);
    const std::string text = transfer_text(target_.host_frames, work);
    if (copy == nullptr || copy->from.host != nullptr) return end("It comes from " + text + ".");
    pass("moved by " + text);
    at_.range = Range::of(source_in(*copy, at_.range.begin), at_.range.size());
    --before_;
  }

  /// The last step that wrote the location. A call that returns puts its caller's registers back.
  std::pair<const Step*, Spot> last_writer() {
    std::pair<const Instruction*, unsigned> skipped_call;
    while (const Step* step = trace_->previous()) {
      const bool is_own = has_lane(step->lanes, at_.owner.lane());
      if (skipped_call.first != nullptr) {
        if (is_own && skipped_call == std::pair(step->in, step->depth)) skipped_call = {};
        continue;
      }
      if (at_.is_register() && is_own && is_outer_frame_ && step->depth > at_.depth) {
        continue;
      }
      is_outer_frame_ = is_outer_frame_ && !is_own;
      const bool returns = step->in->info->effects.control == Control::ret && step->depth != 0;
      if (at_.is_register() && is_own && returns &&
          std::ranges::count(step->callers.front()->detail<CallSite>().saved, at_.reg) != 0) {
        skipped_call = {step->callers.front(), step->depth - 1};
      } else if (const std::optional<Spot> spot = written_spot(*step, at_, step->pieces.size())) {
        return {step, *spot};
      }
    }
    return {};
  }

  /// Without a step, since the launch began.
  [[nodiscard]] bool was_assigned_after(const Step* step) const {
    const timeline::Log& log = target_.timeline.log();
    const std::uint64_t first =
        step != nullptr ? step->position : log.launches.at(at_.owner.grid).begin;
    return !assignments_to(log, at_, {&at_.range, 1}, first, before_).empty();
  }

  void follow_warp(LaneId warp) {
    if (!trace_) trace_.emplace(target_, warp, before_);
    const auto [step, spot] = last_writer();
    const bool is_private = at_.is_register() || at_.space == Space::local;
    if (is_private && was_assigned_after(step)) return end(kAssigned);
    if (step == nullptr) {
      if (trace_->has_gone_astray()) return end(kAstray);
      if (!trace_->has_reached_start()) return end(reach_text(target_.timeline));
      return end("This thread has never written it.");
    }
    const Step statement = trace_->statement();
    for (std::optional<Spot> next = spot; next; next = std::exchange(earlier_turn_, std::nullopt)) {
      follow_step(warp.with_lane(next->lane), *step, statement, *next);
    }
  }

  void follow_step(const LaneId& lane, const Step& step, const Step& statement, const Spot& spot) {
    if (!spot.reg) {
      const Piece& piece = step.pieces[spot.piece];
      const bool is_kept = piece.kind == AccessKind::atomic && !changes(step, spot);
      narrow_to(Range::of(piece.address + spot.offset, spot.size));
      if (at_.space != Space::local && (is_kept || !statement.computes_floats))
        pass((is_kept ? "left as it was " : "stored ") + doer(lane, step.stack()));
      if (is_kept) return go_to(spot, lane, step, statement);
    }
    const bool is_old_value = spot.reg && statement.in->info->effects.writes_memory();
    if (statement.computes_floats && !is_old_value) return follow_arithmetic(lane, statement, spot);
    const std::optional<Spot> source =
        (is_odd_ ? source_of_odd : source_of)(trace_->surroundings(), step, spot);
    if (!source) return end_at_statement("It was computed", lane, statement);
    if (source->reg && source->lane != spot.lane) {
      pass(fmt::format("taken from lane {} {}", source->lane, doer(lane, step.stack())));
    }
    go_to(*source, lane, step, statement);
  }

  void follow_arithmetic(const LaneId& lane, const Step& statement, const Spot& spot) {
    const std::vector<Float> results = odd_results(statement);
    const auto result =
        std::ranges::find_if(results, [&](const Float& each) { return each.spot->overlaps(spot); });
    if (result == results.end()) return end_at_statement("It was computed", lane, statement);
    is_odd_ = true;
    const char* made = std::isnan(result->value) ? "The NaN was made" : "The infinity was made";
    const std::vector<Float> inputs = odd_inputs(statement, *result);
    if (inputs.empty()) return end_at_statement(made, lane, statement);
    const Float culprit = culprit_among(trace_->surroundings(), statement, inputs, *result);
    if (!culprit.spot) return end_at_statement(made, lane, statement);
    pass((spot.reg ? "passed on " : "stored ") + doer(lane, statement.stack()));
    trace_->skip_statement();
    go_to(*culprit.spot, lane, statement, statement);
  }

  /// Constants, arguments and special registers are rows that no instruction writes.
  [[nodiscard]] bool is_ever_written(Register reg) {
    const Program& program = *trace_->surroundings().grid.program;
    const auto [slots, is_new] = written_slots_.try_emplace(&program);
    for (const Instruction& in :
         is_new ? std::span(program.code) : std::span<const Instruction>{}) {
      for (const Register result : in.info->results()) slots->second.insert(result.slot);
    }
    return slots->second.contains(reg.slot);
  }

  void go_to(const Spot& source, const LaneId& lane, const Step& step, const Step& statement) {
    before_ = step.position - 1;
    at_ = {.owner = lane.with_lane(source.lane), .depth = step.depth};
    if (!source.reg) {
      const Piece& piece = step.pieces[source.piece];
      at_.space = piece.space;
      at_.range = Range::of(piece.address + source.offset, source.size);
      if (piece.space == Space::shared) at_.owner.block = piece.block;
      if (piece.kind != AccessKind::atomic) return;
      const std::optional<Spot> turn = written_spot(step, at_, source.piece);
      if (turn && changes(step, *turn)) earlier_turn_ = turn;
      return;
    }
    at_.space = Space::generic;
    at_.reg = *source.reg;
    at_.range = Range::of(source.offset, source.size);
    if (is_ever_written(at_.reg)) return;
    const Origin& origin = step.in->info->origin;
    const bool is_argument =
        origin.statement != nullptr && origin.statement->name.starts_with("ld.param");
    if (!is_argument) return end_at_statement("It was set", lane, statement);
    at_.space = Space::param;
  }

  Target& target_;
  Location at_;
  /// The write that is sought came at or before this position.
  std::uint64_t before_;
  bool is_odd_;
  /// The first location may be a register of a call further out, which recursion has put aside.
  bool is_outer_frame_;
  std::optional<WarpTrace> trace_;
  /// Another lane of the same atomic has written the location.
  std::optional<Spot> earlier_turn_;
  std::map<const Program*, std::set<Slot>> written_slots_;

  std::vector<std::string> lines_;
  std::size_t lines_left_out_ = 0;
  Trail trail_;
  bool is_over_ = false;
};

}  // namespace

Trail find_origin(Target& target, const Location& location, bool is_odd,
                  const Interrupted& interrupted) {
  return Tracker(target, location, is_odd).follow(interrupted);
}

}  // namespace warpstep::gdb
