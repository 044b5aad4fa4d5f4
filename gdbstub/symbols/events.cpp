#include "gdbstub/symbols/events.hpp"

#include <algorithm>
#include <set>
#include <tuple>

namespace warpstep::gdb {
namespace {

using Kind = LocationEvent::Kind;

/// The lines between which the source has the assignment that an event stands for.
struct Lines {
  std::uint32_t first = 0;
  std::uint32_t last = 0;
  /// It is a phi node, which may stand for a conditional expression or for no assignment at all.
  bool is_phi = false;
};

class EventFinder {
 public:
  explicit EventFinder(const Evidence& evidence) : evidence_(evidence), flow_(evidence.flow) {
    for (const Claim& claim : evidence.claims) {
      for (const std::uint32_t reg : claim.registers) {
        if (!flow_.phi_of(reg)) own_.insert(reg);
      }
    }
  }

  std::vector<LocationEvent> find() {
    for (const Claim& claim : evidence_.claims) read_claim(claim);
    if (evidence_.argument) events_.push_back({0, false, Kind::move, *evidence_.argument});
    if (const auto reg = evidence_.argument_register) {
      events_.push_back({flow_.writers(*reg).front(), true, Kind::move, {.index = *reg}});
    }
    add_overwrites();
    if (!evidence_.is_const || evidence_.source) add_doubts();
    std::ranges::stable_sort(events_, {}, [](const LocationEvent& event) {
      return std::tuple(event.statement, event.is_after, event.kind);
    });
    return std::move(events_);
  }

 private:
  /// 0 for a statement of another function, or of none.
  [[nodiscard]] std::uint32_t own_line(std::uint32_t statement) const {
    const auto& place = flow_.body.instructions[flow_.past_phis(statement)].location;
    if (!place || !evidence_.source) return 0;
    const ptx::Location& location = flow_.body.locations[*place];
    const bool is_own = location.file == evidence_.file &&
                        location.line >= evidence_.source->first_line &&
                        location.line <= evidence_.source->last_line;
    return is_own ? location.line : 0;
  }

  /// Inlined code counts as the line of its call, which comes before it.
  [[nodiscard]] std::uint32_t line_of(std::uint32_t statement) const {
    while (own_line(statement) == 0 && statement > evidence_.scope.begin) --statement;
    return own_line(statement);
  }

  [[nodiscard]] bool is_on_assignment(std::uint32_t statement) const {
    const std::uint32_t line = line_of(statement);
    return evidence_.source &&
           std::ranges::any_of(evidence_.source->assignments, [&](const Assignment& assignment) {
             return assignment.covers(line);
           });
  }

  void move_after(std::uint32_t statement, const Home& home) {
    if (!moves_.emplace(statement, home.kind, home.index, home.value).second) return;
    events_.push_back({statement, true, Kind::move, home});
    const bool is_passed =
        home.kind == Home::Kind::reg && home.index == evidence_.argument_register;
    if (!is_passed) written_at_.push_back({line_of(statement), line_of(statement)});
  }

  void add_at(std::uint32_t place, Kind kind, const Home& home = {}) {
    if (place == flow_.block_at(place).begin) {
      events_.push_back({place, false, kind, home});
    } else {
      events_.push_back({place - 1, true, kind, home});
    }
  }

  [[nodiscard]] bool is_shared(std::uint32_t reg) const { return evidence_.claimants[reg] > 1; }

  /// The carrier of the phi node whose result the register is.
  [[nodiscard]] std::optional<std::uint32_t> carrier_of(std::uint32_t reg) const {
    if (flow_.writers(reg).size() != 1) return std::nullopt;
    const auto source = flow_.copied_from(flow_.writers(reg).front());
    return source && flow_.phi_of(*source) ? source : std::nullopt;
  }

