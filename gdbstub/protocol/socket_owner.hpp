// Who is at the other end of a TCP connection within this machine.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>

namespace warpstep::gdb {

struct SocketAddress {
  /// IPv6, or IPv4 mapped into it.
  std::array<unsigned char, 16> host{};
  std::uint16_t port = 0;
};

/// The user whose socket at `local` is connected to `remote`. Nothing if no process on this machine
/// has such a socket open.
[[nodiscard]] std::optional<uid_t> socket_owner(const SocketAddress& local,
                                                const SocketAddress& remote);

}  // namespace warpstep::gdb
