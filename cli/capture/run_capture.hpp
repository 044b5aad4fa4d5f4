// A process's whole run, as the inputs of its device. docs/reproducing.md gives the format.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/capture/container.hpp"
#include "cli/report/source_files.hpp"
#include "interpreter/code/source_place.hpp"
#include "interpreter/device/inputs.hpp"
#include "interpreter/timeline/store.hpp"
#include "ptx/machine_code/resources.hpp"

namespace warpstep::cli {

struct CapturedUnit {
  std::string name;
  std::string ptx;
  Address code_address = 0;
  std::vector<Address> variable_addresses;
};

struct RunCapture {
  struct Module {
    std::vector<CapturedUnit> units;
    int device = 0;
    /// As in input::Load.
    bool is_beside_twin = false;
    /// Of the kernels for which they had been found.
    ptx::ResourceTable resources;
  };

  struct Step {
    /// Work is bare, and a launch lacks its kernel.
    Input input;
    /// Instant::milestones when it came.
    std::uint64_t milestones = 0;
    /// If set, it comes when that work begins.
    WorkId during = 0;
    /// What a write or an upload brings. Empty where no kernel can reach that.
    timeline::Payload payload;
    /// For a launch.
    std::uint32_t module = 0;
    std::uint32_t unit = 0;
    std::string kernel;
  };

  unsigned capability = 0;
  Schedule schedule;
  /// What --checks added to the defaults, without which the finding may not repeat.
  std::vector<std::string> added_checks;
  std::vector<Module> modules;
  /// The allocations that loads and kernels will make again, for their addresses.
  std::vector<input::Allocate> placements;
  std::vector<Step> steps;
  std::map<HostSite, std::vector<SourcePlace>> sites;
  /// As Checker::use_host_pages was told.
  std::map<Address, std::uint64_t> host_pages;
  Sources sources;
};

/// Throws Refusal if it is too large.
void encode(const RunCapture& capture, const Sink& sink);
/// Throws Refusal for what a replay could not take safely.
[[nodiscard]] RunCapture decode_run(Unpacker& unpacker);

}  // namespace warpstep::cli
