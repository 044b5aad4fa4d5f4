#include "cli/explore/shared_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace warpstep::cli {
namespace {

using Chunk = std::array<char, 1 << 16>;

/// Reads without taking. Nothing for a device that cannot do that.
std::optional<ssize_t> peek(Chunk& chunk) {
  struct stat facts {};
  fstat(STDIN_FILENO, &facts);
  if (S_ISSOCK(facts.st_mode)) return recv(STDIN_FILENO, chunk.data(), chunk.size(), MSG_PEEK);
  if (S_ISREG(facts.st_mode)) {
    return pread(STDIN_FILENO, chunk.data(), chunk.size(), lseek(STDIN_FILENO, 0, SEEK_CUR));
  }
  if (!S_ISFIFO(facts.st_mode)) return std::nullopt;
  const Pipe copy;
  const ssize_t count = tee(STDIN_FILENO, copy.writer.get(), chunk.size(), SPLICE_F_NONBLOCK);
  return count <= 0 ? count : read(copy.reader.get(), chunk.data(), count);
}

}  // namespace

void SharedInput::note_read(std::size_t size) {
  Chunk unused;
  while (taken_ < size) {
    const ssize_t count = read(STDIN_FILENO, unused.data(), std::min(size - taken_, unused.size()));
    if (count <= 0) return;
    taken_ += count;
  }
}

void SharedInput::look_further() {
  Chunk chunk;
  const std::optional<ssize_t> seen = peek(chunk);
  const ssize_t count = seen ? *seen : read(STDIN_FILENO, chunk.data(), chunk.size());
  has_ended_ = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
  if (count > 0) text_.append(chunk.data(), count);
  if (!seen) taken_ = text_.size();
}

InputPipe::InputPipe(SharedInput& input) : input_(input) {
  // With room for one page, being writable means being empty.
  fcntl(pipe.writer.get(), F_SETPIPE_SZ, 1);
  fcntl(pipe.writer.get(), F_SETFL, O_NONBLOCK);
}

void InputPipe::account() {
  int unread = 0;
  if (!pipe.writer || ioctl(pipe.writer.get(), FIONREAD, &unread) != 0) return;
  read_ = fed_ - unread;
  input_.note_read(read_);
}

void InputPipe::feed() {
  account();
  if (!pipe.writer) return;
  const std::string_view rest = input_.text().substr(fed_);
  const ssize_t count = rest.empty() ? 0 : write(pipe.writer.get(), rest.data(), rest.size());
  if (count > 0) fed_ += count;
  pollfd reader{pipe.writer.get(), 0};
  const bool is_unwanted = poll(&reader, 1, 0) > 0;
  if (is_unwanted) account();
  if (is_unwanted || (input_.has_ended() && is_starved())) pipe.writer.close();
}

bool InputPipe::is_starved() const { return pipe.writer && read_ == input_.text().size(); }

}  // namespace warpstep::cli
