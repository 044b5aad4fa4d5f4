// Putting captures back on a device.
#pragma once

#include "cli/capture/recorder.hpp"
#include "cli/launch/standalone.hpp"

namespace warpstep::cli {

[[nodiscard]] std::unique_ptr<Standalone> replay_of(const Options& options, Capture capture);
[[nodiscard]] std::unique_ptr<Standalone> replay_of(const Options& options, RunCapture capture);

/// Runs the launch aside, in silence, to see whether it has the mishap again within a time.
[[nodiscard]] bool repeats(const Options& options, const Capture& capture, const Mishap& mishap,
                           std::chrono::steady_clock::duration patience);

struct CapturedModule {
  const std::vector<CapturedUnit>& units;
  const std::vector<Placement>& placements;
  int device = 0;
  /// Of the GPU that the resources are for.
  unsigned capability = 0;
  const ptx::ResourceTable& resources;
};

// These throw Refusal or ptx::Error. `file` is for messages.

[[nodiscard]] std::vector<Placement> placements_of(const std::vector<CapturedUnit>& units);
[[nodiscard]] std::shared_ptr<const LinkedModule> load_captured(const Options& options,
                                                                Device& device,
                                                                const CapturedModule& module);
[[nodiscard]] Kernel kernel_in(std::shared_ptr<const LinkedModule> module, std::uint32_t unit,
                               const std::string& name, const std::string& file);

}  // namespace warpstep::cli
