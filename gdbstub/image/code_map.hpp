// Gives each PTX statement an address, and remembers what the debug information says of frames.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gdbstub/image/addresses.hpp"
#include "gdbstub/symbols/variables.hpp"
#include "interpreter/code/instruction.hpp"
#include "interpreter/code/linked_module.hpp"

namespace warpstep::gdb {

/// A line of a file, by the line table's number for that file. It is empty where there is none.
struct TableLine {
  std::uint32_t file = 0;
  std::uint32_t line = 0;

  friend bool operator==(const TableLine&, const TableLine&) = default;
};

struct FunctionCode {
  FunctionRef definition;
  const ptx::Body* body = nullptr;
  Address address = 0;
  /// The first statement at which the arguments can be read.
  Address prologue_end = 0;
  /// What the compiler says of it, if it says anything.
  const Tree* tree = nullptr;
  std::optional<EntryId> entry;
  FunctionVariables variables;
  /// Under -G: where each inlined call's code starts, and the line of the outermost call there.
  std::map<Address, TableLine> inlined_calls;

  [[nodiscard]] Address address_of(std::size_t statement) const {
    return address + statement * kStatementSize;
  }
  /// The instruction must be this function's.
  [[nodiscard]] Address address_of(const Instruction& in) const {
    const ptx::Instruction* statement = in.info->origin.statement;
    return statement == nullptr ? address : address_of(statement - body->instructions.data());
  }
  [[nodiscard]] std::uint32_t index_at(Address at) const {
    return static_cast<std::uint32_t>((at - address) / kStatementSize);
  }
  [[nodiscard]] CodeRange range_of(StatementRange span) const {
    return {address_of(span.begin), address_of(span.end)};
  }
  /// A roving variable stays in one slot of the frame, so that a watchpoint follows it. The next
  /// slot says whether it has a value.
  [[nodiscard]] std::size_t slot_of(std::size_t roving) const {
    return body->registers.size() + 2 * roving;
  }
  [[nodiscard]] Address end() const { return address_of(body->instructions.size()); }
  [[nodiscard]] const ptx::Instruction& statement_at(Address at) const {
    return body->instructions[index_at(at)];
  }
};

struct UnitCode {
  const Unit* unit = nullptr;
  Address begin = 0;
  Address end = 0;
  std::vector<FunctionCode*> functions;
  std::shared_ptr<const Tree> tree;
};

struct ModuleCode {
  std::shared_ptr<const LinkedModule> module;
  /// No code is here. gdb sets a breakpoint on the symbol at this address during every command that
  /// steers one thread (`step`, `next`, `finish`, ...), which the protocol has no other way to
  /// tell.
  Address steering_marker = 0;
  Address end = 0;
  std::vector<UnitCode> units;
};

[[nodiscard]] std::vector<UnitCode*> units_of(const std::vector<ModuleCode*>& modules);

struct SharedName {
  std::string name;
  /// An `extern __shared__` array.
  bool is_dynamic = false;
};

class CodeMap {
 public:
  /// A function whose text cannot be read gets no address; it is refused when it is launched.
  ModuleCode& add(std::shared_ptr<const LinkedModule> module);
  /// Its addresses are not used again.
  void remove(const LinkedModule& module);
  /// From a module's first address to its end; empty if it is not there.
  [[nodiscard]] std::pair<Address, Address> range_of(const LinkedModule& module) const;

  [[nodiscard]] const FunctionCode* function_at(Address address) const;
  [[nodiscard]] const FunctionCode* find(const ptx::Body& body, const Unit& unit) const;
  /// Null for a function with no address.
  [[nodiscard]] const FunctionCode* function_of(const Instruction& in) const;
  /// 0 for a function with no address.
  [[nodiscard]] Address address_of(const Instruction& in) const;
  [[nodiscard]] bool is_steering_marker(Address address) const;

  /// Gives a shared variable a place in the context page's table, and returns its address.
  Address add_shared_pointer(const ptx::Variable& variable);
  /// The table: it grows for as long as the process lives.
  [[nodiscard]] const std::vector<SharedName>& shared_names() const { return shared_names_; }

 private:
  using BodyKey = std::pair<const Unit*, const ptx::Body*>;

  void add_unit(const Unit& unit, UnitCode& code);

  Address next_ = kCodeBase;
  std::map<const LinkedModule*, ModuleCode> modules_;
  std::map<Address, FunctionCode> functions_;
  std::map<BodyKey, const FunctionCode*> by_body_;
  std::vector<SharedName> shared_names_;
};

}  // namespace warpstep::gdb
