#include "cli/system/output_file.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <fstream>

#include "cli/system/exit.hpp"

namespace warpstep::cli {
namespace {

bool starts_alike(const std::string& path, std::string_view content) {
  std::string start(content.size(), '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return content == start;
}

}  // namespace

OutputFile::OutputFile(std::string path, Readers readers)
    : path_(std::move(path)), readers_(readers), before_(version()) {
  if (!before_) return;
  watch_ = Descriptor(inotify_init1(IN_CLOEXEC));
  inotify_add_watch(watch_.get(), path_.c_str(), IN_OPEN);
}

OutputFile::Version OutputFile::version() const {
  struct stat facts {};
  if (is_stream(path_) || stat(path_.c_str(), &facts) != 0 || facts.st_size == 0) return {};
  return std::tuple(facts.st_ino, facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec);
}

bool OutputFile::was_used() const {
  const Version now = version();
  pollfd opened{watch_.get(), POLLIN};
  return now && (now != before_ || poll(&opened, 1, 0) > 0);
}

void OutputFile::write(std::string_view content) const {
  // Each of our formats starts with its name or its version.
  constexpr std::size_t kTellingBytes = 12;
  write(content.substr(0, kTellingBytes), [content](const Sink& sink) { sink(content); });
}

void OutputFile::write(std::string_view start, const Content& content) const {
  if (was_used() && !starts_alike(path_, start)) {
    throw Refusal(fmt::format(
        "{} was not replaced, because it was in use during the run; name another file", path_));
  }
  write_file(path_, content, readers_);
}

}  // namespace warpstep::cli
