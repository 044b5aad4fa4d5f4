// A launch with no host program: a kernel in a PTX file, or a capture.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/options/options.hpp"
#include "cli/report/source_files.hpp"
#include "interpreter/code/source_place.hpp"
#include "interpreter/state/work.hpp"

namespace warpstep {
class Device;
namespace checks {
class Checker;
}
}  // namespace warpstep

namespace warpstep::cli {

class LoneLaunch {
 public:
  LoneLaunch() = default;
  LoneLaunch(const LoneLaunch&) = delete;
  LoneLaunch& operator=(const LoneLaunch&) = delete;
  virtual ~LoneLaunch() = default;

  /// What the command line's options are applied to.
  [[nodiscard]] virtual DeviceOptions device_options() const = 0;
  /// The checks that it asks for besides the defaults.
  [[nodiscard]] virtual std::vector<std::string> added_checks() const { return {}; }
  /// The source files that it brings along; null if they are this machine's.
  [[nodiscard]] virtual const Sources* carried_sources() const { return nullptr; }
  [[nodiscard]] virtual std::vector<SourcePlace> frames(HostSite /*site*/) const { return {}; }
  /// As service::Process::may_touch.
  [[nodiscard]] virtual bool may_touch(Address /*address*/, int /*device*/, bool /*writes*/) const {
    return true;
  }

  /// Loads the code and fills memory. Throws Refusal or ptx::Error.
  [[nodiscard]] virtual Work stage(Device& device, checks::Checker& checker) = 0;

  struct Result {
    std::string path;
    std::string content;
    /// It takes the place of what the kernel was given.
    bool is_input = false;
  };
  /// The files to write once the kernel has ended.
  [[nodiscard]] virtual std::vector<Result> results(const Device& /*device*/) const { return {}; }
};

/// Tells the kinds of file apart by their content. Throws Refusal or ptx::Error.
[[nodiscard]] std::unique_ptr<LoneLaunch> open_launch(const Options& options);

[[nodiscard]] std::unique_ptr<LoneLaunch> open_ptx_launch(const Options& options, std::string text);
[[nodiscard]] std::unique_ptr<LoneLaunch> open_replay(const Options& options,
                                                      std::string_view file);

/// `launch` is null for a program.
[[nodiscard]] SourceFiles sources_of(const LoneLaunch* launch);

/// Refuses code that the GPU of `--arch` cannot run.
void require_target(const Options& options, const ptx::Module& module);

}  // namespace warpstep::cli
