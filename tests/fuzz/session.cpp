// Each line of the input is a packet to the stub of a live device, so that any packet can come in
// any state. A line that starts with '!' is a monitor command.
#include "gdbstub/session/session.hpp"

#include <sstream>

#include "tests/fuzz/target.hpp"

namespace warpstep::gdb {
namespace {

constexpr const char* kPtx = R"(.version 9.0 .target sm_90 .address_size 64
.global .u32 total;
.func add(.reg .b32 x) { .loc 1 2 1
  red.global.add.u32 [total], x; ret; }
.entry k() {
  .reg .b32 %r<3>; .reg .pred %p; .shared .u32 cell; .local .u32 mine;
  .loc 1 5 1
  mov.u32 %r1, %tid.x; st.local.u32 [mine], %r1; setp.lt.u32 %p, %r1, 3;
  @%p bra join;
  .loc 1 6 1
  st.shared.u32 [cell], %r1; call add, (%r1);
join: .loc 1 7 1
  bar.sync 0; ld.shared.u32 %r2, [cell];
}
.file 1 "k.cu")";

class Script : public Stream {
 public:
  std::optional<std::string> receive(bool wait) override {
    if (wait && pending.empty()) return std::nullopt;
    return std::exchange(pending, {});
  }
  void send(std::string_view /*bytes*/) override {}

  std::string pending;
};

/// Leaves out whatever would touch a file.
std::string bytes_for(const std::string& line) {
  for (const char* word : {"vFile", "qRcmd", "dump"}) {
    if (line.find(word) != std::string::npos) return {};
  }
  if (line == "\x03") return line;
  return frame(line.starts_with('!') ? "qRcmd," + to_hex(line.substr(1)) : line);
}

void play(const std::string& input) {
  static const auto code = ptx::Module::parse("k.ptx", kPtx);
  SharedDevice shared({.fidelity = Fidelity::exact});
  const Options options{.kill = [] {}};
  Debuggee debuggee{.target = std::make_unique<Target>(shared, options, [] {})};
  Target& target = *debuggee.target;
  const auto module = target.device.load({code});
  debuggee.image = target.add_modules({module});
  target.device.submit({Launch{{module, *module->find_function("k")}, {2, 1, 1}, {40, 1, 1}}});

  Script script;
  Session session(script, nullptr, debuggee, options);
  std::istringstream lines(input);
  for (std::string line; !session.is_over() && std::getline(lines, line);) {
    script.pending = bytes_for(line);
    session.serve();
    for (int slice = 0; slice < 4 && session.is_running() && !target.is_held(); ++slice) {
      if (target.device.advance() == Progress::done) return session.report_exit(0);
      session.serve();
    }
  }
}

}  // namespace
}  // namespace warpstep::gdb

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  warpstep::gdb::play({data, size});
  return 0;
}
