#include "cli/system/console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <new>
#include <tuple>

#include "cli/system/files.hpp"

namespace warpstep::cli {
namespace {

std::mutex writing;
std::atomic<bool> status_is_shown = false;

/// Nothing can be done about a stderr that takes no more.
void replace_status(std::string_view text, bool is_status) {
  const std::lock_guard lock(writing);
  const std::string erase = status_is_shown.exchange(is_status) ? "\r\033[K" : "";
  std::ignore = write_all(STDERR_FILENO, erase + std::string(text));
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void say(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  show(fmt::format("warpstep: {}\n", printable(text)));
}

void say(const std::exception& error) {
  say(dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what());
}

void show(std::string_view lines) { replace_status(lines, false); }

bool has_terminal() {
  const char* type = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || (type != nullptr && std::string_view(type) == "dumb")) {
    return false;
  }
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground <= 0 || foreground == getpgrp();
}

bool has_colour() { return has_terminal() && std::getenv("NO_COLOR") == nullptr; }

void set_status(std::string_view line) {
  replace_status(printable(line).substr(0, terminal_width() - 1), true);
}

void clear_status() {
  if (status_is_shown) replace_status("", false);
}

void forget_status() { status_is_shown = false; }

std::string progress_bar(double fraction) {
  constexpr std::size_t kWidth = 20;
  const auto filled = static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * kWidth);
  return "[" + std::string(filled, '#') + std::string(kWidth - filled, '-') + "]";
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if ((code < ' ' && c != '\n' && c != '\t') || code == 0x7f) {
      shown += fmt::format("\\x{:02x}", code);
    } else {
      shown += c;
    }
  }
  return shown;
}

}  // namespace warpstep::cli
