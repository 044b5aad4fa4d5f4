#include "gdbstub/target/past_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "interpreter/execution/inspection.hpp"
#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

std::string user_line(const std::vector<SourcePlace>& frames) {
  if (frames.empty()) return "-";
  const SourcePlace& place = frames[user_frame(frames)];
  if (place.line != 0) return fmt::format("{}:{}", base_name(place.file), place.line);
  return place.function.empty() ? std::string(base_name(place.file)) : place.function;
}

std::vector<SourcePlace> frames_at(const HostFrames& frames, HostSite site) {
  return frames && site != 0 ? frames(site) : std::vector<SourcePlace>{};
}

}  // namespace

std::string host_line(const HostFrames& frames, HostSite site) {
  return user_line(frames_at(frames, site));
}

std::string source_line(std::span<const Instruction* const> stack) {
  return user_line(source_places(stack));
}

std::string launch_text(const Work& work) {
  return fmt::format("launch {} ({})", to_string(work.number),
                     ptx::short_name(std::get<Launch>(work.action).kernel.entry.function().name));
}

std::string transfer_text(const HostFrames& frames, const Work& work) {
  const std::vector<SourcePlace> places = frames_at(frames, work.site);
  const auto stand_in = std::ranges::find(places, kStandInFile, &SourcePlace::file);
  const auto* copy = std::get_if<Copy>(&work.action);
  const auto* fill = std::get_if<Fill>(&work.action);
  std::string what = fill != nullptr && fill->pattern_size != 0 ? "a fill" : "a library call";
  if (copy != nullptr) {
    what = copy->from.host != nullptr ? "a copy from the host"
           : copy->to.host != nullptr ? "a copy to the host"
                                      : "a copy";
  }
  if (stand_in != places.end()) what = "the library call " + stand_in->function;
  return places.empty() ? what : what + " at " + user_line(places);
}

std::string reach_text(Timeline& timeline) {
  if (!timeline.goes_back()) return "No history is kept, since --history-memory is 0.";
  const timeline::Log& log = timeline.log();
  if (!log.is_cut_short) return {};
  const std::string first = log.launches.empty()
                                ? "after the last launch"
                                : "to " + launch_text(*log.launches.begin()->second.work);
  return "The history reaches back only " + first +
         "; for more, raise --history-memory or --history-disk.";
}

}  // namespace warpstep::gdb
