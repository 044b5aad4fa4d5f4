// The PTX text where a warp stands.
#include <fmt/core.h>

#include <algorithm>

#include "gdbstub/commands/call.hpp"
#include "interpreter/execution/inspection.hpp"

namespace warpstep::gdb {
namespace {

constexpr std::uint64_t kLinesAround = 5;

}  // namespace

std::string ptx_command(const Call& call) {
  if (call.words.size() > 1) throw BadUsage{};
  const std::uint64_t around = call.words.empty() ? kLinesAround : read_number(call.text);
  const Origin& origin =
      path_of(*call.focused_warp().warp, call.focus().lane())->next->info->origin;
  const ptx::Module& module = *origin.function->definition.unit->ptx;
  const std::uint64_t current = ptx_place(origin).line;

  // Compilers leave blank lines between statements, so only the others count.
  std::vector<std::string> lines;
  std::size_t marked = 0;
  std::uint64_t number = 0;
  for (Scanner scanner(module.text); !scanner.at_end();) {
    const std::string_view line = scanner.field('\n');
    if (++number == current) marked = lines.size();
    if (number > current && lines.size() - marked > around) break;
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    lines.push_back(fmt::format("{} {:5}  {}\n", number == current ? "=>" : "  ", number, line));
  }
  std::string text;
  for (std::size_t index = marked - std::min(marked, around); index < lines.size(); ++index) {
    text += lines[index];
  }
  return text;
}

}  // namespace warpstep::gdb
