#include "cli/launch/lone_launch.hpp"

#include <fmt/core.h>

#include "cli/capture/capture.hpp"
#include "cli/system/exit.hpp"
#include "cli/system/files.hpp"
#include "interpreter/device/device.hpp"
#include "ptx/limits.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

// An H100's limits.
constexpr std::uint64_t kMostSharedBytes = 232'448;
constexpr std::uint64_t kResidentThreads = 2048;
constexpr std::uint64_t kResidentBlocks = 32;

void require_at_most(const char* what, std::uint64_t count, std::uint64_t most) {
  if (count <= most) return;
  throw Refusal(fmt::format("the launch needs {} {}, and the limit is {}", count, what, most));
}

void require_bounds(const Launch& launch, const ptx::LaunchBounds& bounds) {
  if (bounds.max_threads) {
    require_at_most("threads in a block", launch.block.volume(),
                    dim3_of(*bounds.max_threads).volume());
  }
  if (bounds.max_cluster_rank) {
    require_at_most("blocks in a cluster", launch.cluster.volume(), *bounds.max_cluster_rank);
  }
  if (bounds.required_threads && launch.block != dim3_of(*bounds.required_threads)) {
    throw Refusal("the kernel requires a block of " + to_string(dim3_of(*bounds.required_threads)));
  }
  if (bounds.required_cluster && launch.cluster != dim3_of(*bounds.required_cluster)) {
    throw Refusal("the kernel requires a cluster of " +
                  to_string(dim3_of(*bounds.required_cluster)));
  }
}

}  // namespace

std::unique_ptr<LoneLaunch> open_launch(const Options& options) {
  const std::string& path = options.files.front();
  const bool is_ptx = path.ends_with(".ptx") || options.launch != LaunchOptions{};
  std::string content = read_file(path, is_ptx ? ptx::kMaxModuleBytes : kMaxCaptureBytes);
  if (looks_like_capture(content)) return open_replay(options, content);
  if (is_ptx || !options.kernel.empty()) return open_ptx_launch(options, std::move(content));
  // Running it unasked would let a stranger pass a program off as a capture.
  throw Refusal(fmt::format(
      "{} is neither a PTX file nor a capture, or its start is damaged; a program goes after "
      "`--`, as in `warpstep run -- {}`",
      path, shell_line({path})));
}

SourceFiles sources_of(const LoneLaunch* launch) {
  const Sources* carried = launch != nullptr ? launch->carried_sources() : nullptr;
  return carried != nullptr ? SourceFiles(*carried) : SourceFiles();
}

void require_launchable(Device& device, const Launch& launch) {
  if (const auto problem = launch_problem(launch)) throw Refusal(*problem);
  require_bounds(launch, launch.kernel.entry.function().bounds);
  if (launch.cooperative) {
    const std::uint64_t each = std::min(kResidentBlocks, kResidentThreads / launch.block.volume());
    require_at_most("blocks at once", launch.grid.volume(), kMultiprocessorCount * each);
  }
  const std::uint64_t fixed = device.program(launch.kernel)->static_shared_bytes;
  require_at_most("bytes of shared memory", fixed + launch.dynamic_shared_bytes, kMostSharedBytes);
}

}  // namespace warpstep::cli
