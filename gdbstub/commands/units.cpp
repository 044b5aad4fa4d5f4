// The state of the mbarriers, and the copies and products that are under way.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "gdbstub/commands/call.hpp"
#include "gdbstub/commands/tensor_memory.hpp"
#include "gdbstub/commands/text.hpp"
#include "interpreter/checks/blocking/stalls.hpp"
#include "interpreter/checks/reporting/memory_place.hpp"
#include "interpreter/execution/inspection.hpp"
#include "interpreter/instructions/async/pending_copies.hpp"
#include "interpreter/instructions/matrix/warpgroup_rules.hpp"
#include "interpreter/instructions/tensor_memory/transfer.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

constexpr std::string_view kHint = "the block in focus comes first";

template <class Visit>
void for_each_resident_block(const Call& call, Visit visit) {
  Device& device = call.target().device;
  const LaneId focus = call.controller().focus().value_or(LaneId{});
  for (const bool has_focus : {true, false}) {
    for (const auto& [id, grid] : device.grids()) {
      for (const auto& [place, block] : resident_blocks(device, grid)) {
        if (has_focus == (id == focus.grid && place == focus.block)) visit(grid, *block);
      }
    }
  }
}

std::string mbarrier_name(const Grid& grid, std::uint32_t address) {
  return checks::SharedLocation(grid, address, sizeof(async::BarrierState)).text();
}

std::string arrivals_text(const async::Contributions& arrivals) {
  std::vector<std::string> parts;
  for (const async::Contribution& each : arrivals.places()) {
    parts.push_back(fmt::format("{} at {}", each.amount, place_text(each.party)));
  }
  return parts.empty() ? "-" : join(parts, ", ");
}

std::string group_text(std::uint32_t commits_since) {
  if (commits_since == 0) return "a group that is not committed";
  return fmt::format("wait_group {}{}", commits_since - 1, commits_since > 1 ? " or less" : "");
}

/// The mbarriers have one address, in one block or several.
std::string signals_text(const Grid& grid, const Block& block,
                         std::span<const async::SharedPlace> barriers) {
  std::string text = "the mbarrier at " + mbarrier_name(grid, barriers.front().offset);
  if (barriers.size() == 1 && barriers.front().rank == block.cluster_rank) return text;
  std::vector<std::uint64_t> ranks;
  for (const async::SharedPlace& each : barriers) ranks.push_back(each.rank);
  return text +
         fmt::format(" of cluster rank{} {}", ranks.size() > 1 ? "s" : "", format_ranges(ranks));
}

/// Operations that differ only in their threads share a row.
class OperationRows {
 public:
  void add(const Party& issuer, LaneMask lanes, std::uint64_t bytes, std::string end) {
    const Row text{std::string(name_for_messages(*issuer.instruction)), place_text(issuer),
                   std::move(end)};
    auto entry = std::find_if(entries_.begin(), entries_.end(),
                              [&](const Entry& each) { return each.text == text; });
    if (entry == entries_.end()) entry = entries_.insert(entry, {text});
    entry->bytes += bytes;
    for (const unsigned lane : EachLane{lanes}) {
      entry->threads.insert(issuer.thread / kWarpSize * kWarpSize + lane);
    }
  }

  void append_to(std::vector<Row>& rows, const Grid& grid, const Block& block) const {
    for (const auto& [text, bytes, threads] : entries_) {
      rows.push_back({to_string(grid.work->number), to_string(block.index),
                      format_ranges({threads.begin(), threads.end()}), text[1],
                      bytes == 0 ? "-" : std::to_string(bytes), text[2], text[0]});
    }
  }

 private:
  struct Entry {
    Row text;
    std::uint64_t bytes = 0;
    std::set<std::uint64_t> threads;
  };
  std::vector<Entry> entries_;
};

void add_tensor_work(Device& device, const Grid& grid, Block& block, OperationRows& operations) {
  for (const tmem::TaskUnderWay& each : tasks_of(device, block)) {
    operations.add(each.issuer, lane_bit(each.issuer.thread % kWarpSize), 0,
                   each.barriers.empty() ? "a tcgen05.commit that has not come"
                                         : signals_text(grid, block, each.barriers));
  }
  const auto* stores = block.attachments.find<tmem::PendingStores>();
  if (stores == nullptr) return;
  for (const tmem::PendingStore& store : *stores) {
    operations.add(store.issuer, store.lanes, store.values.size() * sizeof store.values.front(),
                   "tcgen05.wait::st");
  }
}

}  // namespace

std::string mbarrier_table(const Call& call) {
  std::vector<Row> rows{
      {"Kernel", "Block", "Mbarrier", "Phase", "State", "Has arrived", "In the last phase"}};
  for_each_resident_block(call, [&](const Grid& grid, Block& block) {
    const auto* ledger = block.attachments.find<async::BarrierLedger>();
    if (ledger == nullptr) return;
    for (const auto& [address, record] : *ledger) {
      if (record.status != async::BarrierRecord::Status::live) continue;
      rows.push_back({to_string(grid.work->number), to_string(block.index),
                      mbarrier_name(grid, address),
                      fmt::format("{} (parity {})", record.phase, +record.state.phase),
                      checks::describe_lack(record), arrivals_text(record.arrivals),
                      arrivals_text(record.previous_arrivals)});
    }
  });
  return rows.size() == 1 ? "" : cut_short(rows, kHint);
}

std::string async_command(const Call& call) {
  std::vector<Row> rows{{"Kernel", "Block", "Threads", "Place", "Bytes", "Ends with", "Operation"}};
  for_each_resident_block(call, [&](const Grid& grid, Block& block) {
    OperationRows operations;
    for (const async::CopyUnderWay& copy : async::copies_under_way(block)) {
      operations.add(copy.issuer, copy.lanes, copy.bytes,
                     copy.barrier ? signals_text(grid, block, {&*copy.barrier, 1})
                                  : group_text(copy.commits_since));
    }
    add_tensor_work(call.target().device, grid, block, operations);
    for (Warp& warp : block.warps) {
      for (const matrix::ProductUnderWay& product : matrix::products_under_way(warp)) {
        operations.add(product.issuer, warp.live, 0, group_text(product.commits_since));
      }
    }
    operations.append_to(rows, grid, block);
  });
  return rows.size() == 1 ? "No copy or product is under way.\n" : cut_short(rows, kHint);
}

}  // namespace warpstep::gdb
