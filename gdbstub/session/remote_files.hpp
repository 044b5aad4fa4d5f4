// The files that gdb opens through us. It shares them among its inferiors, so one must outlast the
// gdbserver that opened it.
#pragma once

#include <list>
#include <map>
#include <string>

#include "gdbstub/session/process_line.hpp"

namespace warpstep::gdb {

class RemoteFiles {
 public:
  /// Answers a `vFile` packet through the first line that is open.
  [[nodiscard]] std::string answer(const std::string& packet, std::list<ProcessLine>& lines);

 private:
  struct File {
    std::string open_packet;
    pid_t process = 0;
    /// In that process's gdbserver, as it wrote it.
    std::string descriptor;
  };

  [[nodiscard]] std::string open(const std::string& packet, ProcessLine& line);

  /// By the descriptor that gdb has.
  std::map<std::uint64_t, File> files_;
};

}  // namespace warpstep::gdb
