#include "interpreter/instructions/matrix/product_registers.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace warpstep::matrix {
namespace {

using Kind = ptx::Operand::Kind;
using Renamings = std::multimap<std::uint32_t, std::uint32_t>;

/// The age of the newest product that may be under way: how many commits have followed it.
constexpr std::uint8_t kOldest = 16;
constexpr std::uint8_t kNoProduct = kOldest + 1;

bool is_product(const ptx::Instruction& statement) {
  return statement.name.starts_with("wgmma.mma_async") && statement.operands.size() >= 2;
}

/// One with a guard may not run.
bool surely_is(const ptx::Instruction& statement, std::string_view mnemonic) {
  return !statement.guard && statement.name.starts_with(mnemonic);
}

bool renames(const ptx::Instruction& statement) {
  return statement.opcode() == "mov" && statement.operands.size() == 2 &&
         statement.operands[0].kind == Kind::reg && statement.operands[1].kind == Kind::reg;
}

void collect(const ptx::Operand& operand, Registers& registers) {
  if (operand.kind == Kind::reg) registers.push_back(operand.index);
  for (const ptx::Operand& element : operand.elements) collect(element, registers);
}

void mark(std::vector<bool>& marks, Registers open, const Renamings& renamings) {
  while (!open.empty()) {
    const std::uint32_t reg = open.back();
    open.pop_back();
    if (marks[reg]) continue;
    marks[reg] = true;
    const auto [first, last] = renamings.equal_range(reg);
    for (auto each = first; each != last; ++each) open.push_back(each->second);
  }
}

std::uint8_t age_after(const ptx::Instruction& statement, std::uint8_t age) {
  if (is_product(statement)) return 0;
  if (age < kOldest && surely_is(statement, "wgmma.commit_group")) return age + 1;
  const bool ends_it = surely_is(statement, "wgmma.wait_group") && !statement.operands.empty() &&
                       age > statement.operands.front().bits;
  return ends_it ? kNoProduct : age;
}

}  // namespace

Registers registers_in(const ptx::Operand& operand) {
  Registers registers;
  collect(operand, registers);
  std::sort(registers.begin(), registers.end());
  return registers;
}

ProductRegisters::ProductRegisters(const ptx::Body& body, const ptx::ControlFlow& flow)
    : body_(body) {
  if (std::none_of(body.instructions.begin(), body.instructions.end(), is_product)) return;
  find_registers();
  find_products_under_way(flow);
  find_unfenced_products(flow);
}

void ProductRegisters::find_registers() {
  Renamings later;
  Renamings earlier;
  Registers results;
  Registers inputs;
  for (const ptx::Instruction& statement : body_.instructions) {
    const std::vector<ptx::Operand>& operands = statement.operands;
    if (renames(statement)) {
      later.emplace(operands[1].index, operands[0].index);
      earlier.emplace(operands[0].index, operands[1].index);
    } else if (is_product(statement)) {
      collect(operands[0], results);
      collect(operands[0], inputs);
      if (operands[1].kind == Kind::vector) collect(operands[1], inputs);
    }
  }
  is_result_.resize(body_.registers.size());
  is_input_.resize(body_.registers.size());
  mark(is_result_, std::move(results), later);
  mark(is_input_, std::move(inputs), earlier);
}

void ProductRegisters::find_products_under_way(const ptx::ControlFlow& flow) {
  may_follow_product_.resize(body_.instructions.size());
  std::vector<std::uint8_t> ages(flow.blocks.size(), kNoProduct);
  std::vector<std::uint32_t> open(flow.blocks.size());
  std::iota(open.rbegin(), open.rend(), 0);
  while (!open.empty()) {
    const ptx::BasicBlock& block = flow.blocks[open.back()];
    std::uint8_t age = ages[open.back()];
    open.pop_back();
    for (std::uint32_t index = block.begin; index < block.end; ++index) {
      may_follow_product_[index] = age != kNoProduct;
      age = age_after(body_.instructions[index], age);
    }
    for (const std::uint32_t next : block.successors) {
      if (age >= ages[next]) continue;
      ages[next] = age;
      open.push_back(next);
    }
  }
}

void ProductRegisters::find_unfenced_products(const ptx::ControlFlow& flow) {
  may_precede_product_.resize(body_.instructions.size());
  std::vector<bool> ends_unfenced(flow.blocks.size());
  std::vector<std::uint32_t> open(flow.blocks.size());
  std::iota(open.begin(), open.end(), 0);
  while (!open.empty()) {
    const ptx::BasicBlock& block = flow.blocks[open.back()];
    bool is_unfenced = ends_unfenced[open.back()];
    open.pop_back();
    for (std::uint32_t index = block.end; index-- > block.begin;) {
      const ptx::Instruction& statement = body_.instructions[index];
      may_precede_product_[index] = is_unfenced;
      is_unfenced = is_product(statement) || (is_unfenced && !surely_is(statement, "wgmma.fence"));
    }
    for (const std::uint32_t previous : block.predecessors) {
      if (!is_unfenced || ends_unfenced[previous]) continue;
      ends_unfenced[previous] = true;
      open.push_back(previous);
    }
  }
}

std::optional<RegisterAccess> ProductRegisters::suspect(std::uint32_t statement) const {
  if (is_result_.empty()) return std::nullopt;
  const ptx::Instruction& text = body_.instructions[statement];
  if (is_product(text) || !(may_follow_product_[statement] || may_precede_product_[statement])) {
    return std::nullopt;
  }
  RegisterAccess access{.renames = renames(text)};
  for (const ptx::Operand& operand : text.operands) {
    const bool is_written = &operand == text.operands.data() && operand.kind != Kind::address;
    collect(operand, is_written ? access.writes : access.reads);
  }
  std::erase_if(access.writes, [&](auto reg) { return !is_result_[reg] && !is_input_[reg]; });
  if (!access.renames) std::erase_if(access.reads, [&](auto reg) { return !is_result_[reg]; });
  const bool matters = !access.writes.empty() || (!access.renames && !access.reads.empty());
  return matters ? std::optional(std::move(access)) : std::nullopt;
}

}  // namespace warpstep::matrix
