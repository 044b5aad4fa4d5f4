#include "gdbstub/protocol/socket_owner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

namespace warpstep::gdb {
namespace {

/// What an IPv4 address has in front of it when it is mapped into IPv6.
constexpr std::array<unsigned char, 12> kMappedPrefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

/// As the kernel's tables write it, from the byte `first` on.
std::string table_text(const SocketAddress& address, std::size_t first) {
  std::string text;
  for (std::size_t at = first; at < address.host.size(); at += sizeof(std::uint32_t)) {
    std::uint32_t word = 0;
    std::memcpy(&word, &address.host.at(at), sizeof word);
    text += fmt::format("{:08X}", word);
  }
  return fmt::format("{}:{:04X}", text, address.port);
}

std::optional<uid_t> owner_in(const char* table, const std::string& ends) {
  constexpr int kFieldsBeforeUser = 4;
  std::ifstream file(table);
  for (std::string line; std::getline(file, line);) {
    const std::size_t at = line.find(ends);
    if (at == std::string::npos) continue;
    std::istringstream fields(line.substr(at + ends.size()));
    std::string unused;
    for (int field = 0; field < kFieldsBeforeUser; ++field) fields >> unused;
    uid_t user = 0;
    std::uint64_t inode = 0;
    // A socket that its process has closed has no inode, and may be listed as root's.
    if (fields >> user >> unused >> inode && inode != 0) return user;
  }
  return std::nullopt;
}

}  // namespace

std::optional<uid_t> socket_owner(const SocketAddress& local, const SocketAddress& remote) {
  const auto ends = [&](std::size_t first) {
    return fmt::format(" {} {} ", table_text(local, first), table_text(remote, first));
  };
  // A socket of either version can make an IPv4 connection.
  if (std::equal(kMappedPrefix.begin(), kMappedPrefix.end(), local.host.begin())) {
    if (const auto user = owner_in("/proc/self/net/tcp", ends(kMappedPrefix.size()))) return user;
  }
  return owner_in("/proc/self/net/tcp6", ends(0));
}

}  // namespace warpstep::gdb
