#include "gdbstub/symbols/register_flow.hpp"

#include <algorithm>
#include <array>

namespace warpstep::gdb {
namespace {

using Kind = ptx::Operand::Kind;
using Indices = RegisterFlow::Indices;

/// An entry of the cache takes a bit for each block.
constexpr std::size_t kMostReachedSets = 256;

/// PTX puts results first. These few start with a register that they only read.
bool has_results(const ptx::Instruction& statement) {
  constexpr std::array<std::string_view, 3> kReadOnly{"brx", "nanosleep", "stackrestore"};
  if (statement.operands.empty() || statement.operands.front().kind == Kind::address) return false;
  const std::string_view opcode = statement.opcode();
  if (opcode == "call") return statement.operands.front().kind == Kind::list;
  if (opcode == "bar" || opcode == "barrier") {
    return statement.name.find(".red") != std::string_view::npos;
  }
  return std::ranges::find(kReadOnly, opcode) == kReadOnly.end();
}

void note(const ptx::Operand& operand, std::uint32_t statement, std::vector<Indices>& lists) {
  if (operand.kind == Kind::reg) lists[operand.index].push_back(statement);
  for (const ptx::Operand& element : operand.elements) note(element, statement, lists);
}

bool has_any_in(const Indices& statements, StatementRange span) {
  const auto first = std::ranges::lower_bound(statements, span.begin);
  return first != statements.end() && *first < span.end;
}

}  // namespace

RegisterFlow::RegisterFlow(const ptx::Module& module, std::uint32_t function)
    : body(module.body(function)),
      graph(ptx::control_flow(module, function)),
      writers_(body.registers.size()),
      readers_(body.registers.size()),
      is_argument_(body.registers.size()) {
  for (std::uint32_t reg = 0; reg < body.registers.size(); ++reg) {
    by_name_.emplace(body.registers[reg].name, reg);
  }
  for (const ptx::Variable& parameter : module.functions[function].parameters) {
    if (parameter.reg) is_argument_[*parameter.reg] = true;
  }
  for (std::uint32_t index = 0; index < body.instructions.size(); ++index) {
    const ptx::Instruction& statement = body.instructions[index];
    if (statement.guard) note(*statement.guard, index, readers_);
    for (const ptx::Operand& operand : statement.operands) {
      const bool is_result = &operand == statement.operands.data() && has_results(statement);
      if (is_result) note(operand, index, writers_);
      // A warpgroup's product adds to its result.
      if (!is_result || statement.opcode() == "wgmma") note(operand, index, readers_);
    }
  }
  for (std::uint32_t reg = 0; reg < body.registers.size(); ++reg)
    is_carrier_.push_back(is_carrier(reg));
}

std::optional<std::uint32_t> RegisterFlow::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

Indices RegisterFlow::sure_writers(std::uint32_t reg) const {
  Indices sure = writers_[reg];
  std::erase_if(sure, [&](std::uint32_t at) { return body.instructions[at].guard.has_value(); });
  return sure;
}

const std::vector<bool>& RegisterFlow::reached_without(const Indices& statements) const {
  Indices avoided;
  for (const std::uint32_t statement : statements) avoided.push_back(graph.block_of[statement]);
  if (const auto found = reached_.find(avoided); found != reached_.end()) return found->second;
  std::vector<bool> reached(graph.blocks.size());
  for (Indices pending{0}; !pending.empty();) {
    const std::uint32_t block = pending.back();
    pending.pop_back();
    if (reached[block]) continue;
    reached[block] = true;
    if (std::ranges::binary_search(avoided, block)) continue;
    const Indices& next = graph.blocks[block].successors;
    pending.insert(pending.end(), next.begin(), next.end());
  }
  if (reached_.size() == kMostReachedSets) reached_.clear();
  return reached_[std::move(avoided)] = std::move(reached);
}

bool RegisterFlow::is_written(std::uint32_t reg, std::uint32_t statement) const {
  const Indices sure = sure_writers(reg);
  return is_argument_[reg] || has_any_in(sure, {block_at(statement).begin, statement}) ||
         !reached_without(sure)[graph.block_of[statement]];
}

std::vector<StatementRange> RegisterFlow::written_spans(std::uint32_t reg) const {
  if (is_argument_[reg]) return {{0, graph.blocks.back().end}};
  const Indices sure = sure_writers(reg);
  const std::vector<bool>& unwritten = reached_without(sure);
  std::vector<StatementRange> spans;
  auto writer = sure.begin();
  for (std::size_t index = 0; index < graph.blocks.size(); ++index) {
    const ptx::BasicBlock& block = graph.blocks[index];
    while (writer != sure.end() && *writer < block.begin) ++writer;
    const std::uint32_t after_write = writer == sure.end() ? block.end : *writer + 1;
    const std::uint32_t begin = unwritten[index] ? after_write : block.begin;
    if (begin >= block.end) continue;
    if (spans.empty() || spans.back().end != begin) spans.push_back({begin});
    spans.back().end = block.end;
  }
  return spans;
}

bool RegisterFlow::may_be_written(std::uint32_t reg, std::uint32_t statement) const {
  const ptx::BasicBlock& start = block_at(statement);
  if (is_argument_[reg] || has_any_in(writers_[reg], {start.begin, statement})) return true;
  std::vector<bool> seen(graph.blocks.size());
  for (Indices pending = start.predecessors; !pending.empty();) {
    const std::uint32_t index = pending.back();
    pending.pop_back();
    if (seen[index]) continue;
    seen[index] = true;
    const ptx::BasicBlock& block = graph.blocks[index];
    if (has_any_in(writers_[reg], {block.begin, block.end})) return true;
    pending.insert(pending.end(), block.predecessors.begin(), block.predecessors.end());
  }
  return false;
}

std::vector<bool> RegisterFlow::liveness(std::uint32_t reg) const {
  const Indices sure = sure_writers(reg);
  std::vector<bool> live(body.instructions.size());
  for (Indices pending = readers_[reg]; !pending.empty();) {
    const std::uint32_t at = pending.back();
    pending.pop_back();
    if (live[at]) continue;
    live[at] = true;
    const auto go_back_to = [&](std::uint32_t before) {
      if (!std::ranges::binary_search(sure, before)) pending.push_back(before);
    };
    const ptx::BasicBlock& block = block_at(at);
    if (at != block.begin) {
      go_back_to(at - 1);
      continue;
    }
    for (const std::uint32_t before : block.predecessors) go_back_to(graph.blocks[before].end - 1);
  }
  return live;
}

bool RegisterFlow::is_live(std::uint32_t reg, std::uint32_t statement) const {
  return liveness(reg)[statement];
}

bool RegisterFlow::is_move(std::uint32_t statement) const {
  const ptx::Instruction& move = body.instructions[statement];
  return move.opcode() == "mov" && !move.guard && move.operands.size() == 2 &&
         move.operands[0].kind == Kind::reg && move.operands[1].elements.empty();
}

std::optional<std::uint32_t> RegisterFlow::copied_from(std::uint32_t statement) const {
  if (!is_move(statement)) return std::nullopt;
  const ptx::Operand& source = body.instructions[statement].operands[1];
  return source.kind == Kind::reg ? std::optional(source.index) : std::nullopt;
}

std::optional<std::uint32_t> RegisterFlow::copied_to(std::uint32_t statement) const {
  if (!copied_from(statement)) return std::nullopt;
  return body.instructions[statement].operands[0].index;
}

bool RegisterFlow::is_carrier(std::uint32_t reg) const {
  const Indices& written = writers_[reg];
  if (readers_[reg].size() != 1 || written.empty()) return false;
  const std::uint32_t copy = readers_[reg].front();
  const StatementRange before{block_at(copy).begin, copy};
  if (!copied_from(copy) || has_any_in(written, before)) return false;
  for (std::uint32_t at = copy; at-- > before.begin;) {
    if (!is_move(at)) return false;
  }
  if (!std::ranges::all_of(written, [&](std::uint32_t at) { return is_move(at); })) {
    return false;
  }
  // An ordinary value has one definition, which comes before its use on every way.
  return written.size() > 1 || !is_written(reg, copy);
}

std::optional<std::uint32_t> RegisterFlow::phi_of(std::uint32_t reg) const {
  return is_carrier_[reg] ? std::optional(readers_[reg].front()) : std::nullopt;
}

std::uint32_t RegisterFlow::past_phis(std::uint32_t statement) const {
  for (const std::uint32_t last = block_at(statement).end - 1; statement < last; ++statement) {
    const auto source = copied_from(statement);
    if (!source || !is_carrier_[*source]) break;
  }
  return statement;
}

}  // namespace warpstep::gdb
