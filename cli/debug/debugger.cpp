#include "cli/debug/debugger.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "cli/report/json.hpp"
#include "cli/system/exit.hpp"

namespace warpstep::cli {
namespace {

gdb::Inferior inferior_of(service::Process& process) {
  return {process.pid(), &process.device(),
          [&process](HostSite site) { return process.frames(site); }};
}

service::DebuggerOrder order_for(gdb::HostAction action) {
  return {std::move(action.image), action.trap};
}

/// How this machine reaches a port that listens on `address`.
std::string host_for(std::string_view address) {
  if (address == "0.0.0.0") return "127.0.0.1";
  if (address == "::") return "[::1]";
  return address.find(':') == std::string_view::npos ? std::string(address)
                                                     : fmt::format("[{}]", address);
}

std::filesystem::path shared_file(const char* name) {
  const std::filesystem::path executable = std::filesystem::read_symlink("/proc/self/exe");
  return executable.parent_path().parent_path() / "share/warpstep" / name;
}

}  // namespace

gdb::Options Debugger::with_report(gdb::Options options) {
  options.report = [this] {
    const std::lock_guard lock(mutex_);
    return to_json({.findings = findings_, .cut_short = {cause::kUnfinished}});
  };
  return options;
}

void Debugger::on_finding(const SharedDevice& device, const checks::Finding& finding,
                          const checks::Occasion& occasion, std::string text) {
  {
    const std::lock_guard lock(mutex_);
    findings_.push_back(finding);
  }
  server_.alert(device, {std::move(text), occasion.warp, occasion.lane, occasion.other});
}

service::DebuggerOrder Debugger::module_loaded(service::Process& process,
                                               const service::LoadedModule& module) {
  gdb::NewModule loaded{module.code, module.origin, module.from_cubin, process.is_before_main()};
  for (const service::Shadow& shadow : module.shadows) {
    loaded.shadows.push_back({{shadow.host, shadow.size}, shadow.device});
  }
  return order_for(server_.module_loaded(inferior_of(process), loaded));
}

void Debugger::module_unloading(service::Process& process, const service::LoadedModule& module) {
  server_.module_unloading(inferior_of(process), *module.code);
}

service::DebuggerOrder Debugger::reached_main(service::Process& process, bool has_deferred_code) {
  return order_for(
      server_.reached_main(inferior_of(process), process.main_address(), has_deferred_code));
}

service::DebuggerOrder Debugger::call_failed(service::Process& process, const std::string& call,
                                             const std::string& error) {
  return order_for(
      server_.call_failed(inferior_of(process), fmt::format("{} failed with {}.", call, error)));
}

void Debugger::process_ended(service::Process& process, bool /*in_good_order*/) {
  server_.device_ended(process.device());
}

std::string gdb_script_path() { return shared_file("warpstep_gdb.py"); }

std::string vsix_path() {
  const std::filesystem::path path = shared_file("warpstep.vsix");
  if (std::filesystem::exists(path)) return path;
  throw Refusal(
      "this warpstep was built without its VS Code extension, which takes TypeScript's tsc; run "
      "`scripts/setup build` in its source folder, and build it again");
}

std::vector<std::string> gdb_command(const std::string& gdb, std::string_view address,
                                     std::uint16_t port, const std::vector<std::string>& commands,
                                     bool batch) {
  std::vector<std::string> words{gdb, batch ? "-batch" : "-quiet", "-x", gdb_script_path()};
  // The list of libraries fills a screen, and to quit the pager would drop the connection.
  const std::string connect =
      fmt::format("with pagination off -- with print symbol-loading off -- target remote {}:{}",
                  host_for(address), port);
  // The libraries are on this machine, and a kernel's may be loaded later.
  std::vector<std::string> all{"set sysroot /", "set breakpoint pending on", connect};
  all.insert(all.end(), commands.begin(), commands.end());
  for (std::string& command : all) {
    words.emplace_back("-ex");
    words.push_back(std::move(command));
  }
  return words;
}

}  // namespace warpstep::cli
