#include "interpreter/checks/errors/resource_doubts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ptx/demangle.hpp"
#include "ptx/machine_code/register_bound.hpp"

namespace warpstep::checks {
namespace {

Address address_of(const Grid& grid) { return grid.launch().kernel.entry.address(); }

/// A warp that has only had a long turn waits for nothing.
bool is_stuck(const Block& block) {
  return std::ranges::all_of(block.warps, [&](const Warp& warp) {
    return warp.polling || !has_lane(block.yielded_warps, warp.index);
  });
}

}  // namespace

std::optional<model::KernelLimits> ResourceDoubts::worst_limits(const Grid& grid) {
  const Kernel& kernel = grid.launch().kernel;
  if (excused_.contains(address_of(grid)) || kernel.resources() != nullptr) return std::nullopt;
  const ptx::Function& function = kernel.entry.function();
  model::KernelLimits limits = limits_of(function, grid.program->static_shared_bytes);
  unsigned& bound = register_bounds_[address_of(grid)];
  if (bound == 0) {
    std::vector<const ptx::Body*> bodies;
    for (const FunctionInfo& each : grid.program->functions) bodies.push_back(each.body);
    bound = std::min({ptx::register_bound(bodies), model::kMostThreadRegisters,
                      function.bounds.max_registers.value_or(model::kMostThreadRegisters)});
    // The compiler makes a kernel fit its own bounds.
    while (bound > 1 && limits.most_threads > model::threads_with_registers(bound)) --bound;
  }
  limits.registers = bound;
  if (grid.program->has(Sync::named_barrier)) limits.barriers = kBarrierCount;
  return limits;
}

void ResourceDoubts::on_grid_begin(const Grid& grid) {
  using Cause = model::LaunchRefusal::Cause;
  const Launch& launch = grid.launch();
  const model::LaunchShape shape = shape_of(launch);
  if (!depends_on_registers(limits_of(launch.kernel.entry.function(), 0), shape)) return;
  const std::optional<model::KernelLimits> limits = worst_limits(grid);
  const auto refusal = limits ? check_launch(grid.program->gpu, *limits, shape) : std::nullopt;
  if (refusal && (refusal->cause == Cause::registers || refusal->cause == Cause::cooperation)) {
    doubt(grid, Question::registers,
          fmt::format("the registers for {{}} with {} threads a block", launch.block.volume()));
  }
}

// A block starts beside others only when those cannot go on, or under a seed as one of a few.
void ResourceDoubts::check_room(const Grid& grid, const Block& block, const BlockTable& blocks) {
  const Launch& launch = grid.launch();
  const std::optional<model::KernelLimits> limits = worst_limits(grid);
  if (!limits || launch.cooperative) return;
  const model::DeviceModel& gpu = grid.program->gpu;
  const std::uint64_t room =
      std::uint64_t{gpu.multiprocessors} *
      blocks_per_multiprocessor(gpu, *limits, launch.block.volume(), launch.dynamic_shared_bytes);
  const bool is_first_beyond =
      grid.resident_blocks > room && grid.resident_blocks - block.cluster.size() <= room;
  const auto waits = [&](const Block& other) { return other.grid != grid.id || is_stuck(other); };
  if (is_first_beyond && std::ranges::all_of(blocks, waits)) {
    doubt(grid, Question::residency,
          fmt::format("the registers for more than {} blocks of {{}} at once, which they may need "
                      "since they all wait",
                      room));
  }
}

void ResourceDoubts::on_deep_stack(const Grid& grid) {
  if (doubts_.contains({address_of(grid), Question::stack})) return;
  doubt(grid, Question::stack,
        fmt::format("the stack for the calls of {{}} with a cudaLimitStackSize of {}",
                    grid.launch().stack_bytes));
}

void ResourceDoubts::doubt(const Grid& grid, Question question, const std::string& what) {
  doubts_.try_emplace(
      {address_of(grid), question},
      fmt::format("cannot tell whether a GPU has {}: there is no machine code to count in; build "
                  "for sm_{}, put ptxas on the PATH, or {}",
                  fmt::format(fmt::runtime(what), ptx::short_name(grid.program->name())),
                  grid.program->gpu.capability,
                  question == Question::stack       ? "raise that limit"
                  : question == Question::registers ? "give the kernel __launch_bounds__"
                                                    : "size the grid by its occupancy"));
}

std::vector<std::string> ResourceDoubts::sentences() const {
  std::vector<std::string> all;
  for (const auto& [question, sentence] : doubts_) all.push_back(sentence);
  return all;
}

}  // namespace warpstep::checks