  /// The value is in the carrier from the start of the join, however late the list says so.
  void read_phi(std::uint32_t reg, std::uint32_t carrier) {
    const std::uint32_t copy = flow_.writers(reg).front();
    if (!moves_.emplace(copy, Home::Kind::reg, reg, 0).second) return;
    events_.push_back({flow_.block_at(copy).begin, false, Kind::move, {.index = carrier}});
    events_.push_back({copy, true, Kind::move, {.index = reg}});
    Lines lines{UINT32_MAX, 0, true};
    bool joins_assignments = false;
    for (const std::uint32_t input : flow_.writers(carrier)) {
      lines = {std::min(lines.first, line_of(input)), std::max(lines.last, line_of(input)), true};
      // nvcc loses track of a bool that is not read where it is made, but the phi still takes it.
      const auto value = flow_.copied_from(input);
      if (!value || flow_.writers(*value).size() != 1) continue;
      const std::uint32_t writer = flow_.writers(*value).front();
      joins_assignments |= own_.contains(*value) && line_of(writer) == line_of(input);
      if (evidence_.claimants[*value] != 0) continue;
      if (const auto inner = carrier_of(*value)) {
        if (takes_own_value(*inner) || (evidence_.is_bool && is_on_assignment(writer)))
          read_phi(*value, *inner);
      } else if (evidence_.is_bool && is_on_assignment(writer)) {
        move_after(writer, {.index = *value});
        joins_assignments = true;
      }
    }
    if (!joins_assignments) written_at_.push_back(lines);
  }

  [[nodiscard]] bool takes_own_value(std::uint32_t carrier) const {
    return std::ranges::any_of(flow_.writers(carrier), [&](std::uint32_t input) {
      const auto value = flow_.copied_from(input);
      return value && own_.contains(*value);
    });
  }

  /// True if the claim needs no more reading.
  bool read_register_claim(const Claim& claim) {
    const std::uint32_t reg = claim.home.index;
    // nvcc follows a value into any carrier that takes it, even that of another variable's phi.
    if (flow_.phi_of(reg) && takes_own_value(reg)) return true;
    if (flow_.writers(reg).size() != 1) return false;
    const std::uint32_t writer = flow_.writers(reg).front();
    if (is_shared(reg) && claim.is_sole && !evidence_.is_argument && !is_on_assignment(writer)) {
      read_alias(reg);
      return true;
    }
    if (is_shared(reg)) return false;
    // A list may name a register long after it was written, even after the variable's next value.
    const bool is_near = flow_.graph.block_of[claim.span.begin] == flow_.graph.block_of[writer];
    if (const auto carrier = carrier_of(reg)) {
      if (!claim.is_sole && !is_near && !takes_own_value(*carrier)) return false;
      read_phi(reg, *carrier);
      return true;
    }
    const bool is_assigned_there = evidence_.source ? is_on_assignment(writer) : is_near;
    if (is_assigned_there) move_after(writer, claim.home);
    return is_assigned_there;
  }

  /// It is a second name for another variable's register, from its declaration on.
  void read_alias(std::uint32_t reg) {
    if (!evidence_.source || evidence_.source->assignments.empty()) return;
    const std::uint32_t line = evidence_.source->assignments.front().line;
    for (std::uint32_t at = evidence_.scope.begin + 1; at < evidence_.scope.end; ++at) {
      const bool leaves_line = own_line(at - 1) == line && own_line(at) != line;
      if (leaves_line && at != flow_.block_at(at).begin && flow_.is_written(reg, at)) {
        move_after(at - 1, {.index = reg});
      }
    }
  }

  /// An entry also ends where the text next writes its register, which says nothing of a lane that
  /// has gone another way.
  [[nodiscard]] bool ends_in_loss(const Claim& claim) const {
    const std::uint32_t end = claim.span.end;
    const auto is_written_last = [&](std::uint32_t reg) {
      return std::ranges::binary_search(flow_.writers(reg), end - 1);
    };
    return end < flow_.body.instructions.size() &&
           std::ranges::none_of(claim.registers, is_written_last) &&
           std::ranges::none_of(evidence_.claims,
                                [&](const Claim& other) { return other.span.holds(end); });
  }

