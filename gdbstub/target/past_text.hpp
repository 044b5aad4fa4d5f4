// The words for what has happened.
#pragma once

#include <functional>
#include <string>

#include "interpreter/code/source_place.hpp"
#include "interpreter/timeline/timeline.hpp"

namespace warpstep::gdb {

/// The program's call stack at an API call, innermost first; empty if it is not known.
using HostFrames = std::function<std::vector<SourcePlace>(HostSite)>;

/// The user's own line, or the function where the program has no lines.
[[nodiscard]] std::string host_line(const HostFrames& frames, HostSite site);
/// The user's own line among a lane's calls.
[[nodiscard]] std::string source_line(std::span<const Instruction* const> stack);
/// "launch 2 (squash)".
[[nodiscard]] std::string launch_text(const Work& work);
/// "a copy from the host at main.cu:12", "the library call cublasSgemm at main.cu:30", ...
[[nodiscard]] std::string transfer_text(const HostFrames& frames, const Work& work);
/// How far back the history reaches and why, if that is not the start; else empty.
[[nodiscard]] std::string reach_text(Timeline& timeline);

}  // namespace warpstep::gdb
