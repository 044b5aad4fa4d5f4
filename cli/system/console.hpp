// warpstep's own words, which all go to stderr. Any thread may call these.
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace warpstep::cli {

/// Writes "warpstep: ", the text and a newline.
void say(std::string_view text);
void say(const std::exception& error);
/// Writes the lines as they are.
void show(std::string_view lines);

/// Whether stderr is a terminal with warpstep in the foreground.
[[nodiscard]] bool has_terminal();
[[nodiscard]] bool has_colour();

/// Shows a line on the terminal until it is replaced, cleared, or something else is written.
void set_status(std::string_view line);
void clear_status();
/// For a forked process, whose stderr is not the terminal that shows its parent's line.
void forget_status();
/// "[#####---------------]".
[[nodiscard]] std::string progress_bar(double fraction);

/// Names and paths come from programs and files, and must not steer the terminal.
[[nodiscard]] std::string printable(std::string_view text);

}  // namespace warpstep::cli
