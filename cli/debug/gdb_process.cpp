#include "cli/debug/gdb_process.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <utility>

#include "cli/debug/debugger.hpp"
#include "text/text.hpp"

namespace warpstep::cli {

void GdbProcess::connect_to(std::uint16_t port) {
  if (tree_) return answer(std::to_string(port));
  auto [ours, theirs] = socket_pair();
  tree_.emplace(Command{.words = gdb_command(options_.gdb, options_.listen, port,
                                             options_.gdb_commands, options_.batch),
                        .environment = {fmt::format("WARPSTEP_RESTARTS={}", theirs.get())},
                        .inherited = theirs.get()});
  requests_ = std::move(ours);
}

void GdbProcess::answer(const std::string& text) {
  if (std::exchange(owes_answer_, false))
    send(requests_.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

std::optional<std::string> GdbProcess::take_request() {
  constexpr std::size_t kLongestRequest = 1 << 17;
  if (!requests_) return std::nullopt;
  std::string request(kLongestRequest, '\0');
  const ssize_t size = recv(requests_.get(), request.data(), request.size(), MSG_DONTWAIT);
  if (size == 0) requests_.close();
  if (size <= 0) return std::nullopt;
  owes_answer_ = true;
  request.resize(size);
  return request;
}

std::vector<std::string> command_for(const std::vector<std::string>& command,
                                     std::string_view request) {
  const std::size_t end = std::min(request.find('\n'), request.size());
  const std::string_view arguments = trimmed(request.substr(end));
  if (command.empty() || arguments.empty()) return command;
  // A launcher and its options stay.
  const auto program = std::ranges::find(command, base_name(request.substr(0, end)), base_name);
  std::vector<std::string> words{"/bin/sh", "-c", "exec \"$@\" " + std::string(arguments), "sh"};
  words.insert(words.end(), command.begin(),
               std::next(program != command.end() ? program : command.begin()));
  return words;
}

}  // namespace warpstep::cli
