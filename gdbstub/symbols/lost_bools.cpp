// nvcc has no entry at all for a bool that is never read in the block that makes it.
#include <dwarf.h>

#include <algorithm>
#include <set>

#include "gdbstub/symbols/mending.hpp"
#include "gdbstub/symbols/variables.hpp"

namespace warpstep::gdb {
namespace {

namespace dwarf = ptx::dwarf;

class BoolFinder {
 public:
  BoolFinder(Tree& tree, SourceTexts& texts) : tree_(tree), texts_(texts) {
    // The new variable's scope is not known exactly, so it must not hide anything.
    for (EntryId id = 0; id < tree.size(); ++id) {
      const TypeId parent = tree[id].parent;
      const bool is_outside = parent && (tree[*parent].tag == DW_TAG_compile_unit ||
                                         tree[*parent].tag == DW_TAG_namespace);
      if (tree[id].tag == DW_TAG_member || (tree[id].tag == DW_TAG_variable && is_outside))
        taken_.insert(tree.name(id));
    }
  }

  void search(const ptx::Body& body, EntryId function, StatementRange code) {
    std::set<std::string_view> known;
    std::vector<EntryId> calls;
    collect(function, known, calls);
    const Tokens tokens = tree_.source(function, texts_);
    const std::uint64_t file = tree_.get<std::uint64_t>(function, DW_AT_decl_file).value_or(0);
    std::vector<bool> is_inlined(code.end - code.begin);
    for (const EntryId call : calls) {
      for (const StatementRange span : spans_of(body, tree_[call])) {
        for (std::uint32_t at = span.begin; at < span.end; ++at) {
          if (code.holds(at)) is_inlined[at - code.begin] = true;
        }
        search(body, call, span);
      }
    }
    for (std::uint32_t at = code.begin; at < code.end; ++at) {
      const ptx::Instruction& statement = body.instructions[at];
      if (statement.name != "selp.u16" || !statement.location || is_inlined[at - code.begin])
        continue;
      const ptx::Location& place = body.locations[*statement.location];
      std::size_t first = first_token_of(tokens, place.line);
      first += text_at(tokens, first) == "const" ? 1 : 0;
      const std::string_view name = text_at(tokens, first + 1);
      const bool declares_bool = place.file == file && text_at(tokens, first) == "bool" &&
                                 text_at(tokens, first + 2) == "=" &&
                                 tokens[first].line == place.line;
      if (declares_bool && !taken_.contains(name) && known.insert(name).second) {
        add(block_at(body, function, at), name, place);
      }
    }
  }

 private:
  void collect(EntryId scope, std::set<std::string_view>& names,
               std::vector<EntryId>& calls) const {
    for (const EntryId child : tree_[scope].children) {
      if (tree_[child].tag == DW_TAG_inlined_subroutine) {
        calls.push_back(child);
      } else if (tree_[child].tag == DW_TAG_lexical_block) {
        collect(child, names, calls);
      } else {
        names.insert(tree_.name(child));
      }
    }
  }

  [[nodiscard]] EntryId block_at(const ptx::Body& body, EntryId scope,
                                 std::uint32_t statement) const {
    for (const EntryId block : tree_.children(scope, DW_TAG_lexical_block)) {
      const auto holds_it = [&](StatementRange span) { return span.holds(statement); };
      if (std::ranges::any_of(spans_of(body, tree_[block]), holds_it))
        return block_at(body, block, statement);
    }
    return scope;
  }

  void add(EntryId block, std::string_view name, const ptx::Location& place) {
    if (!type_) {
      type_ = tree_.add(tree_.info.units.front(), DW_TAG_base_type);
      tree_.set_text(*type_, DW_AT_name, "bool");
      tree_.set(*type_, DW_AT_encoding, std::uint64_t{DW_ATE_boolean});
      tree_.set(*type_, DW_AT_byte_size, std::uint64_t{1});
    }
    const EntryId variable = tree_.add(block, DW_TAG_variable);
    tree_.set_text(variable, DW_AT_name, std::string(name));
    tree_.set(variable, DW_AT_type, dwarf::Reference{*type_});
    tree_.set(variable, DW_AT_decl_file, std::uint64_t{place.file});
    tree_.set(variable, DW_AT_decl_line, std::uint64_t{place.line});
    tree_.set(variable, DW_AT_location, dwarf::LocationList{});
  }

  Tree& tree_;
  SourceTexts& texts_;
  std::set<std::string_view> taken_;
  TypeId type_;
};

}  // namespace

void declare_lost_bools(Tree& tree, SourceTexts& texts) {
  BoolFinder finder(tree, texts);
  // In order, so that the entries are the same on every run.
  const std::map<std::uint32_t, EntryId> functions(tree.info.subprograms.begin(),
                                                   tree.info.subprograms.end());
  for (const auto& [function, entry] : functions) {
    try {
      const ptx::Body& body = tree.module.body(function);
      finder.search(body, entry, {0, static_cast<std::uint32_t>(body.instructions.size())});
    } catch (
        const ptx::Error&) {  // NOLINT(bugprone-empty-catch): it is refused when it is launched.
    }
  }
}

}  // namespace warpstep::gdb