  void read_claim(const Claim& claim) {
    const std::uint32_t begin = claim.span.begin;
    if (ends_in_loss(claim)) add_at(claim.span.end, Kind::loss);
    if (claim.home.kind == Home::Kind::reg && read_register_claim(claim)) return;

    const auto is_complete = [&](std::uint32_t place) {
      return std::ranges::all_of(claim.registers,
                                 [&](std::uint32_t reg) { return flow_.is_written(reg, place); });
    };
    // Neighbouring entries with one register are merged, so each write inside one is an event too.
    bool starts_with_write = false;
    for (const std::uint32_t reg : claim.registers) {
      for (const std::uint32_t writer : flow_.writers(reg)) {
        // An entry that begins before its register is written ends there, but means that value.
        const bool is_awaited = writer + 1 == claim.span.end && flow_.writers(reg).size() == 1;
        if (!claim.span.holds(writer + 1) && !is_awaited) continue;
        starts_with_write |= writer + 1 == begin;
        if (claim.registers.size() == 1 || is_complete(writer + 1)) move_after(writer, claim.home);
      }
    }
    if (starts_with_write) return;
    if (!is_complete(begin)) {
      if (!claim.is_sole && begin != 0) add_at(begin, Kind::loss);
    } else if (begin != flow_.block_at(begin).begin && claim.home.kind == Home::Kind::reg) {
      move_after(begin - 1, claim.home);
    } else {
      add_at(begin, Kind::move, claim.home);
      note_assignment_without_code(claim);
    }
  }

  /// It lies somewhere between the statements around the claim's start.
  void note_assignment_without_code(const Claim& claim) {
    if (!evidence_.source) return;
    const std::uint32_t begin = claim.span.begin;
    if (!claim.is_sole) {
      written_at_.push_back({line_of(std::max(begin, 1U) - 1), line_of(begin)});
    } else if (const auto& all = evidence_.source->assignments;
               all.size() == 1 || (!all.empty() && all.front().is_declaration)) {
      written_at_.push_back({all.front().line, all.front().line});
    }
  }

  void add_overwrites() {
    for (const std::uint32_t reg : own_) {
      for (const std::uint32_t writer : flow_.writers(reg)) {
        events_.push_back({writer, true, Kind::overwrite, {.index = reg}});
      }
    }
    // A claim on a carrier holds only until something else is put there.
    for (const Claim& claim : evidence_.claims) {
      const std::uint32_t reg = claim.home.index;
      if (claim.home.kind != Home::Kind::reg || own_.contains(reg) || takes_own_value(reg))
        continue;
      for (const std::uint32_t writer : flow_.writers(reg)) {
        events_.push_back({writer, true, Kind::overwrite, claim.home});
      }
    }
  }

  /// Takes the event that stands for the assignment off the list.
  bool take_event_of(const Assignment& assignment) {
    const auto found = std::ranges::find_if(written_at_, [&](const Lines& lines) {
      if (lines.is_phi) {
        return assignment.has_choice && lines.first >= assignment.first_line &&
               lines.last <= assignment.last_line;
      }
      return lines.first <= assignment.last_line && lines.last >= assignment.first_line;
    });
    if (found == written_at_.end()) return false;
    written_at_.erase(found);
    return true;
  }

  /// nvcc loses track of a bool that is not read where it is made. If the assignment's code ends by
  /// turning a predicate into a byte, that is its value.
  bool recover_bool(const Assignment& assignment) {
    std::optional<std::uint32_t> last;
    for (std::uint32_t at = evidence_.scope.begin; at < evidence_.scope.end; ++at) {
      if (!assignment.covers(own_line(at)) || flow_.body.instructions[at].opcode() == "bra")
        continue;
      const auto copy = flow_.copied_to(at);
      if (!copy || !flow_.phi_of(*copy)) last = at;
    }
    if (!last || !assignment.comes_last) return false;
    const ptx::Instruction& select = flow_.body.instructions[*last];
    const auto is_literal = [&](std::size_t index, std::uint64_t value) {
      return select.operands[index].kind == ptx::Operand::Kind::integer &&
             select.operands[index].bits == value;
    };
    if (select.name != "selp.u16" || select.operands.size() != 4 || !is_literal(1, 1) ||
        !is_literal(2, 0))
      return false;
    const ptx::Operand& result = select.operands.front();
    if (result.kind != ptx::Operand::Kind::reg || evidence_.claimants[result.index] != 0)
      return false;
    move_after(*last, {.index = result.index});
    return true;
  }

