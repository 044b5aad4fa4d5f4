#include "interpreter/device/parallel/batch.hpp"

#include "interpreter/execution/executor.hpp"

namespace warpstep {
namespace {

/// What these do depends on the blocks before.
class NoServices final : public DeviceServices {
 public:
  void print(std::string_view /*text*/) override { throw BatchAbandoned(); }
  Address allocate(WarpContext& /*warp*/, std::uint64_t /*size*/,
                   std::uint64_t /*alignment*/) override {
    throw BatchAbandoned();
  }
  bool free(WarpContext& /*warp*/, Address /*address*/) override { throw BatchAbandoned(); }
  Address allocate_internal(WarpContext& /*warp*/, std::uint64_t /*size*/) override {
    throw BatchAbandoned();
  }
  void free_internal(Address /*address*/) override { throw BatchAbandoned(); }
  StreamId new_stream() override { throw BatchAbandoned(); }
  const Program& program(WarpContext& /*warp*/, const Kernel& /*kernel*/) override {
    throw BatchAbandoned();
  }
  WorkId submit(WarpContext& /*warp*/, Work /*work*/) override { throw BatchAbandoned(); }
  std::optional<Dim3> cancel_cluster(WarpContext& /*warp*/) override { throw BatchAbandoned(); }
};

DeviceServices& no_services() {
  static NoServices services;
  return services;
}

}  // namespace

Batch::Batch(const Environment& device, AllocationUses& uses)
    : memory_(*device.memory, uses),
      blocks_(1),
      environment_{.memory = device.memory,
                   .blocks = &blocks_,
                   .services = &no_services(),
                   .speculative_memory = &memory_,
                   .independent_threads = device.independent_threads} {
  blocks_.front().cluster = {0};
}

void Batch::add_fork(std::unique_ptr<Observer> fork) {
  observers_.add(*forks_.emplace_back(std::move(fork)));
}

void Batch::drop_forks() {
  for (const auto& fork : forks_) observers_.remove(*fork);
  forks_.clear();
}

void Batch::forget_memory() {
  memory_.forget_openings();
  context_.forget_global_ranges();
}

bool Batch::run(const Grid& grid, std::uint64_t first, std::uint64_t count,
                const std::function<bool()>& must_stop) {
  try {
    memory_.clear();
    for (const auto& fork : forks_) fork->begin_batch();
    for (std::uint64_t number = first; number < first + count; ++number) {
      if (!run_one(grid, grid.block_in(number, 0), must_stop)) return abandon();
    }
    return true;
  } catch (const std::exception&) {
    // A fault too: it may come of stale memory, and if not, it comes again in the block's turn.
    return abandon();
  }
}

bool Batch::abandon() {
  context_.giving_up = false;
  blocks_.front().prepared_for = 0;
  return false;
}

bool Batch::run_one(const Grid& grid, Dim3 index, const std::function<bool()>& must_stop) {
  Block& block = blocks_.front();
  prepare_block(context_, grid, block, index);
  for (Observer* observer : environment_.sync_observers) observer->on_block_begin(grid, block);
  while (run_block(context_, grid, block) != TurnEnd::reschedule) {
    if (must_stop()) return false;
  }
  if (block.live_warps != 0) return false;
  finish_block(context_, grid, block);
  for (Observer* observer : environment_.sync_observers) observer->on_block_end(grid, block);
  return true;
}

bool Batch::admit(bool may_be_stale) {
  if (may_be_stale && !memory_.is_up_to_date()) return false;
  for (auto fork = forks_.begin(); fork != forks_.end(); ++fork) {
    if ((*fork)->prepare_merge()) continue;
    while (fork != forks_.begin()) (*--fork)->cancel_merge();
    return false;
  }
  for (const auto& fork : forks_) fork->merge();
  memory_.apply_deferred();
  return true;
}

}  // namespace warpstep
