// The resident threads at one place for which a condition holds.
#include <fmt/core.h>

#include <map>

#include "gdbstub/commands/call.hpp"
#include "gdbstub/commands/text.hpp"
#include "gdbstub/conditions/compiler.hpp"
#include "interpreter/execution/inspection.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

constexpr std::size_t kMostBlocksFound = 40;

/// A lane where the condition cannot be computed passes both.
struct Tests {
  AgentExpression holds;
  AgentExpression fails;
};

class Search {
 public:
  explicit Search(const Call& call)
      : target_(call.target()),
        text_(call.text),
        focus_(call.focused_warp()),
        place_(place_text(*path_of(*focus_.warp, call.focus().lane())->next)) {}

  std::string run() {
    std::string listing;
    std::size_t blocks = 0;
    for (const Block& block : target_.device.blocks()) {
      if (block.grid != focus_.grid->id) continue;
      std::vector<std::uint64_t> threads;
      for (const unsigned index : EachLane{block.live_warps}) {
        const auto view = find_warp(target_.device, WarpRef{block.slot, index});
        for (const unsigned lane : EachLane{view ? matching_lanes(*view) : 0})
          threads.push_back(index * kWarpSize + lane);
      }
      matches_ += threads.size();
      if (threads.empty() || ++blocks > kMostBlocksFound) continue;
      listing += fmt::format("block {}: {}\n", to_string(block.index), threads_text(threads));
    }
    if (blocks > kMostBlocksFound)
      listing += fmt::format("... and {}\n", counted(blocks - kMostBlocksFound, "more block"));
    listing += fmt::format("It holds for {} of the {} at {}.\n", matches_,
                           counted(present_, "resident thread"), place_);
    if (unknown_ != 0) listing += fmt::format("For {} of them it cannot be computed.\n", unknown_);
    return listing;
  }

 private:
  [[nodiscard]] std::string threads_text(const std::vector<std::uint64_t>& threads) const {
    const Dim3 extent = focus_.grid->launch().block;
    if (extent.volume() == extent.x) return "threads " + format_ranges(threads);
    std::map<std::uint64_t, std::vector<std::uint64_t>> rows;
    for (const std::uint64_t thread : threads) rows[thread / extent.x].push_back(thread % extent.x);
    std::vector<std::string> parts;
    for (const auto& [row, columns] : rows) {
      parts.push_back(
          fmt::format("([{}],{},{})", format_ranges(columns), row % extent.y, row / extent.y));
    }
    return "threads " + join(parts, " ");
  }

  const Tests& tests_at(Address address) {
    if (const auto found = tests_.find(address); found != tests_.end()) return found->second;
    try {
      return tests_[address] = {
                 compile_condition(target_.code, address, text_, Precision::exact),
                 compile_condition(target_.code, address, "!(" + text_ + ")", Precision::exact)};
    } catch (const BeyondCompiler& error) {
      throw CommandError(
          fmt::format("warpstep cannot evaluate `{}` here. A condition may use variables, members, "
                      "elements and "
                      "C's operators on numbers; `lanes EXPR` takes anything else.",
                      error.what()));
    }
  }

  LaneMask matching_lanes(const WarpView& view) {
    LaneMask matching = 0;
    for (LaneMask left = view.warp->live; left != 0;) {
      const auto viewer = Viewer::of(view, lowest_lane(left), 0);
      const LaneMask lanes = view.companions(lowest_lane(left)) | lane_bit(lowest_lane(left));
      left &= ~lanes;
      if (!viewer || place_text(*viewer->at) != place_) continue;
      const Tests& tests = tests_at(target_.code.address_of(*viewer->at));
      const LaneMask holding = target_.memory.test(tests.holds, *viewer, lanes);
      const LaneMask failing = target_.memory.test(tests.fails, *viewer, lanes);
      present_ += std::popcount(lanes);
      unknown_ += std::popcount(holding & failing);
      matching |= holding & ~failing;
    }
    return matching;
  }

  Target& target_;
  std::string text_;
  WarpView focus_;
  std::string place_;
  std::map<Address, Tests> tests_;
  std::uint64_t present_ = 0;
  std::uint64_t matches_ = 0;
  std::uint64_t unknown_ = 0;
};

}  // namespace

std::string find_command(const Call& call) {
  if (call.words.empty()) throw BadUsage{};
  return Search(call).run();
}

}  // namespace warpstep::gdb
