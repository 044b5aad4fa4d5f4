#include "runtime_shim/wire/channel.hpp"

#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "runtime_shim/wire/encoding.hpp"

namespace warpstep::wire {
namespace {

bool is_closed(int socket) {
  pollfd watched{socket, POLLRDHUP, 0};
  return poll(&watched, 1, 0) > 0;
}

int open_socket(const std::string& name, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{AF_UNIX, {}};
  const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return -1;
  if (TEMP_FAILURE_RETRY(attach(descriptor, reinterpret_cast<sockaddr*>(&address), size)) == 0) {
    return descriptor;
  }
  close(descriptor);
  return -1;
}

/// One byte, with room for the descriptors that travel beside it.
struct FileMessage {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Files))> control{};
  msghdr header{nullptr, 0, &data, 1, control.data(), control.size(), 0};
};

}  // namespace

void Signal::raise() {
  if (state_.exchange(kRaised) == kAwaited) syscall(SYS_futex, &state_, FUTEX_WAKE, 1);
}

void Signal::await(int socket) {
  if (!spin_until([this] { return state_.load() == kRaised; })) {
    std::uint32_t expected = kLow;
    state_.compare_exchange_strong(expected, kAwaited);
    while (state_.load() != kRaised) {
      const timespec patience{0, 250'000'000};
      const bool woken = syscall(SYS_futex, &state_, FUTEX_WAIT, kAwaited, &patience) == 0;
      if (!woken && state_.load() != kRaised && is_closed(socket)) {
        throw BrokenConnection("the connection was closed");
      }
    }
  }
  state_.store(kLow);
}

bool Signal::await_for(std::chrono::nanoseconds limit) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::uint32_t expected = kLow;
  state_.compare_exchange_strong(expected, kAwaited);
  for (; state_.load() != kRaised && limit > 0s;
       limit = deadline - std::chrono::steady_clock::now()) {
    const timespec patience{limit / 1s, (limit % 1s).count()};
    syscall(SYS_futex, &state_, FUTEX_WAIT, kAwaited, &patience);
  }
  return state_.exchange(kLow) == kRaised;
}

void Ring::put(std::uint64_t position, const std::byte* data, std::size_t size) {
  const std::size_t start = position % kCapacity;
  const std::size_t first = std::min(size, kCapacity - start);
  std::copy_n(data, first, bytes_.data() + start);
  std::copy_n(data + first, size - first, bytes_.data());
}

void Ring::get(std::uint64_t position, std::byte* data, std::size_t size) const {
  const std::size_t start = position % kCapacity;
  const std::size_t first = std::min(size, kCapacity - start);
  std::copy_n(bytes_.data() + start, first, data);
  std::copy_n(bytes_.data(), size - first, data + first);
}

void pause_briefly(unsigned round) {
  // Yielding lets the other end run where the two share a core.
  constexpr unsigned kYieldEvery = 8;
  if (round % kYieldEvery == kYieldEvery - 1) {
    sched_yield();
  } else {
    for (int i = 0; i < 4; ++i) __builtin_ia32_pause();
  }
}

Channel* map_channel(int file) {
  void* memory = mmap(nullptr, sizeof(Channel), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) throw BrokenConnection("no memory for the channel");
  return static_cast<Channel*>(memory);
}

int listen_at(const std::string& name) {
  return open_socket(name, [](int descriptor, const sockaddr* address, socklen_t size) {
    return bind(descriptor, address, size) == 0 ? listen(descriptor, SOMAXCONN) : -1;
  });
}

int connect_to(const std::string& name) { return open_socket(name, connect); }

bool send_files(int socket, const Files& files) {
  FileMessage message;
  cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  control->cmsg_len = CMSG_LEN(sizeof files);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(control), files.data(), sizeof files);
  return TEMP_FAILURE_RETRY(sendmsg(socket, &message.header, MSG_NOSIGNAL)) == 1;
}

bool receive_files(int socket, Files& files) {
  FileMessage message;
  if (TEMP_FAILURE_RETRY(recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC)) != 1) return false;
  const cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  if (control == nullptr || control->cmsg_len != CMSG_LEN(sizeof files)) return false;
  std::memcpy(files.data(), CMSG_DATA(control), sizeof files);
  return true;
}

}  // namespace warpstep::wire
