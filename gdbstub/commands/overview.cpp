// The block in focus as JSON, for editors. vscode/typings/views.d.ts describes it.
#include <algorithm>

#include "gdbstub/commands/call.hpp"
#include "gdbstub/commands/json_values.hpp"
#include "gdbstub/commands/text.hpp"
#include "interpreter/execution/inspection.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::gdb {
namespace {

Json place_of(const Instruction* in) {
  const auto places = in == nullptr ? std::vector<SourcePlace>{} : source_places(in->info->origin);
  if (places.empty()) return nullptr;
  return {{"file", places.front().file}, {"line", places.front().line}};
}

Json kernel_of(const Grid& grid) {
  return {{"number", to_string(grid.work->number)},
          {"name", ptx::short_name(grid.program->name())},
          {"grid", to_json(grid.launch().grid)},
          {"block", to_json(grid.launch().block)}};
}

/// Threads that do the same at the same place share an entry of `groups`.
void add_threads(const WarpView& focus, Json& overview) {
  Json groups = Json::array();
  Json threads = Json::array();
  for (std::uint64_t thread = 0; thread < focus.grid->launch().block.volume(); ++thread) {
    const WarpView view{focus.grid, focus.block, &focus.block->warps[thread / kWarpSize]};
    const Path* path = path_of(*view.warp, thread % kWarpSize);
    const Json group{{"state", state_text(view, thread % kWarpSize)},
                     {"place", place_of(path == nullptr ? nullptr : path->next)}};
    const auto found = std::find(groups.begin(), groups.end(), group);
    threads.push_back(found - groups.begin());
    if (found == groups.end()) groups.push_back(group);
  }
  overview["groups"] = std::move(groups);
  overview["threads"] = std::move(threads);
}

Json stack_of(const WarpView& view) {
  Json stack = Json::array();
  for (auto path = view.warp->paths.rbegin(); path != view.warp->paths.rend(); ++path) {
    const FunctionRef function = path->next->info->origin.function->definition;
    stack.push_back({{"lanes", path->lanes},
                     {"function", ptx::short_name(function.function().name)},
                     {"place", place_of(path->next)},
                     {"reconvergence", place_of(path->reconvergence)}});
  }
  return stack;
}

}  // namespace

std::string overview_query(const Call& call) {
  Target& target = call.target();
  const auto focus = call.controller().focus();
  if (!focus) return "null";
  const WarpView view = call.focused_warp();
  Json overview{
      {"kernel", kernel_of(*view.grid)},
      {"block", to_json(view.block->index)},
      {"thread", focus->thread},
      {"firstId", kFirstThreadId + target.numbers.number_of(target.device, focus->with_lane(0))},
      {"stack", stack_of(view)},
      {"mbarriers", mbarrier_table(call)}};
  for (const auto& [id, grid] : target.device.grids()) {
    overview["kernels"].push_back(kernel_of(grid));
  }
  add_threads(view, overview);
  return overview.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace warpstep::gdb
