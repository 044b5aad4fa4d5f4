#include "cli/capture/recording.hpp"

#include <fmt/core.h>

#include "cli/system/console.hpp"
#include "cli/system/exit.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::cli {

bool names_kernel(std::string_view word, std::string_view linkage_name) {
  if (word == linkage_name) return true;
  const std::string name = ptx::short_name(linkage_name);
  const std::string without_arguments = name.substr(0, name.find('<'));
  return word == name || word == without_arguments ||
         without_arguments.ends_with("::" + std::string(word));
}

bool Recording::wants(Reason reason) const {
  const std::lock_guard lock(mutex_);
  return reason > reason_;
}

bool Recording::claim(Reason reason) {
  const std::lock_guard lock(mutex_);
  if (reason <= reason_) return false;
  reason_ = reason;
  result_ = {.error = "its process ended too abruptly"};
  return true;
}

void Recording::deliver(Reason reason, Result result) {
  const std::lock_guard lock(mutex_);
  if (reason == reason_) result_ = std::move(result);
}

void Recording::save(const OutputFile& file) const {
  const std::string& path = file.path();
  const std::lock_guard lock(mutex_);
  if (reason_ == Reason::none) {
    throw Refusal(fmt::format("{} was not written: there was no launch{}{}", path,
                              wish.launch ? fmt::format(" {}", *wish.launch) : "",
                              wish.kernel.empty() ? "" : " of " + wish.kernel));
  }
  if (!result_.error.empty())
    throw Refusal(fmt::format("{} was not written: {}", path, result_.error));
  file.write(kCaptureSignature, [this](const Sink& sink) {
    result_.run ? encode(*result_.run, sink) : encode(result_.launch.value(), sink);
  });
  const bool is_by_default = reason_ == Reason::first && !wish.is_whole_run;
  say(fmt::format(
      "recorded {} in {}{}", result_.description, path,
      is_by_default ? ", since none failed; --kernel and --launch choose another" : ""));
}

}  // namespace warpstep::cli
