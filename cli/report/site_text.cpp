#include "cli/report/site_text.hpp"

#include <fmt/core.h>

#include "cli/system/console.hpp"
#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

constexpr std::size_t kLongestQuote = 160;
/// Besides the user's frame and the outermost.
constexpr std::size_t kMostCallers = 3;

std::string frame_text(const checks::Site& site, std::size_t index) {
  const SourcePlace& frame = site.frames[index];
  const bool needs_path = index == site.user_frame || !is_library_file(frame.file);
  return printable(fmt::format("#{} {}{}{}\n", index, ptx::brief_name(frame.function),
                               frame.function.empty() ? "" : " at ",
                               needs_path ? to_text(frame) : short_place(frame)));
}

std::string quoted_line(const SourcePlace& frame, const SourceFiles* sources) {
  const std::string line = sources != nullptr ? sources->line(frame.file, frame.line) : "";
  if (line.empty()) return {};
  return fmt::format("       {} | {}\n", frame.line, printable(cut_to(line, kLongestQuote)));
}

/// The callers worth a line: the user's if there are any, the nearest few and the outermost.
std::vector<std::size_t> shown_callers(const checks::Site& site) {
  const bool all_are_library = is_library_file(site.frames[site.user_frame].file);
  std::vector<std::size_t> shown;
  for (std::size_t index = site.user_frame + 1; index < site.frames.size(); ++index) {
    if (!all_are_library && is_library_file(site.frames[index].file)) continue;
    if (shown.size() > kMostCallers) shown.pop_back();
    shown.push_back(index);
  }
  return shown;
}

std::string gap_text(std::size_t frames) {
  return frames == 0 ? "" : fmt::format("    ... {}\n", counted(frames, "more frame"));
}

}  // namespace

std::string frames_text(const checks::Site& site, const SourceFiles* sources) {
  const SourcePlace* user = user_place(site);
  if (user == nullptr) return {};
  std::string text = "    " + frame_text(site, site.user_frame) + quoted_line(*user, sources);
  if (site.user_frame > 0) text += "       calls " + frame_text(site, site.user_frame - 1);
  if (site.user_frame > 1) text += "       and so " + frame_text(site, 0);
  std::size_t next = site.user_frame + 1;
  for (const std::size_t index : shown_callers(site)) {
    text += gap_text(index - next) + "    " + frame_text(site, index);
    next = index + 1;
  }
  return text + gap_text(site.frames.size() - next);
}

std::string frames_in_brief(const checks::Site& site) {
  const SourcePlace* user = user_place(site);
  if (user == nullptr) return {};
  const std::vector<std::size_t> callers = shown_callers(site);
  std::string text = " at " + short_place(*user);
  if (!callers.empty()) text += ", from " + short_place(site.frames[callers.front()]);
  return printable(text);
}

}  // namespace warpstep::cli
