// What the script asks on its own account. It uses a packet for that, since running a `monitor`
// command would make gdb run a breakpoint's commands in the middle of an event.
#include <fmt/core.h>

#include <map>

#include "gdbstub/commands/call.hpp"
#include "gdbstub/commands/commands.hpp"
#include "gdbstub/conditions/compiler.hpp"
#include "gdbstub/conditions/scope.hpp"
#include "interpreter/execution/inspection.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

/// Lines of an address and a condition: all the breakpoints that gdb has there.
std::string conditions_query(const Call& call) {
  Target& target = call.target();
  Points::Filters filters;
  for (const std::string_view line : split(call.text, '\n')) {
    if (line.empty()) continue;
    const std::string_view first = line.substr(0, line.find(' '));
    const Address address = read_number(first);
    AgentExpression filter;
    try {
      filter =
          compile_condition(target.code, address, line.substr(first.size()), Precision::filter);
    } catch (const BeyondCompiler&) {  // NOLINT(bugprone-empty-catch): an empty one lets all pass.
    }
    filters[address].push_back(std::move(filter));
  }
  target.points.set_filters(std::move(filters));
  return {};
}

/// A frame and a name: the address that the variable has whenever it has a value.
std::string slot_query(const Call& call) {
  const auto [viewer, outwards] = frame_at(call);
  const Instruction& at = *call_stack(*viewer.view.warp, viewer.lane).at(outwards);
  const FunctionCode* function = call.target().code.function_of(at);
  if (function == nullptr || call.words.size() != 2) return {};
  const auto entry =
      find_local(*function, function->index_at(function->address_of(at)), call.words[1]);
  const auto roving =
      entry ? function->variables.index_of.find(*entry) : function->variables.index_of.end();
  if (roving == function->variables.index_of.end()) return {};
  return fmt::format("{:#x}", viewer.frame_address(viewer.depth - outwards) + frame_layout::kSlots +
                                  function->slot_of(roving->second) * frame_layout::kSlotSize);
}

}  // namespace

std::pair<Viewer, std::size_t> frame_at(const Call& call) {
  if (call.words.empty()) throw BadUsage{};
  const PrivateAddress address = PrivateAddress::of(read_number(call.words.front()));
  const Target& target = call.target();
  const auto viewer = target.memory.viewer(target.numbers.lane_of(address.number));
  const std::uint64_t depth = frame_layout::depth_of(address.offset);
  if (!viewer || depth > viewer->depth) throw CommandError("That thread has ended.");
  return {*viewer, viewer->depth - depth};
}

std::string run_query(std::string_view line, Settings& settings, Controller* controller) {
  static const std::map<std::string_view, std::string (*)(const Call&)> kHandlers{
      {"conditions", conditions_query},
      {"overview", overview_query},
      {"greeting", [](const Call& /*call*/) { return std::string("warpstep"); }},
      {"library",
       [](const Call& call) { return std::string(is_library_file(call.text) ? "yes" : ""); }},
      {"register", register_query},
      {"registers", frame_registers_query},
      {"slot", slot_query},
  };
  const std::string_view name = line.substr(0, line.find(' '));
  const auto handler = kHandlers.find(name);
  try {
    if (handler == kHandlers.end()) throw BadUsage{};
    return handler->second(Call(line.substr(name.size()), settings, controller));
  } catch (const BadUsage&) {
    return "error: The script does not belong to this version of warpstep.";
  } catch (const CommandError& error) {
    return fmt::format("error: {}", error.what());
  }
}

}  // namespace warpstep::gdb
