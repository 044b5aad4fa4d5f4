// The command table and `dump`. They share a file since the JSON library is slow to compile.
#include "gdbstub/commands/json.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <system_error>
#include <utility>

#include "gdbstub/commands/call.hpp"
#include "gdbstub/commands/json_values.hpp"
#include "gdbstub/commands/table.hpp"
#include "gdbstub/commands/text.hpp"
#include "interpreter/execution/inspection.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::gdb {
namespace {

constexpr int kDumpVersion = 1;

std::string hex_of(const std::byte* bytes, std::size_t size) {
  return to_hex({reinterpret_cast<const char*>(bytes), size});
}

std::string text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json describe_frame(const Warp& warp, unsigned lane, std::size_t frame, const Instruction& at) {
  const FunctionInfo& function = *at.info->origin.function;
  Json registers = Json::object();
  for (std::size_t index = 0; index < function.body->registers.size(); ++index) {
    registers.emplace(function.body->registers[index].name,
                      read_register(warp, lane, frame, function.registers[index]));
    if (function.body->registers[index].type != ptx::Type::b128) continue;
    registers.emplace(function.body->registers[index].name + ".high",
                      read_register(warp, lane, frame, upper_half(function.registers[index])));
  }
  return {{"function", ptx::demangle(function.definition.function().name)},
          {"place", place_text(at)},
          {"ptx_line", ptx_place(at.info->origin).line},
          {"registers", registers}};
}

Json describe_lane(const WarpView& view, unsigned lane) {
  const Warp& warp = *view.warp;
  Json frames = Json::array();
  for (const Instruction* at : call_stack(warp, lane)) {
    frames.push_back(describe_frame(warp, lane, frames.size(), *at));
  }
  return {{"lane", lane},
          {"thread", to_json(view.grid->launch().block.index_at(view.id(lane).thread))},
          {"state", state_text(view, lane)},
          {"frames", frames},
          {"local",
           hex_of(warp.local.data() + std::size_t{lane} * warp.local_stride, warp.local_stride)}};
}

Json describe_warp(const WarpView& view) {
  Json stack = Json::array();
  for (const Path& path : view.warp->paths) {
    stack.push_back(
        {{"lanes", mask_text(path.lanes)},
         {"place", place_text(*path.next)},
         {"reconvergence", path.reconvergence ? Json(place_text(*path.reconvergence)) : Json()}});
  }
  Json lanes = Json::array();
  for (const unsigned lane : EachLane{view.warp->live}) lanes.push_back(describe_lane(view, lane));
  return {{"warp", view.warp->index}, {"stack", stack}, {"lanes", lanes}};
}

Json describe_grid(Device& device, const Grid& grid) {
  Json blocks = Json::array();
  for (Block& block : device.blocks()) {
    if (block.grid != grid.id) continue;
    Json warps = Json::array();
    for (Warp& warp : block.warps) warps.push_back(describe_warp({&grid, &block, &warp}));
    blocks.push_back({{"block", to_json(block.index)},
                      {"shared", hex_of(block.shared.data(), block.shared.size())},
                      {"warps", warps}});
  }
  const Launch& launch = grid.launch();
  return {{"kernel", grid.number},
          {"launch", to_string(grid.work->number)},
          {"name", ptx::demangle(grid.program->name())},
          {"grid_dim", to_json(launch.grid)},
          {"block_dim", to_json(launch.block)},
          {"arguments", hex_of(launch.arguments.data(), launch.arguments.size())},
          {"finished_blocks", grid.finished_blocks},
          {"blocks", blocks}};
}

/// Memory can be far too big to hold twice over, so it goes out piece by piece.
void write_memory(std::ostream& out, const GlobalMemory& memory) {
  constexpr std::uint64_t kPiece = 1 << 16;
  const char* separator = "";
  for (const auto& [address, allocation] : memory.allocations()) {
    out << std::exchange(separator, ",\n") << R"({"address":)" << address << R"(,"size":)"
        << allocation.size << R"(,"name":)" << text_of(allocation.name) << R"(,"bytes":")";
    for (std::uint64_t at = 0; out && at < allocation.size; at += kPiece) {
      out << hex_of(allocation.bytes + at, std::min(kPiece, allocation.size - at));
    }
    out << "\"}";
  }
}

}  // namespace

const std::vector<CommandDescription>& command_descriptions() {
  static const std::vector<CommandDescription> kDescriptions = [] {
    std::vector<CommandDescription> descriptions;
    for (const Json& row : Json::parse(kCommandTable)) {
      descriptions.push_back({row["monitor"], row.value("usage", ""), row["help"]});
    }
    return descriptions;
  }();
  return kDescriptions;
}

std::string dump_command(const Call& call) {
  if (call.words.empty()) throw BadUsage{};
  Device& device = call.target().device;
  Json kernels = Json::array();
  for (const auto& [id, grid] : device.grids()) kernels.push_back(describe_grid(device, grid));

  // The program's data may be secret.
  const std::string path(call.text);
  if (const int file = creat(path.c_str(), S_IRUSR | S_IWUSR); file >= 0) {
    if (struct stat status{}; fstat(file, &status) == 0 && S_ISREG(status.st_mode))
      fchmod(file, S_IRUSR | S_IWUSR);
    close(file);
  }
  std::ofstream out(path);
  out << R"({"version":)" << kDumpVersion << ",\n\"kernels\":" << text_of(kernels)
      << ",\n\"memory\":[\n";
  write_memory(out, device.memory());
  if (!(out << "]}\n" << std::flush)) {
    throw CommandError(
        fmt::format("Cannot write {}: {}.", call.text, std::generic_category().message(errno)));
  }
  return fmt::format("Wrote the device's state to {}.\n", call.text);
}

}  // namespace warpstep::gdb
