#include "gdbstub/session/remote_files.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warpstep::gdb {
namespace {

constexpr std::string_view kBadDescriptor = "F-1,9";

bool has_opened(std::string_view reply) {
  return reply.starts_with('F') && !reply.starts_with("F-");
}

bool is_read_only(std::string_view open_packet) {
  Scanner scanner(open_packet);
  scanner.field(',');
  return scanner.number() == 0;
}

}  // namespace

std::string RemoteFiles::answer(const std::string& packet, std::list<ProcessLine>& lines) {
  const auto line = std::find_if(lines.begin(), lines.end(), [](const ProcessLine& each) {
    return each.is_known && each.is_open();
  });
  if (line == lines.end()) return std::string(kBadDescriptor);
  Scanner scanner(packet);
  scanner.field(':');
  const std::string_view call = scanner.field(':');
  if (call == "open") return open(packet, *line);
  if (call != "pread" && call != "pwrite" && call != "fstat" && call != "close") {
    return line->ask(packet);
  }

  const auto found = files_.find(scanner.number());
  if (found == files_.end()) return std::string(kBadDescriptor);
  File file = found->second;
  if (file.process != line->process && is_read_only(file.open_packet)) {
    const std::string reply = expand_runs(line->ask(file.open_packet));
    if (has_opened(reply))
      found->second = file = {file.open_packet, line->process, reply.substr(1)};
  }
  if (call == "close") files_.erase(found);
  if (file.process != line->process) return std::string(kBadDescriptor);
  return line->ask(fmt::format("vFile:{}:{}{}", call, file.descriptor, scanner.take_rest()));
}

std::string RemoteFiles::open(const std::string& packet, ProcessLine& line) {
  std::string reply = expand_runs(line.ask(packet));
  if (!has_opened(reply)) return reply;
  // gdb keeps a table as long as its highest descriptor.
  std::uint64_t number = 1;
  while (files_.contains(number)) ++number;
  files_[number] = {packet, line.process, reply.substr(1)};
  return fmt::format("F{:x}", number);
}

}  // namespace warpstep::gdb
