// docs/instructions.md holds a table that is generated from the instruction table.
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

#include "interpreter/instructions/instruction_set.hpp"
#include "ptx/availability.hpp"
#include "tests/support/catch.hpp"

namespace warpstep {
namespace {

constexpr const char* kPage = "../../docs/instructions.md";
constexpr std::string_view kBegin = "<!-- generated table -->\n";
constexpr std::string_view kEnd = "<!-- end of generated table -->";

/// Neighbouring instructions with the same support share a row.
std::string support_table() {
  std::ostringstream table;
  table << "| Family | Instructions | Types and modifiers |\n|---|---|---|\n";
  for (const auto& [title, rows] : instruction_families()) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      table << "| " << (i == 0 ? title : "") << " | `" << rows[i].mnemonic << '`';
      while (i + 1 < rows.size() && rows[i + 1].support == rows[i].support) {
        table << ", `" << rows[++i].mnemonic << '`';
      }
      table << " | " << rows[i].support << " |\n";
    }
  }
  return table.str();
}

TEST_CASE("the manual's support table is current") {
  std::ostringstream text;
  text << std::ifstream(kPage).rdbuf();
  std::string page = text.str();
  REQUIRE(page.find(kBegin) < page.find(kEnd));
  REQUIRE(page.find(kEnd) != std::string::npos);
  const std::size_t begin = page.find(kBegin) + kBegin.size();
  page.replace(begin, page.find(kEnd) - begin, support_table());
  if (std::getenv("WARPSTEP_UPDATE_DOCS") != nullptr) std::ofstream(kPage) << page;

  std::ostringstream stored;
  stored << std::ifstream(kPage).rdbuf();
  INFO("to update it: WARPSTEP_UPDATE_DOCS=1 ctest --test-dir build -R conformance_units");
  CHECK((stored.str() == page));
}

TEST_CASE("each mnemonic has one row, which its name finds, and a least target") {
  std::set<std::string_view> seen;
  for (const InstructionFamily& family : instruction_families()) {
    for (const InstructionSpec& row : family.instructions) {
      CAPTURE(row.mnemonic);
      CHECK(seen.insert(row.mnemonic).second);
      CHECK(find_instruction(row.mnemonic) == &row);
      CHECK(ptx::is_opcode(row.mnemonic.substr(0, row.mnemonic.find('.'))));
    }
  }
}

}  // namespace
}  // namespace warpstep
