#include "gdbstub/commands/commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "gdbstub/commands/call.hpp"
#include "gdbstub/commands/json.hpp"
#include "gdbstub/commands/tensor_memory.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

constexpr std::string_view kSpaces = " \t";

std::string usage_of(const CommandDescription& command) {
  return std::string(trimmed("monitor " + command.name + " " + command.usage));
}

/// With no argument, it says how the setting stands.
std::string choose(const Call& call, bool& setting, std::string_view on, std::string_view off) {
  if (call.words.empty()) return std::string(setting ? on : off) + "\n";
  if (call.text != on && call.text != off) throw BadUsage{};
  setting = call.text == on;
  return {};
}

std::string other_access_command(const Call& call) {
  if (const auto obstacle = call.controller().aim_at_other_access()) throw CommandError(*obstacle);
  return "The next `reverse-continue` goes to the race's other access.\n";
}

std::string help_command(const Call& /*call*/) {
  std::string text;
  for (const CommandDescription& command : command_descriptions()) {
    text += fmt::format("{}\n    {}\n", usage_of(command), command.help);
  }
  return text;
}

std::string run(const CommandDescription& command, const Call& call) {
  static const std::map<std::string_view, std::string (*)(const Call&)> kHandlers{
      {"focus", focus_command},
      {"kernels", kernels_command},
      {"blocks", blocks_command},
      {"warps", warps_command},
      {"lanes", lanes_command},
      {"threads", threads_command},
      {"barriers", barriers_command},
      {"async", async_command},
      {"tensor", tensor_command},
      {"descriptor", descriptor_command},
      {"registers", registers_command},
      {"stack", stack_command},
      {"ptx", ptx_command},
      {"step", [](const Call& c) { return choose(c, c.settings.step_alone, "thread", "warp"); }},
      {"break-on-launch",
       [](const Call& c) { return choose(c, c.settings.break_on_launch, "on", "off"); }},
      {"api-failures",
       [](const Call& c) { return choose(c, c.settings.stop_at_api_failures, "stop", "ignore"); }},
      {"break-on-nan",
       [](const Call& c) { return choose(c, c.settings.break_on_nan, "on", "off"); }},
      {"launches", launches_command},
      {"launch", launch_command},
      {"history", history_command},
      {"origin", origin_command},
      {"other-access", other_access_command},
      {"find", find_command},
      {"dump", dump_command},
      {"help", help_command},
  };
  try {
    if (command.usage.empty() && !call.words.empty()) throw BadUsage{};
    return kHandlers.at(command.name)(call);
  } catch (const BadUsage&) {
    return "error: Usage: " + usage_of(command) + "\n";
  } catch (const CommandError& error) {
    return fmt::format("error: {}\n", error.what());
  }
}

}  // namespace

Call::Call(std::string_view arguments, Settings& session_settings, Controller* controller)
    : text(trimmed(arguments)), settings(session_settings), controller_(controller) {
  for (std::string_view rest = text; !rest.empty();
       rest = trimmed(rest.substr(words.back().size()))) {
    words.push_back(rest.substr(0, rest.find_first_of(kSpaces)));
  }
}

Controller& Call::controller() const {
  if (controller_ == nullptr) throw CommandError("The program has not loaded any device code.");
  return *controller_;
}

LaneId Call::focus() const {
  const auto lane = controller().focus();
  if (!lane) throw CommandError("No kernel is running.");
  return *lane;
}

WarpView Call::focused_warp() const {
  return find_warp(target().device, focus()).value_or(WarpView{});
}

std::uint64_t read_number(std::string_view word) {
  const auto number =
      word.starts_with("0x") ? parse_number(word.substr(2), 16) : parse_number(word);
  if (!number) throw BadUsage{};
  return *number;
}

std::string run_command(std::string_view line, Settings& settings, Controller* controller,
                        std::function<Address(Address)> behind_shadow) {
  line = trimmed(line);
  const std::string_view name = line.substr(0, line.find_first_of(kSpaces));
  Call call(line.substr(name.size()), settings, controller);
  call.behind_shadow = std::move(behind_shadow);
  for (const CommandDescription& command : command_descriptions()) {
    if (command.name == (name.empty() ? "help" : name)) return run(command, call);
  }
  return fmt::format("error: There is no command `{}`; `monitor help` lists them.\n", name);
}

}  // namespace warpstep::gdb
