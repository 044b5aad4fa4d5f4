#include <dwarf.h>

#include <algorithm>
#include <array>
#include <map>

#include "gdbstub/image/entries.hpp"
#include "gdbstub/image/locations.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::gdb {
namespace {

using Label = DwarfWriter::Label;

/// Above those of the compiler's entries.
constexpr Label kFirstLabel = Label{1} << 32;

struct BaseType {
  std::string_view name;
  unsigned encoding = 0;
  unsigned size = 0;
};

BaseType base_type(ptx::Type type) {
  constexpr std::array<std::string_view, 5> kUnsigned = {
      "unsigned char", "unsigned short", "unsigned int", "unsigned long", "unsigned __int128"};
  constexpr std::array<std::string_view, 4> kSigned = {"signed char", "short", "int", "long"};
  const unsigned size = ptx::size_of(type);
  const unsigned rank = std::countr_zero(size);
  if (type == ptx::Type::pred) return {"bool", DW_ATE_boolean, size};
  if (type == ptx::Type::f32) return {"float", DW_ATE_float, size};
  if (type == ptx::Type::f64) return {"double", DW_ATE_float, size};
  if (ptx::is_signed(type)) return {kSigned.at(rank), DW_ATE_signed, size};
  return {kUnsigned.at(rank), DW_ATE_unsigned, size};
}

/// "r1" for "%r1", and "v_x" for "%v.x".
std::string identifier(std::string_view name) {
  std::string result(name.substr(name.starts_with('%') ? 1 : 0));
  std::replace_if(
      result.begin(), result.end(), [](char c) { return c == '.' || c == '$'; }, '_');
  return result;
}

/// An inlined call, and how far its code has been seen to reach.
struct InlinedCall {
  const ptx::Location* site = nullptr;
  std::string_view function;
  std::size_t depth = 0;
  CodeRange code;

  [[nodiscard]] bool is_same_call(const InlinedCall& other) const {
    return function == other.function && site->file == other.site->file &&
           site->line == other.site->line && site->column == other.site->column;
  }
};

/// The calls that a statement was inlined through, from the outside in.
std::vector<InlinedCall> calls_around(const ptx::Body& body, std::uint32_t place) {
  std::vector<InlinedCall> calls;
  for (const ptx::Location* inner = &body.locations[place];
       inner->inlined_at && calls.size() < body.locations.size(); inner = calls.back().site) {
    calls.push_back({&body.locations[*inner->inlined_at], inner->function});
  }
  std::reverse(calls.begin(), calls.end());
  return calls;
}

/// One entry for each unbroken run of a call's code; outer calls come before those inside them.
std::vector<InlinedCall> inlined_calls(const FunctionCode& function) {
  const ptx::Body& body = *function.body;
  std::vector<InlinedCall> runs;
  std::vector<std::size_t> open;
  for (std::size_t index = 0; index < body.instructions.size(); ++index) {
    const auto& place = body.instructions[index].location;
    if (place && body.locations[*place].line != 0) {
      const std::vector<InlinedCall> calls = calls_around(body, *place);
      std::size_t kept = 0;
      while (kept < std::min(open.size(), calls.size()) &&
             runs[open[kept]].is_same_call(calls[kept])) {
        ++kept;
      }
      for (open.resize(kept); kept < calls.size(); ++kept) {
        open.push_back(runs.size());
        runs.push_back(
            {calls[kept].site, calls[kept].function, kept, {function.address_of(index)}});
      }
    }
    for (const std::size_t run : open) runs[run].code.end = function.address_of(index + 1);
  }
  return runs;
}

class PtxEntries {
 public:
  explicit PtxEntries(const UnitWriter& writer) : writer_(writer), out_(writer.out) {}

  void write() {
    write_builtins();
    const auto is_described = [](const FunctionCode* function) {
      return function->entry.has_value();
    };
    if (std::ranges::none_of(writer_.unit.functions, is_described)) {
      Locations outside(writer_.code, *writer_.unit.unit, nullptr);
      for (const ptx::Variable& variable : writer_.unit.unit->ptx->variables) {
        write_variable(DW_TAG_variable, ptx::short_name(variable.name), variable, outside);
      }
    }
    for (FunctionCode* function : writer_.unit.functions) {
      if (!is_described(function)) write_function(*function);
    }
    write_types();
  }

 private:
  /// A scalar for `count` 1, else an array; 0 for one of unknown size.
  Label type_of(ptx::Type type, std::uint64_t count = 1) {
    if (count != 1) type_of(type);
    return types_.try_emplace({type, count}, kFirstLabel + 1 + types_.size()).first->second;
  }

  Label type_of(const ptx::Variable& variable) {
    return type_of(variable.type, variable.size / ptx::size_of(variable.type));
  }

  void write_types() {
    for (const auto& [shape, label] : types_) {
      const auto [type, count] = shape;
      if (count == 1) {
        const BaseType base = base_type(type);
        out_.open(DW_TAG_base_type).label(label).text(DW_AT_name, base.name);
        out_.number(DW_AT_encoding, base.encoding).number(DW_AT_byte_size, base.size).close();
        continue;
      }
      out_.open(DW_TAG_array_type).label(label).reference(DW_AT_type, types_.at({type, 1}));
      out_.open(DW_TAG_subrange_type);
      if (count != 0) out_.number(DW_AT_count, count);
      out_.close().close();
    }
  }

