// The sockets: the only part that knows Boost.Asio.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "gdbstub/protocol/link.hpp"

namespace warpstep::gdb {

/// One thread uses it and its streams, which it must outlive. Any thread may call wake().
class Transport {
 public:
  /// Takes the port, and refuses connections until listen(). Of this machine's users it admits
  /// only our own and `guests`. Throws std::runtime_error.
  Transport(const std::string& address, std::uint16_t port, std::set<uid_t> guests);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  [[nodiscard]] std::uint16_t port() const;
  /// Throws std::runtime_error.
  void listen();
  /// Refuses connections again.
  void stop_listening();
  /// Null if nobody is waiting to connect.
  [[nodiscard]] std::unique_ptr<Stream> accept();
  /// Takes over one end of a socket pair.
  [[nodiscard]] std::unique_ptr<Stream> adopt(int descriptor);

  /// Returns when there may be a connection to accept or a stream to read, after wake(), or when
  /// the time is up.
  void wait(std::optional<std::chrono::milliseconds> limit);
  void wake();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace warpstep::gdb
