#include "gdbstub/host/forwarding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "gdbstub/protocol/requests.hpp"

namespace warpstep::gdb {
namespace {

/// %x is a number, %t a thread, %h bytes in hexadecimal, %l a list of numbers, %n a name, %a an
/// annex of `name=number;` pairs, and %* anything.
constexpr auto kPatterns = std::to_array<std::string_view>({
    "g",
    "G%h",
    "p%x",
    "P%x=%h",
    "Hg%t",
    "T%t",
    "D;%x",
    "vKill;%x",
    "qSymbol:%h:%h",
    "qGetTLSAddr:%t,%x,%x",
    "qThreadExtraInfo,%t",
    "qXfer:auxv:read::%x,%x",
    "qXfer:siginfo:read::%x,%x",
    "qXfer:features:read:%n:%x,%x",
    "qXfer:exec-file:read:%l:%x,%x",
    "qXfer:libraries-svr4:read:%a:%x,%x",
    "QProgramSignals:%l",
    "QPassSignals:%l",
    "QCatchSyscalls:%l",
    "vFile:setfs:%x",
    "vFile:open:%h,%x,%x",
    "vFile:pread:%x,%x,%x",
    "vFile:pwrite:%x,%x,%*",
    "vFile:fstat:%x",
    "vFile:stat:%h",
    "vFile:lstat:%h",
    "vFile:close:%x",
    "vFile:readlink:%h",
    "vFile:unlink:%h",
});

constexpr auto kFeatures = std::to_array<std::string_view>({
    "QPassSignals+",
    "QProgramSignals+",
    "QCatchSyscalls+",
    "qXfer:auxv:read+",
    "qXfer:siginfo:read+",
    "qXfer:features:read+",
    "qXfer:exec-file:read+",
    "qXfer:libraries-svr4:read+",
    "augmented-libraries-svr4-read+",
    "multiprocess+",
    "fork-events+",
    "vfork-events+",
    "exec-events+",
});

bool is_list(std::string_view text) {
  Scanner scanner(text);
  while (!scanner.at_end()) {
    scanner.number();
    if (!scanner.at_end()) scanner.expect(';');
  }
  return scanner.complete();
}

bool is_annex(std::string_view text) {
  Scanner scanner(text);
  while (!scanner.at_end()) {
    scanner.field('=');
    if (!is_list(scanner.field(';'))) return false;
  }
  return true;
}

bool is_field(char kind, std::string_view text) {
  Scanner scanner(text);
  switch (kind) {
    case 'x':
      scanner.number();
      return scanner.complete();
    case 't':
      static_cast<void>(read_thread_id(scanner));
      return scanner.complete();
    case 'h':
      return from_hex(text).has_value();
    case 'l':
      return is_list(text);
    case 'a':
      return is_annex(text);
    case 'n':
      return !text.empty();
    default:
      return true;
  }
}

/// Each field of a pattern ends at the character that follows it there, or at the packet's end.
bool matches(std::string_view pattern, std::string_view packet) {
  while (!pattern.empty()) {
    std::size_t taken = 1;
    if (pattern.front() == '%') {
      taken = pattern.size() > 2 ? std::min(packet.find(pattern[2]), packet.size()) : packet.size();
      if (!is_field(pattern[1], packet.substr(0, taken))) return false;
      pattern.remove_prefix(1);
    } else if (!packet.starts_with(pattern.front())) {
      return false;
    }
    pattern.remove_prefix(1);
    packet.remove_prefix(taken);
  }
  return packet.empty();
}

}  // namespace

Forwarding judge_for_host(std::string_view packet) {
  for (const std::string_view pattern : kPatterns) {
    if (!packet.starts_with(pattern.substr(0, pattern.find('%')))) continue;
    return matches(pattern, packet) ? Forwarding::fit : Forwarding::malformed;
  }
  return Forwarding::unknown;
}

std::string host_features(std::string_view reply) {
  std::string kept;
  for (Scanner scanner(reply); !scanner.at_end();) {
    const std::string_view feature = scanner.field(';');
    if (std::find(kFeatures.begin(), kFeatures.end(), feature) != kFeatures.end()) {
      kept += ";" + std::string(feature);
    }
  }
  return kept;
}

std::string stop_field(std::string_view stop, std::string_view name) {
  constexpr std::size_t kSignalLength = 3;
  for (Scanner fields(stop.substr(std::min(stop.size(), kSignalLength))); !fields.at_end();) {
    Scanner field(fields.field(';'));
    if (field.field(':') == name) return std::string(field.take_rest());
  }
  return {};
}

std::string with_runtime_signals(std::string_view packet) {
  // In gdb's numbering: SIGXCPU, SIGPWR, and SIG33 to SIG38.
  constexpr std::array kSignals{0x18, 0x20, 0x2d, 0x2e, 0x2f, 0x30, 0x31, 0x32};
  Scanner scanner(packet);
  scanner.field(':');
  std::set<std::uint64_t> signals(kSignals.begin(), kSignals.end());
  while (!scanner.at_end()) {
    signals.insert(scanner.number());
    scanner.accept(";");
  }
  // gdbserver needs them in ascending order.
  std::string result = "QPassSignals:";
  for (const std::uint64_t signal : signals) result += fmt::format("{:x};", signal);
  return result;
}

}  // namespace warpstep::gdb
