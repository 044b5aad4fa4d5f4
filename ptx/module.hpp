// A PTX module with its names resolved. Every string_view points into the module's own text.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/target.hpp"
#include "ptx/error.hpp"
#include "ptx/types.hpp"

namespace warpstep::ptx {

/// What a name in an operand or initialiser stands for.
struct Symbol {
  enum class Kind : std::uint8_t {
    module_variable,  // Module::variables
    function,         // Module::functions
    body_variable,    // Body::variables
    parameter,        // Function::parameters
    result,           // Function::results
  };
  Kind kind = Kind::module_variable;
  std::uint32_t index = 0;

  friend auto operator<=>(const Symbol&, const Symbol&) = default;
};

struct Operand {
  enum class Kind : std::uint8_t {
    reg,        // Body::registers[index]
    special,    // `name` is "%tid.x", "%laneid", ...
    integer,    // `bits`, in two's complement; also WARP_SZ
    float32,    // `bits` of a 0f literal
    float64,    // `bits` of a 0d or decimal literal
    symbol,     // `symbol`, plus the byte offset in `bits`
    label,      // Body::instructions[index]
    targets,    // Body::branch_targets[index]
    prototype,  // the .callprototype or .calltargets label of an indirect call
    sink,       // _
    address,    // [elements[0] + bits]; texture and tensor forms have further elements
    vector,     // {elements...}; also a whole .v2 or .v4 register
    pair,       // elements[0] | elements[1]
    list,       // (elements...), in a call
  };
  Kind kind = Kind::sink;
  /// `!%p`, or `-%r` in a video instruction.
  bool negated = false;
  std::uint32_t index = 0;
  Symbol symbol;
  std::uint64_t bits = 0;
  /// A special register's name, or a register's video selector ("b0", "h10", "b3210").
  std::string_view name;
  std::vector<Operand> elements;
};

/// One `.loc` directive.
struct Location {
  std::uint32_t file = 0;  // a key of Module::files
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  /// For inlined code: the inlined function's linkage name, and the call (in Body::locations).
  std::string function;
  std::optional<std::uint32_t> inlined_at;
};

struct Instruction {
  /// The opcode with its modifiers: "ld.global.v4.f32".
  std::string_view name;
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  Position position;
  /// The whole statement as written.
  std::string_view text;
  /// The `.loc` in force, in Body::locations.
  std::optional<std::uint32_t> location;

  [[nodiscard]] std::string_view opcode() const { return name.substr(0, name.find('.')); }
};

enum class Linkage : std::uint8_t { internal, visible, weak, common, external };

/// An address inside an initialiser.
struct Relocation {
  std::uint64_t offset = 0;
  Symbol symbol;
  std::int64_t addend = 0;
  /// Written as `generic(name)`.
  bool generic = false;
  /// The address's bytes [first_byte, first_byte + size) are stored; a mask picks a single byte.
  std::uint8_t first_byte = 0;
  std::uint8_t size = 8;
};

struct Variable {
  std::string_view name;
  Space space = Space::global;
  Type type = Type::b8;
  Linkage linkage = Linkage::internal;
  /// In bytes; 0 for an array of unknown size.
  std::uint64_t size = 0;
  std::uint32_t alignment = 1;
  bool managed = false;
  /// For a parameter declared with `.reg`: its entry in Body::registers. The first registers of a
  /// body are such results, then such parameters.
  std::optional<std::uint32_t> reg;
  /// The first bytes of the variable; the rest are zero.
  std::vector<std::uint8_t> initial;
  std::vector<Relocation> relocations;
  Position position;
};

/// A scalar register. A vector register is one of these for each element.
struct Register {
  std::string name;
  Type type = Type::b32;
};

/// A function's code, with nested scopes flattened. The last instruction never falls through: a
/// `ret` is added where the text has none.
struct Body {
  /// Only the registers that the code or the signature names.
  std::vector<Register> registers;
  /// Local, shared and call-parameter variables, and global or constant ones declared in the body.
  std::vector<Variable> variables;
  std::vector<Instruction> instructions;
  /// Each label's instruction; `instructions.size()` for a label at the very end.
  std::multimap<std::string_view, std::uint32_t> labels;
  std::vector<std::vector<std::uint32_t>> branch_targets;
  std::vector<Location> locations;
};

/// The performance-tuning and cluster directives of a kernel.
struct LaunchBounds {
  using Extent = std::array<std::uint32_t, 3>;
  std::optional<Extent> max_threads;
  std::optional<Extent> required_threads;
  std::optional<Extent> required_cluster;
  std::optional<std::uint32_t> max_registers;
  /// How many blocks a multiprocessor must be able to hold.
  std::optional<std::uint32_t> min_blocks;
  std::optional<std::uint32_t> max_cluster_rank;
  bool explicit_cluster = false;
  /// A launch's grid counts clusters, not blocks.
  bool blocks_are_clusters = false;
};

/// One entry stands for all declarations of a name and its definition. An `.alias` is an entry
/// that shares its target's body.
struct Function {
  std::string_view name;
  bool is_kernel = false;
  bool is_defined = false;
  bool never_returns = false;
  Linkage linkage = Linkage::internal;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  LaunchBounds bounds;
  Position position;
};

class Module {
 public:
  /// Reads the declarations. Bodies and debug sections wait until they are asked for, because most
  /// of a large program's PTX never runs. `name` is the file name in messages. Throws Error.
  [[nodiscard]] static std::shared_ptr<const Module> parse(std::string name, std::string text);

  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  /// The code of a defined function. Safe to call from several threads. Throws Error.
  [[nodiscard]] const Body& body(std::uint32_t function) const;
  /// The functions whose address an initialiser or any instruction may take, found without
  /// parsing every body.
  [[nodiscard]] const std::vector<std::uint32_t>& address_taken_functions() const;
  [[nodiscard]] std::optional<std::uint32_t> find_function(std::string_view function_name) const;
  [[nodiscard]] std::optional<std::uint32_t> find_variable(std::string_view variable_name) const;

  /// The parts that are not yet parsed; only ptx/ sees inside.
  struct Deferred;
  [[nodiscard]] Deferred& deferred() const { return *deferred_; }

  std::string name;
  std::string text;
  /// 90 for `.version 9.0`.
  unsigned version = 0;
  model::Target target;
  /// `.target ..., debug`: a -G build.
  bool is_debug = false;
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::map<std::uint32_t, std::string> files;

 private:
  Module();
  std::unique_ptr<Deferred> deferred_;
};

}  // namespace warpstep::ptx
