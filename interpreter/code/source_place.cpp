#include "interpreter/code/source_place.hpp"

#include <algorithm>
#include <array>

#include "interpreter/code/program.hpp"
#include "ptx/demangle.hpp"

namespace warpstep {
namespace {

/// The statement's own location or, as optimisers leave some at line 0, that of the nearest later
/// statement that uses its result, or else of a neighbour.
const ptx::Location* location_of(const ptx::Body& body, const ptx::Instruction& statement) {
  const auto located = [&](const ptx::Instruction& in) {
    return in.location && body.locations[*in.location].line != 0 ? &body.locations[*in.location]
                                                                 : nullptr;
  };
  if (const ptx::Location* own = located(statement)) return own;
  const auto index = static_cast<std::size_t>(&statement - body.instructions.data());
  if (!statement.operands.empty() && statement.operands[0].kind == ptx::Operand::Kind::reg) {
    for (std::size_t later = index + 1; later < body.instructions.size(); ++later) {
      const ptx::Instruction& user = body.instructions[later];
      for (const ptx::Operand& operand : user.operands) {
        const bool uses =
            operand.kind == ptx::Operand::Kind::reg && operand.index == statement.operands[0].index;
        if (uses && located(user) != nullptr) return located(user);
      }
    }
  }
  for (std::size_t distance = 1; distance < body.instructions.size(); ++distance) {
    for (const std::size_t other : {index - distance, index + distance}) {
      if (other >= body.instructions.size()) continue;
      if (const ptx::Location* near = located(body.instructions[other])) return near;
    }
  }
  return nullptr;
}

/// By where toolkits, Python wheels and distributions put their headers.
bool is_library_file(std::string_view file) {
  constexpr std::array<std::string_view, 11> kMarks = {
      "/include/cccl/", "/include/cub/",   "/include/thrust/", "/include/cuda/",
      "/include/crt/",  "/include/c++/",   "/bin/../include/", "-linux/include/",
      "/usr/include/",  "/usr/local/cuda", "/site-packages/"};
  return std::any_of(kMarks.begin(), kMarks.end(),
                     [&](std::string_view mark) { return file.find(mark) != file.npos; });
}

}  // namespace

std::size_t user_frame(const std::vector<SourcePlace>& frames) {
  // Where the compiler gave a header's function no lines, its frame has a line of the PTX.
  for (const bool needs_source : {true, false}) {
    const auto found = std::find_if(frames.begin(), frames.end(), [&](const SourcePlace& frame) {
      const bool has_source = frame.line != 0 && !frame.file.ends_with(".ptx");
      return (has_source || !needs_source) && !is_library_file(frame.file);
    });
    if (found != frames.end()) return static_cast<std::size_t>(found - frames.begin());
  }
  return 0;
}

std::vector<SourcePlace> source_places(const Origin& origin) {
  const ptx::Body& body = *origin.function->body;
  const ptx::Location* location =
      body.locations.empty() ? nullptr : location_of(body, *origin.statement);
  if (location == nullptr) return {ptx_place(origin)};

  const FunctionRef function = origin.function->definition;
  const auto& files = function.unit->ptx->files;
  std::vector<SourcePlace> places;
  while (location != nullptr && places.size() <= body.locations.size()) {
    const auto file = files.find(location->file);
    places.push_back({file != files.end() ? file->second : function.unit->ptx->name, location->line,
                      location->column,
                      ptx::demangle(location->function.empty() ? function.function().name
                                                               : location->function)});
    location = location->inlined_at ? &body.locations[*location->inlined_at] : nullptr;
  }
  return places;
}

SourcePlace ptx_place(const Origin& origin) {
  const FunctionRef function = origin.function->definition;
  return {function.unit->ptx->name, origin.statement->position.line,
          origin.statement->position.column, ptx::demangle(function.function().name)};
}

}  // namespace warpstep
