#include "cli/launch/standalone.hpp"

#include <fmt/core.h>

#include "cli/launch/replay.hpp"
#include "cli/system/exit.hpp"
#include "cli/system/files.hpp"
#include "ptx/limits.hpp"
#include "text/text.hpp"

namespace warpstep::cli {

namespace {

std::unique_ptr<Standalone> open_replay(const Options& options, std::string_view file) {
  const std::string& name = options.files.front();
  if (options.launch != LaunchOptions{}) {
    throw Refusal(name + " is a capture, which has its own grid, block and arguments");
  }
  return std::visit([&](auto capture) { return replay_of(options, std::move(capture)); },
                    decode_capture(file, name));
}

}  // namespace

std::unique_ptr<Standalone> open_launch(const Options& options) {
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

SourceFiles sources_of(const Standalone* launch) {
  const Sources* carried = launch != nullptr ? launch->carried_sources() : nullptr;
  return carried != nullptr ? SourceFiles(*carried) : SourceFiles();
}

void require_target(const Options& options, const ptx::Module& module) {
  if (!options.architecture || model::device_model(*options.architecture).runs(module.target))
    return;
  throw Refusal(fmt::format("{} is for {}, which the GPU of --arch sm_{} cannot run", module.name,
                            to_string(module.target), *options.architecture));
}

}  // namespace warpstep::cli
