#include "interpreter/code/source_place.hpp"

#include <algorithm>
#include <array>

#include "interpreter/code/program.hpp"
#include "ptx/demangle.hpp"
#include "text/text.hpp"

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

/// Wrappers of single instructions, and the like: they say little of what a kernel was doing.
bool is_primitive_file(std::string_view file) {
  return has_any(file, {"/include/cute/", "/cutlass/arch/", "/cutlass/pipeline/", "/include/crt/",
                        "/include/cuda/", "/cccl/cuda/", "/include/c++/"});
}

}  // namespace

bool is_library_file(std::string_view file) {
  return has_any(file, {"/include/cccl/", "/include/cub/", "/include/thrust/", "/include/cuda/",
                        "/include/crt/", "/include/c++/", "/bin/../include/", "-linux/include/",
                        "/usr/include/", "/usr/local/cuda", "/site-packages/", "/include/cute/",
                        "/include/cutlass/", "ittens/include/", "/dist-packages/", "/lib/python3.",
                        "/warpstep/inductor/"});
}

std::size_t user_frame(const std::vector<SourcePlace>& frames) {
  const auto distance = [](const SourcePlace& frame) {
    if (is_library_file(frame.file)) return is_primitive_file(frame.file) ? 3 : 2;
    // Where the compiler gave a header's function no lines, its frame has a line of the PTX.
    return frame.line != 0 && !frame.file.ends_with(".ptx") ? 0 : 1;
  };
  const auto is_nearer = [&](const SourcePlace& a, const SourcePlace& b) {
    return distance(a) < distance(b);
  };
  return std::min_element(frames.begin(), frames.end(), is_nearer) - frames.begin();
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
