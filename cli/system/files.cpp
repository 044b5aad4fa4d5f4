#include "cli/system/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "cli/system/exit.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

void require_size(const std::string& name, std::uint64_t size, std::uint64_t limit) {
  if (size <= limit) return;
  throw Refusal(fmt::format("{} is larger than the limit of {} MiB", name, limit >> 20));
}

std::string read_rest(int descriptor, const std::string& name, std::uint64_t limit) {
  std::string content;
  std::array<char, 1 << 16> chunk;
  while (true) {
    const ssize_t count = read(descriptor, chunk.data(), chunk.size());
    if (count == 0) return content;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) refuse_for_errno("read " + name);
    content.append(chunk.data(), count);
    require_size(name, content.size(), limit);
  }
}

std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

/// Replacing a link would leave the file that the user meant unchanged.
std::string without_links(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

bool is_same_file(const std::string& one, const std::string& other) {
  if (is_stream(one) || is_stream(other)) return false;
  const auto full_name = [](const std::string& path) {
    const std::string file = without_links(path);
    return without_links(folder_of(file)) + "/" + std::string(base_name(file));
  };
  return full_name(one) == full_name(other);
}

/// Random, because machines that share a folder also share process ids.
std::string draft_name(const std::string& folder) {
  std::uint64_t tag = 0;
  if (getrandom(&tag, sizeof tag, 0) < 0) refuse_for_errno("name a temporary file");
  return fmt::format("{}/.warpstep-{:016x}", folder, tag);
}

bool write_content(const Descriptor& file, const Content& content) {
  struct Failed {};
  try {
    content([&](std::string_view bytes) {
      if (!write_all(file.get(), bytes)) throw Failed{};
    });
    return true;
  } catch (const Failed&) {
    return false;
  }
}

/// The file gets its name only once it is whole, where the file system can do that.
bool write_draft(const std::string& draft, const std::string& replaced, const Content& content,
                 Readers readers) {
  const mode_t mode = readers == Readers::owner_only ? S_IRUSR | S_IWUSR : DEFFILEMODE;
  const auto fill = [&](const Descriptor& file) {
    struct stat facts {};
    if (readers == Readers::as_usual && stat(replaced.c_str(), &facts) == 0) {
      fchmod(file.get(), facts.st_mode & ACCESSPERMS);
    }
    return write_content(file, content) && fdatasync(file.get()) == 0;
  };
  const Descriptor unnamed(open(folder_of(draft).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (unnamed) {
    if (!fill(unnamed)) return false;
    const std::string link = fmt::format("/proc/self/fd/{}", unnamed.get());
    if (linkat(AT_FDCWD, link.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) == 0) {
      return true;
    }
  }
  const Descriptor named(open(draft.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
  return named && fill(named);
}

}  // namespace

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) refuse_for_errno("make a pipe");
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

std::array<Descriptor, 2> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    refuse_for_errno("make a socket");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool is_stream(const std::string& path) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0) return false;
  return !S_ISREG(facts.st_mode) || path == "/dev/stdout" || path == "/dev/stderr" ||
         path.starts_with("/dev/fd/");
}

void refuse_for_errno(std::string_view action) {
  throw Refusal(fmt::format("cannot {}: {}", action, std::strerror(errno)));
}

std::string read_file(const std::string& path, std::uint64_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts {};
  if (!file || fstat(file.get(), &facts) != 0) refuse_for_errno("read " + path);
  require_size(path, facts.st_size, limit);
  return read_rest(file.get(), path, limit);
}

std::optional<std::string> read_if_regular(const std::string& path, std::uint64_t limit) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size == 0 ||
      static_cast<std::uint64_t>(facts.st_size) > limit) {
    return std::nullopt;
  }
  try {
    return read_file(path, limit);
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = write(descriptor, content.data(), content.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) content.remove_prefix(count);
  }
  return true;
}

void write_file(const std::string& path, std::string_view content, Readers readers) {
  write_file(
      path, [content](const Sink& sink) { sink(content); }, readers);
}

void write_file(const std::string& path, const Content& content, Readers readers) {
  if (is_stream(path)) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!file || !write_content(file, content)) refuse_for_errno("write " + path);
    return;
  }
  const std::string target = without_links(path);
  const std::string draft = draft_name(folder_of(target));
  try {
    if (!write_draft(draft, target, content, readers) ||
        rename(draft.c_str(), target.c_str()) != 0) {
      refuse_for_errno("write " + path);
    }
  } catch (const std::exception&) {
    unlink(draft.c_str());
    throw;
  }
}

void require_writable(const std::string& path, const std::vector<std::string>& taken) {
  for (const std::string& other : taken) {
    if (!is_same_file(path, other)) continue;
    throw Refusal(fmt::format("{} is named twice, and writing it would lose one of them", path));
  }
  struct stat facts {};
  const bool exists = stat(path.c_str(), &facts) == 0;
  if (exists && S_ISDIR(facts.st_mode)) {
    throw Refusal(fmt::format("cannot write {}: it is a folder; name a file", path));
  }
  if ((exists && access(path.c_str(), W_OK) != 0) ||
      (!is_stream(path) && access(folder_of(without_links(path)).c_str(), W_OK) != 0)) {
    refuse_for_errno("write " + path);
  }
}

MemoryFile::MemoryFile() : file_(memfd_create("warpstep", MFD_CLOEXEC)) {
  if (!file_) refuse_for_errno("make a file in memory");
  // Several processes may write to it at once.
  fcntl(file_.get(), F_SETFL, O_APPEND);
}

std::string MemoryFile::content() const {
  lseek(file_.get(), 0, SEEK_SET);
  return read_rest(file_.get(), "a file in memory", UINT64_MAX);
}

}  // namespace warpstep::cli
