#include "interpreter/execution/inspection.hpp"

#include <algorithm>
#include <utility>

#include "interpreter/execution/special_registers.hpp"
#include "ptx/demangle.hpp"
#include "ptx/inlined_calls.hpp"

namespace warpstep {
namespace {

/// Where recursion has put a register of the frame; null if it is still in place.
template <class AnyWarp>
auto* saved_cell(AnyWarp& warp, unsigned lane, std::size_t frame, Register reg) {
  decltype(warp.saved.front().data()) cell = nullptr;
  if (frame == 0 || warp.saved.empty()) return cell;
  const std::vector<const Instruction*> stack = call_stack(warp, lane);
  const std::vector<Register>& saved = stack.at(frame)->detail<CallSite>().saved;
  const auto found = std::find(saved.begin(), saved.end(), reg);
  if (found == saved.end()) return cell;
  return &warp.saved[stack.size() - 1 - frame][(found - saved.begin()) * kWarpSize + lane];
}

/// Adds the calls that only the debug information knows of, given the statement's own place.
void add_inlined_calls(const Origin& origin, std::vector<SourcePlace>& places) {
  const FunctionRef function = origin.function->definition;
  const ptx::Module& module = *function.unit->ptx;
  const auto statement =
      static_cast<std::uint32_t>(origin.statement - origin.function->body->instructions.data());
  const std::vector<ptx::InlinedCall> calls = ptx::inlined_calls(module, function.index, statement);
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
    const auto file = module.files.find(call->file);
    if (file == module.files.end()) continue;
    std::string caller = std::exchange(places.back().function, ptx::demangle(call->function));
    places.push_back({file->second, call->line, 0, std::move(caller)});
  }
}

}  // namespace

const Path* path_of(const Warp& warp, unsigned lane) {
  const auto found = std::find_if(warp.paths.rbegin(), warp.paths.rend(),
                                  [&](const Path& path) { return has_lane(path.lanes, lane); });
  return found == warp.paths.rend() ? nullptr : &*found;
}

std::vector<const Instruction*> call_stack(const Warp& warp, unsigned lane,
                                           const Instruction* running) {
  std::vector<const Instruction*> stack;
  unsigned depth = 0;
  for (auto path = warp.paths.rbegin(); path != warp.paths.rend(); ++path) {
    if (!has_lane(path->lanes, lane) || (!stack.empty() && path->depth >= depth)) continue;
    if (!stack.empty()) {
      stack.push_back(path->next - 1);
    } else {
      stack.push_back(running != nullptr && path == warp.paths.rbegin() ? running : path->next);
    }
    depth = path->depth;
  }
  if (stack.empty() && running != nullptr) stack.push_back(running);
  return stack;
}

std::vector<SourcePlace> source_places(std::span<const Instruction* const> stack) {
  std::vector<SourcePlace> places;
  for (const Instruction* in : stack) {
    for (const Origin* origin = &in->info->origin; origin != nullptr; origin = origin->caller) {
      const std::vector<SourcePlace> more = source_places(*origin);
      places.insert(places.end(), more.begin(), more.end());
      if (more.size() == 1) add_inlined_calls(*origin, places);
    }
  }
  return places;
}

std::uint64_t read_register(const Warp& warp, unsigned lane, std::size_t frame, Register reg) {
  const std::uint64_t* cell = saved_cell(warp, lane, frame, reg);
  return cell != nullptr ? *cell : warp.get(reg, lane);
}

void write_register(Warp& warp, unsigned lane, std::size_t frame, Register reg,
                    std::uint64_t value) {
  if (std::uint64_t* cell = saved_cell(warp, lane, frame, reg)) {
    *cell = value;
  } else {
    warp.set(reg, lane, value);
  }
}

std::vector<std::string_view> special_register_names() {
  std::vector<std::string_view> names;
  for (const SpecialRegister& reg : special_registers()) names.push_back(reg.name);
  return names;
}

std::optional<std::uint64_t> special_register(std::string_view name, const Grid& grid,
                                              const Block& block, unsigned warp, unsigned lane) {
  const SpecialRegister* reg = find_special_register(name);
  if (reg == nullptr) return std::nullopt;
  return reg->read({grid, block, warp, lane});
}

}  // namespace warpstep