  void write_named(unsigned tag, std::string_view name, Label type, std::string_view location) {
    out_.open(tag).text(DW_AT_name, name).reference(DW_AT_type, type);
    out_.expression(DW_AT_location, location).close();
  }

  void write_variable(unsigned tag, std::string_view name, const ptx::Variable& variable,
                      Locations& locations) {
    write_named(tag, identifier(name), type_of(variable), locations.of_symbol(variable.name));
  }

  void write_builtins() {
    constexpr std::uint64_t kFieldSize = sizeof(std::uint32_t);
    out_.open(DW_TAG_structure_type).label(kFirstLabel).text(DW_AT_name, "uint3");
    out_.number(DW_AT_byte_size, 3 * kFieldSize);
    std::uint64_t offset = 0;
    for (const std::string_view axis : {"x", "y", "z"}) {
      out_.open(DW_TAG_member)
          .text(DW_AT_name, axis)
          .reference(DW_AT_type, type_of(ptx::Type::u32));
      out_.number(DW_AT_data_member_location, offset).close();
      offset += kFieldSize;
    }
    out_.close();

    Address address = context::kBase;
    for (const std::string_view name : context::kBuiltins) {
      write_named(DW_TAG_variable, name, kFirstLabel, fixed_location(address));
      address += context::kBuiltinSize;
    }
    write_named(DW_TAG_variable, "warpSize", type_of(ptx::Type::s32), fixed_location(address));
  }

  void write_name(std::string_view linkage_name, bool is_kernel = false) {
    out_.text(DW_AT_name, ptx::short_name(linkage_name));
    write_linkage_name(out_, linkage_name, is_kernel);
  }

  void write_function(FunctionCode& code) {
    const ptx::Function& function = code.definition.function();
    out_.open(DW_TAG_subprogram).flag(DW_AT_external).code({{code.address, code.end()}});
    write_name(function.name, function.is_kernel);
    if (function.results.size() == 1 && function.results[0].type != ptx::Type::b8) {
      out_.reference(DW_AT_type, type_of(function.results[0].type));
    }
    Locations locations(writer_.code, *writer_.unit.unit, &code);
    for (const ptx::Variable& parameter : function.parameters) {
      const std::size_t suffix = parameter.name.rfind("_param_");
      const std::size_t start = suffix == std::string_view::npos ? 0 : suffix + 1;
      write_variable(DW_TAG_formal_parameter, parameter.name.substr(start), parameter, locations);
    }
    for (const ptx::Variable& variable : code.body->variables) {
      if (variable.space == ptx::Space::param) continue;
      write_variable(DW_TAG_variable, ptx::short_name(variable.name), variable, locations);
    }
    write_registers(code);
    if (!writer_.files.shows_ptx()) write_inlined_calls(code);
    out_.close();
  }

  /// A register holds another thread's leavings until this one has written it.
  void write_registers(const FunctionCode& code) {
    const RegisterFlow flow(*code.definition.unit->ptx, code.definition.index);
    for (std::uint32_t index = 0; index < flow.body.registers.size(); ++index) {
      const ptx::Register& reg = flow.body.registers[index];
      if (flow.find(reg.name) != index) continue;
      std::vector<RangedExpression> list;
      for (const StatementRange span : flow.written_spans(index)) {
        list.push_back({code.range_of(span), slot_location(index)});
      }
      out_.open(DW_TAG_variable).text(DW_AT_name, identifier(reg.name));
      out_.reference(DW_AT_type, type_of(reg.type)).locations(DW_AT_location, list).close();
    }
  }

  void write_inlined_calls(const FunctionCode& function) {
    std::size_t depth = 0;
    for (const InlinedCall& call : inlined_calls(function)) {
      for (; depth > call.depth; --depth) out_.close();
      out_.open(DW_TAG_inlined_subroutine).code({call.code});
      write_name(call.function);
      out_.number(DW_AT_call_file, writer_.files.number_of(call.site->file));
      out_.number(DW_AT_call_line, call.site->line);
      ++depth;
    }
    for (; depth > 0; --depth) out_.close();
  }

  const UnitWriter& writer_;
  DwarfWriter& out_;
  std::map<std::pair<ptx::Type, std::uint64_t>, Label> types_;
};

}  // namespace

void write_linkage_name(DwarfWriter& out, std::string_view linkage_name, bool is_kernel) {
  const bool is_mangled = linkage_name.starts_with("_Z");
  if (is_kernel) {
    // When a library is loaded again, gdb first finds the kernel's host twin, where a condition
    // makes no sense, and disables the breakpoint. That would pass on to a function of just the
    // same name.
    const std::string name = ptx::short_name(linkage_name) + (is_mangled ? "" : "()");
    // Numba ends its names in long tags.
    out.text(DW_AT_linkage_name, name.substr(0, name.find("[abi:")));
  } else if (is_mangled && linkage_name.find("_INTERNAL_") == std::string_view::npos) {
    // nvcc wraps what is local to a file in a namespace with a hash in its name.
    out.text(DW_AT_linkage_name, linkage_name);
  }
}

std::string pointer_symbol(std::string_view linkage_name) {
  return "__device_" + std::string(linkage_name);
}

void write_ptx_entries(const UnitWriter& writer) { PtxEntries(writer).write(); }

}  // namespace warpstep::gdb