  /// Doubts each step of control on which a lane may have passed the assignment.
  void doubt(const Assignment& assignment, const std::vector<std::uint32_t>& lines) {
    const StatementRange scope = evidence_.scope;
    const auto is_inside = [&](std::uint32_t line) { return assignment.covers(line); };
    const bool has_code = assignment.comes_last && std::ranges::any_of(lines, is_inside);
    const auto may_pass = [&](std::uint32_t before, std::uint32_t at) {
      const std::uint32_t from = scope.holds(before) ? lines[before - scope.begin] : 0;
      const std::uint32_t to = lines[at - scope.begin];
      if (has_code) return is_inside(from) && (!is_inside(to) || before >= at);
      // Going back, it may have passed one at the end of a loop.
      return is_inside(from) ||
             (from <= assignment.line && (to > assignment.line || to < from || before >= at));
    };
    for (std::uint32_t at = scope.begin; at < scope.end; ++at) {
      const ptx::BasicBlock& block = flow_.block_at(at);
      const auto may_pass_from = [&](std::uint32_t before) {
        return may_pass(flow_.graph.blocks[before].end - 1, at);
      };
      if (at == block.begin ? std::ranges::any_of(block.predecessors, may_pass_from)
                            : may_pass(at - 1, at)) {
        events_.push_back({at, false, Kind::doubt});
        if (at == block.begin && (starts_join(assignment, at) ||
                                  std::ranges::all_of(block.predecessors, may_pass_from))) {
          doubt_phis(at);
        }
      }
    }
  }

  /// Phi nodes bear the line of the block's first instruction, even if that was dropped later.
  [[nodiscard]] bool starts_join(const Assignment& assignment, std::uint32_t join) const {
    const auto& place = flow_.body.instructions[join].location;
    const std::uint32_t line = place ? flow_.body.locations[*place].line : 0;
    return line != 0 && line <= assignment.last_line && assignment.line < own_line(join);
  }

  /// Phi nodes give the value from before an assignment that follows the join. Only a later read of
  /// their result rules that assignment out.
  void doubt_phis(std::uint32_t join) {
    const std::uint32_t end = flow_.past_phis(join);
    const auto is_phi_move = [&](const LocationEvent& event) {
      return event.kind == Kind::move && event.statement >= join && event.statement < end;
    };
    const auto is_read_later = [&](const LocationEvent& event) {
      return is_phi_move(event) && event.is_after && event.home.kind == Home::Kind::reg &&
             !is_shared(event.home.index) && flow_.is_live(event.home.index, end);
    };
    if (std::ranges::any_of(events_, is_read_later)) return;
    for (LocationEvent& event : events_) {
      if (is_phi_move(event)) event.kind = Kind::loss;
    }
  }

  void add_doubts() {
    const StatementRange scope = evidence_.scope;
    if (!evidence_.source) {
      for (std::uint32_t at = scope.begin; at < scope.end; ++at)
        events_.push_back({at, false, Kind::doubt});
      return;
    }
    std::vector<Assignment> missing = evidence_.source->assignments;
    std::erase_if(missing, [&](const Assignment& each) { return take_event_of(each); });
    std::erase_if(missing,
                  [&](const Assignment& each) { return evidence_.is_bool && recover_bool(each); });
    std::vector<std::uint32_t> lines;
    for (std::uint32_t at = scope.begin; at < scope.end && !missing.empty(); ++at) {
      lines.push_back(own_line(at) != 0 || lines.empty() ? own_line(at) : lines.back());
    }
    if (evidence_.is_const) return;
    for (const Assignment& assignment : missing) doubt(assignment, lines);
  }

  const Evidence& evidence_;
  const RegisterFlow& flow_;
  /// The registers of its claims, but for carriers.
  std::set<std::uint32_t> own_;
  std::vector<LocationEvent> events_;
  std::set<std::tuple<std::uint32_t, Home::Kind, std::uint32_t, std::uint64_t>> moves_;
  /// One for each event that stands for an assignment.
  std::vector<Lines> written_at_;
};

}  // namespace

std::vector<LocationEvent> find_events(const Evidence& evidence) {
  return EventFinder(evidence).find();
}

}  // namespace warpstep::gdb
