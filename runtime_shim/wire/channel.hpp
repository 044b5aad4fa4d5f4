// The memory that one program shares with the service: a ring of requests, and mailboxes for the
// replies. While both ends are awake, a request and its reply need no system call. A socket beside
// it wakes the service, and tells each end when the other has gone.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>

namespace warpstep::wire {

struct Settings {
  std::uint32_t device_count = 1;
  /// Names the GPU: see model::device_model.
  std::uint32_t capability = 0;
  bool capture_sites = false;
  bool watch_host_accesses = false;
  bool trace_calls = false;
  bool is_strict = false;
  /// For the handles that processes pass to each other.
  std::uint64_t service_id = 0;
  std::uint64_t process_id = 0;
};

/// A flag that one end waits for.
class Signal {
 public:
  void raise();
  /// Lowers the flag again. Throws BrokenConnection when `socket` is closed meanwhile.
  void await(int socket);
  /// False if the time ran out first.
  [[nodiscard]] bool await_for(std::chrono::nanoseconds limit);

 private:
  enum : std::uint32_t { kLow, kAwaited, kRaised };
  std::atomic<std::uint32_t> state_{kLow};
};

/// A byte stream with one writer and one reader.
class Ring {
 public:
  static constexpr std::size_t kCapacity = std::size_t{1} << 20;

  [[nodiscard]] std::uint64_t written() const { return written_.load(); }
  [[nodiscard]] std::uint64_t consumed() const { return consumed_.load(); }
  void publish(std::uint64_t written) { written_.store(written); }
  void release(std::uint64_t consumed) { consumed_.store(consumed); }
  void put(std::uint64_t position, const std::byte* data, std::size_t size);
  void get(std::uint64_t position, std::byte* data, std::size_t size) const;

 private:
  alignas(64) std::atomic<std::uint64_t> written_;
  alignas(64) std::atomic<std::uint64_t> consumed_;
  alignas(64) std::array<std::byte, kCapacity> bytes_;
};

struct Mailbox {
  static constexpr std::size_t kCapacity = (std::size_t{256} << 10) + 128;

  Signal filled;
  /// Of the whole reply, which comes in parts if it is larger.
  std::uint64_t size;
  std::array<std::byte, kCapacity> bytes;
};

/// By which the service has the client's copy of registered bytes and its own made the same.
struct MirrorLine {
  /// The client raises it too, when it has a new mirror.
  Signal asked;
  Signal answered;
  std::atomic<bool> is_asking;
  std::atomic<std::uint64_t> address;
  std::atomic<std::uint64_t> size;
};

/// Lies in a fresh memory file, and so starts as zeros.
struct Channel {
  static constexpr std::uint32_t kMailboxes = 256;

  Settings settings;
  /// The service sets it before it sleeps; the client clears it and writes to the socket.
  alignas(64) std::atomic<bool> service_sleeps;
  /// The client sets it when the ring is full; the service clears it and raises `room`.
  std::atomic<bool> client_needs_room;
  Signal room;
  MirrorLine mirrors;
  /// Each request is its size as 8 bytes, then an Envelope.
  Ring requests;
  std::array<Mailbox, kMailboxes> mailboxes;
};

void pause_briefly(unsigned round);

/// Looks at `is_ready` for about as long as going to sleep and waking would take.
template <class Condition>
[[nodiscard]] bool spin_until(Condition is_ready) {
  constexpr unsigned kRounds = 160;
  for (unsigned round = 0; round < kRounds; ++round) {
    if (is_ready()) return true;
    pause_briefly(round);
  }
  return is_ready();
}

[[nodiscard]] Channel* map_channel(int file);

/// Sockets in the abstract namespace, which leave no file. They return -1 on failure.
[[nodiscard]] int listen_at(const std::string& name);
[[nodiscard]] int connect_to(const std::string& name);

/// The channel's file, and the file that holds pinned and managed memory.
using Files = std::array<int, 2>;
[[nodiscard]] bool send_files(int socket, const Files& files);
[[nodiscard]] bool receive_files(int socket, Files& files);

}  // namespace warpstep::wire
