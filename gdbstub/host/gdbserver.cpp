#include "gdbstub/host/gdbserver.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include "gdbstub/protocol/helper_process.hpp"
#include "gdbstub/protocol/hex.hpp"

namespace warpstep::gdb {
namespace {

/// A stop by SIGSTOP, in gdb's numbering of signals.
constexpr std::string_view kStopped = "T11";
/// And one by SIGCONT.
constexpr std::string_view kContinued = "T13";

}  // namespace

// Where ptrace is refused, gdbserver hangs in a test of its own instead of saying so.
void require_ptrace() {
  const pid_t child = fork();
  if (child == 0) _exit(ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 ? 0 : 1);
  int status = 0;
  if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || status == 0) return;
  throw HostLost(
      "debugging a program needs ptrace, which is refused here. Start a container with "
      "--cap-add=SYS_PTRACE, set kernel.yama.ptrace_scope to 1 or less, and run warpstep under no "
      "other tracer. A capture from --record can be debugged without it");
}

std::string read_transfer(std::string_view object,
                          const std::function<std::string(const std::string&)>& ask) {
  std::string document;
  for (bool has_more = true; has_more;) {
    const std::string reply =
        ask(fmt::format("qXfer:{}:read::{:x},{:x}", object, document.size(), kMaxPacketSize / 2));
    has_more = reply.starts_with('m') && reply.size() > 1;
    if (has_more || reply.starts_with('l'))
      document += unescape_binary(reply.substr(1)).value_or("");
  }
  return document;
}

std::string point_packet(const PointRequest& point, bool insert) {
  std::string packet =
      fmt::format("{}{},{:x},{:x}", insert ? 'Z' : 'z', static_cast<int>(point.kind),
                  point.range.address, point.range.size);
  for (const std::string& condition : point.conditions) {
    packet += fmt::format(";X{:x},{}", condition.size(), to_hex(condition));
  }
  return packet;
}

