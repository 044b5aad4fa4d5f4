// Work with no host program: a kernel in a PTX file, or a capture.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/options/options.hpp"
#include "cli/report/source_files.hpp"
#include "interpreter/code/source_place.hpp"
#include "interpreter/device/device.hpp"

namespace warpstep::checks {
class Checker;
}

namespace warpstep::cli {

/// Does for a device what a program would. It is for whoever holds that device.
class Host {
 public:
  explicit Host(Device& device) : device_(device) {}
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  /// For a slice. Throws Refusal or ptx::Error.
  virtual Progress advance() { return device_.advance(); }
  [[nodiscard]] virtual bool is_over() const { return device_.queued_work().empty(); }

 protected:
  Device& device_;
};

class Standalone {
 public:
  Standalone() = default;
  Standalone(const Standalone&) = delete;
  Standalone& operator=(const Standalone&) = delete;
  virtual ~Standalone() = default;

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

  /// Loads the code and, for one launch, fills memory and queues it. Destroy the result before the
  /// checker. Throws Refusal or ptx::Error.
  [[nodiscard]] virtual std::unique_ptr<Host> stage(Device& device, checks::Checker& checker) = 0;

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
[[nodiscard]] std::unique_ptr<Standalone> open_launch(const Options& options);

[[nodiscard]] std::unique_ptr<Standalone> open_ptx_launch(const Options& options, std::string text);

/// `launch` is null for a program.
[[nodiscard]] SourceFiles sources_of(const Standalone* launch);

/// Refuses code that the GPU of `--arch` cannot run.
void require_target(const Options& options, const ptx::Module& module);

}  // namespace warpstep::cli
