#include "interpreter/timeline/log.hpp"

#include <algorithm>

#include "interpreter/timeline/transfers.hpp"

namespace warpstep::timeline {
namespace {

/// A node of a map, and a block's header on the heap.
constexpr std::uint64_t kNodeBytes = 64;

std::uint64_t bytes_of(const DeviceState& state) {
  std::uint64_t bytes =
      sizeof state + state.queue.entries().size() * (sizeof(WorkQueue::Entry) + 2 * kNodeBytes);
  for (const Block& block : state.blocks) {
    bytes += sizeof block + block.shared.size();
    for (const Warp& warp : block.warps) {
      bytes += sizeof warp + warp.registers.size() * sizeof(CacheLine) + warp.local.size();
    }
  }
  return bytes;
}

std::uint64_t position_of(const Checkpoint& checkpoint) { return checkpoint.at.position; }

}  // namespace

std::shared_ptr<const Layout> layout_of(const GlobalMemory& memory) {
  return std::make_shared<const Layout>(Layout{memory.mappings(), memory.allocations()});
}

const Checkpoint& Log::checkpoint_for(std::uint64_t position) const {
  const auto later = std::ranges::upper_bound(checkpoints, position, {}, position_of);
  return later == checkpoints.begin() ? *later : *std::prev(later);
}

Checkpoint checkpoint_of(const Machine& machine, std::uint64_t next_entry,
                         const std::shared_ptr<const Layout>& layout, Snapshot pages,
                         const Checkpoint* before) {
  const auto state = std::make_shared<DeviceState>(machine.state);
  for (const auto& [id, entry] : machine.state.queue.entries()) {
    state->queue.replace(id, bare(entry.work));
  }
  Checkpoint made{machine.now(), next_entry, state, layout, std::move(pages), bytes_of(*state)};
  if (before == nullptr || before->layout != layout) {
    made.bytes += layout->allocations.size() * (sizeof(Allocation) + sizeof(Mapping) + kNodeBytes);
  }
  for (const auto& [number, table] : made.pages) {
    const bool is_shared =
        before != nullptr && before->pages.contains(number) && before->pages.at(number) == table;
    made.bytes += kNodeBytes + (is_shared ? 0 : table->size() * (sizeof(Chunk) + kNodeBytes));
  }
  return made;
}

void Log::add_checkpoint(const Machine& machine, std::uint64_t next_entry,
                         const std::shared_ptr<const Layout>& layout, PageTables& pages) {
  const std::uint64_t now = machine.environment.position;
  const auto later = std::ranges::lower_bound(checkpoints, now, {}, position_of);
  if (later != checkpoints.end() && later->at.position == now) return;
  const Checkpoint* before = later != checkpoints.begin() ? &*std::prev(later) : nullptr;
  checkpoints.insert(later, checkpoint_of(machine, next_entry, layout, pages.snapshot(), before));
}

std::uint64_t Log::bookkeeping_bytes() const {
  std::uint64_t bytes = entries.size() * (sizeof(Entry) + sizeof(Work) + 2 * kNodeBytes) +
                        index.bytes() +
                        launches.size() * (sizeof(LaunchRecord) + sizeof(Work) + 2 * kNodeBytes) +
                        withheld.size() * kNodeBytes;
  for (const Checkpoint& checkpoint : checkpoints) bytes += checkpoint.bytes;
  return bytes;
}

}  // namespace warpstep::timeline