class Gdbserver::Helper {
 public:
  explicit Helper(pid_t process) : errors_(memfd_create("gdbserver", MFD_CLOEXEC)) {
    std::array<int, 2> ends{-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    channel = ends[0];
    try {
      pid_ = start_helper({"gdbserver", "--once", "--attach", "-", std::to_string(process)},
                          ends[1], errors_);
    } catch (const std::system_error& error) {
      for (const int descriptor : {ends[0], ends[1], errors_}) close(descriptor);
      throw HostLost(fmt::format("{}; install it (`apt install gdbserver`)", error.what()));
    }
    close(ends[1]);
  }
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() {
    end_helper(pid_);
    close(errors_);
  }

  /// What it wrote to stderr, on one line.
  [[nodiscard]] std::string last_words() const {
    std::string text(1024, '\0');
    text.resize(std::max<ssize_t>(pread(errors_, text.data(), text.size(), 0), 0));
    std::replace(text.begin(), text.end(), '\n', ' ');
    return text;
  }

  int channel = -1;

 private:
  int errors_;
  pid_t pid_ = 0;
};

Gdbserver::Gdbserver(Transport& transport, pid_t process, bool may_have_guards)
    : process_(process),
      may_have_guards_(may_have_guards),
      helper_(std::make_unique<Helper>(process)),
      stream_(transport.adopt(helper_->channel)),
      link_(*stream_, "gdbserver", kMaxReplySize) {
  forward("QStartNoAckMode");
  link_.stop_acknowledging();
  // Without `swbreak` it would leave the program counter inside the instruction at a breakpoint.
  forward("qSupported:swbreak+;hwbreak+");
  // Until it has been asked this, it has no current thread, and some packets crash it.
  forward("?");
}

void Gdbserver::undo_stop_signal() {
  owes_continue_ = true;
  ::kill(process_, SIGCONT);
}

Gdbserver::~Gdbserver() {
  try {
    if (running_) halt();
    if (!has_ended_) forward(fmt::format("Hg{:x}", process_));
    for (const auto& entry : returns_)
      points_.insert({PointKind::breakpoint, {entry.first.address, 1}});
    for (const auto& [kind, range] : points_) {
      if (!has_ended_) forward(point_packet({kind, range}, false));
    }
    if (!has_ended_) forward(fmt::format("D;{:x}", process_));
  } catch (const HostLost&) {  // NOLINT(*-empty-catch): a gdbserver that ends lets go by itself
  }
  // The signal by which we halt the process must not outlast the tracing.
  if (!has_ended_) ::kill(process_, SIGCONT);
}

std::optional<std::string> Gdbserver::receive(bool wait) {
  auto message = link_.receive(wait);
  if (link_.is_closed()) {
    running_ = false;
    throw HostLost(fmt::format(
        "gdbserver ended while it held process {}: {}(it needs permission to ptrace, and no other "
        "debugger may be attached)",
        process_, helper_->last_words()));
  }
  return message ? std::optional(std::move(message->payload)) : std::nullopt;
}

std::string Gdbserver::forward(std::string_view packet) {
  link_.send(packet);
  return receive(true).value_or("");
}

std::string Gdbserver::read_document(std::string_view object) {
  return read_transfer(object, [this](const std::string& packet) { return ask(packet); });
}

void Gdbserver::resume(std::string_view actions, std::string again) {
  // `actions` may be a view of `again_`.
  std::string packet = "vCont" + std::string(actions);
  again_ = std::move(again);
  for (const char* verb : {";C", ";S"}) {
    const std::size_t at = packet.find(verb + std::string(kDisguise));
    if (at != std::string::npos && !disguised_.empty()) packet.replace(at + 2, 2, disguised_);
  }
  link_.send(packet);
  running_ = true;
}

bool Gdbserver::is_our_stop(std::string_view reply) {
  running_ = false;
  has_ended_ = is_exit(reply);
  const std::string text = expand_runs(reply);
  return (text.starts_with(kStopped) && std::exchange(owes_stop_, false)) ||
         (text.starts_with(kContinued) && std::exchange(owes_continue_, false));
}

std::optional<std::string> Gdbserver::poll() {
  auto reply = receive(false);
  if (!reply) return std::nullopt;
  if (!is_our_stop(*reply)) return sift(std::move(*reply));
  end_step_past(false);
  resume(again_, again_);
  return std::nullopt;
}

std::string Gdbserver::change_point(const PointRequest& point, bool insert) {
  const bool is_ours_too =
      !insert && point.kind == PointKind::breakpoint && awaits_return_to(point.range.address);
  std::string reply = is_ours_too ? "OK" : forward(point_packet(point, insert));
  if (!insert) points_.erase({point.kind, point.range});
  if (insert && reply == "OK") points_.insert({point.kind, point.range});
  return reply;
}

void Gdbserver::skip_trap() {
  constexpr std::size_t kPcDigits = 2 * sizeof(std::uint64_t);
  constexpr std::size_t kPcStart = 16 * kPcDigits;
  std::string registers = ask("g");
  if (registers.size() < kPcStart + kPcDigits) return;
  std::string pc = from_hex(registers.substr(kPcStart, kPcDigits)).value_or("");
  for (char& byte : pc) {
    if (++byte != 0) break;
  }
  forward("G" + registers.replace(kPcStart, pc.size() * 2, to_hex(pc)));
}

void Gdbserver::kill() {
  forward(fmt::format("vKill;{:x}", process_));
  has_ended_ = true;
}

// gdbserver's own interrupt is a SIGINT for a whole process group, which other programs would feel.
std::optional<std::string> Gdbserver::halt() {
  if (!running_) return std::nullopt;
  if (!std::exchange(owes_stop_, true)) ::kill(process_, SIGSTOP);
  while (true) {
    std::string reply = receive(true).value_or("");
    if (!is_our_stop(reply)) {
      if (auto stop = sift(std::move(reply))) return stop;
      continue;
    }
    end_step_past(false);
    if (!owes_stop_) return std::nullopt;
    resume(again_, again_);
  }
}

}  // namespace warpstep::gdb
