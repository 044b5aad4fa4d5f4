#include "interpreter/device/parallel/run_ahead.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

namespace warpstep {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kNever = ~std::uint64_t{0};
constexpr unsigned kBatchesPerThread = 3;
/// Long enough to hide the hand-over, and short enough that its writes stay in the cache.
constexpr auto kBatchTime = 150us;
/// The time that blocks are watched for, and the least that must be left to be worth waking
/// threads.
constexpr auto kFirstLook = 40us;
constexpr auto kLeastWork = 400us;
/// The program's calls, signals and --timeout are not served during a speculation.
constexpr auto kUsualSpeculation = 20ms;
constexpr auto kLongestSpeculation = 250ms;
/// For a kernel's first, and after one that gained nothing.
constexpr auto kTrialSpeculation = 1ms;
/// New threads take some milliseconds to get their memory, and ending sooner would wait for them.
constexpr auto kFirstSpeculation = 8ms;
constexpr auto kLongestPause = 10s;
/// So that trying costs a kernel that cannot gain less than a tenth.
constexpr int kPauseForLoss = 24;
/// Learning that a launch updates its arrays in place is no reason to stand back.
constexpr unsigned kFreeWidenings = 8;
constexpr std::size_t kMostRecords = 4096;

/// Each batch has a block of its own, and some kernels' blocks take many megabytes.
std::uint64_t affordable_threads(const Grid& grid) {
  constexpr std::uint64_t kBudget = std::uint64_t{256} << 20;
  const Program& program = *grid.program;
  const std::uint64_t warps = round_up(grid.launch().block.volume(), kWarpSize) / kWarpSize;
  const std::uint64_t bytes = warps * (sizeof(Warp) + program.register_bytes +
                                       std::uint64_t{kWarpSize} * program.local_bytes) +
                              program.dynamic_shared_address + grid.launch().dynamic_shared_bytes;
  return kBudget / (kBatchesPerThread * bytes);
}

/// Under a limit on memory, batches could take what the blocks need in their turns.
bool is_memory_limited() {
  constexpr std::array kResources = {RLIMIT_AS, RLIMIT_DATA};
  return std::any_of(kResources.begin(), kResources.end(), [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < (rlim_t{16} << 30);
  });
}

}  // namespace

std::uint64_t RunAhead::try_blocks(const Grid& grid) {
  const Clock::time_point now = Clock::now();
  if (grid.id != grid_) begin_grid(grid, now);
  if (grid.cursor < next_try_) return 0;
  const std::uint64_t left = grid.cluster_count() - grid.cursor;
  if (!machine_.options.eager_jobs && grid.cursor > serial_from_) {
    const std::uint64_t watched = grid.cursor - serial_from_;
    if (now - serial_since_ < kFirstLook) {
      next_try_ = grid.cursor + watched;
      return 0;
    }
    block_time_ = std::max<Clock::duration>((now - serial_since_) / watched, 1ns);
    if (grid.cursor == 1 && block_time_ < kLeastWork) {
      // The first block also paid for the launch.
      stand_back(grid.cursor, now, 0ns);
      return 0;
    }
    if (left < static_cast<std::uint64_t>(kLeastWork / block_time_) ||
        block_time_ > kLongestSpeculation) {
      stand_back(grid.cursor, now, 4 * kLeastWork);
      return 0;
    }
    if (now < record_->not_before) {
      stand_back(grid.cursor, now, record_->not_before - now);
      return 0;
    }
  }
  const auto threads = static_cast<unsigned>(
      std::min({std::uint64_t{machine_.options.jobs}, left, affordable_threads(grid)}));
  const bool can_gain = threads > 1 && !is_memory_limited();
  if (threads == 0 || !(can_gain || machine_.options.eager_jobs) || !grid.started_early.empty() ||
      machine_.environment.counts_statements) {
    next_try_ = kNever;
    return 0;
  }
  const bool is_first = batches_.size() < std::size_t{threads} * kBatchesPerThread;
  if (!prepare_batches(grid, std::size_t{threads} * kBatchesPerThread)) {
    drop_forks();
    next_try_ = 2 * grid.cursor + 1;
    return 0;
  }
  const std::uint64_t count = run_speculation(grid, threads, is_first);
  return count == 0 && next_try_ == grid.cursor ? try_blocks(grid) : count;
}

void RunAhead::begin_grid(const Grid& grid, Clock::time_point now) {
  uses_.clear();
  grid_ = grid.id;
  block_time_ = {};
  widenings_ = 0;
  if (records_.size() > kMostRecords) records_.clear();
  record_ = &records_[grid.program.get()];
  // A short launch may be over before it has learnt how to gain.
  if (const Clock::duration debt = std::exchange(record_->debt, {}); debt > 0ns)
    record_->not_before = std::max(record_->not_before, now + kPauseForLoss * debt);
  serial_since_ = now;
  serial_from_ = grid.cursor;
  const Launch& launch = grid.launch();
  const bool blocks_meet = launch.cooperative || launch.cluster.volume() != 1;
  next_try_ = blocks_meet ? kNever : grid.cursor + (machine_.options.eager_jobs ? 0 : 1);
}

void RunAhead::stand_back(std::uint64_t cursor, Clock::time_point now, Clock::duration time) {
  serial_since_ = now;
  serial_from_ = cursor;
  next_try_ = cursor + 1 + (machine_.options.eager_jobs ? 0 : time / block_time_);
}

void RunAhead::drop_forks() {
  for (Batch& batch : batches_) batch.drop_forks();
}

bool RunAhead::prepare_batches(const Grid& grid, std::size_t count) {
  while (batches_.size() < count) batches_.emplace_back(machine_.environment, uses_);
  for (Observer* observer : machine_.environment.observers) {
    if (observer->interest() == Interest{}) continue;
    for (std::size_t i = 0; i < count; ++i) {
      std::unique_ptr<Observer> fork = observer->fork(grid);
      if (!fork) return false;
      batches_[i].add_fork(std::move(fork));
    }
  }
  return true;
}

std::uint64_t RunAhead::run_speculation(const Grid& grid, unsigned threads, bool is_first) {
  const Clock::time_point start = Clock::now();
  std::vector<std::vector<Batch*>> batches(threads);
  for (unsigned i = 0; i < threads * kBatchesPerThread; ++i) {
    batches_[i].forget_memory();
    batches[i % threads].push_back(&batches_[i]);
  }
  const auto least = record_->is_gaining ? kUsualSpeculation
                     : is_first          ? kFirstSpeculation
                                         : kTrialSpeculation;
  const auto length = std::clamp<Clock::duration>(16 * block_time_, least, kLongestSpeculation);
  Speculation speculation(
      grid,
      {.batch_time = machine_.options.eager_jobs ? 0us : kBatchTime,
       .block_time = block_time_,
       .last_start = start + length,
       .deadline = start + std::clamp<Clock::duration>(64 * length, kLongestSpeculation / 4,
                                                       4 * kLongestSpeculation),
       .has_admitter = record_->needs_admitter && threads > 2},
      std::move(batches));
  pool_.run(threads, [&](unsigned thread) { speculation.work(thread); });
  drop_forks();
  speculation.rethrow();

  const Clock::time_point now = Clock::now();
  const std::uint64_t cursor = grid.cursor + speculation.committed();
  // These blocks may have been longer than those that were watched.
  const Clock::duration serial_time =
      std::max(block_time_ * static_cast<std::int64_t>(speculation.committed()),
               speculation.has_failed() ? 0ns : speculation.least_serial_time());
  const Clock::duration loss = now - start - serial_time;
  // Whether admitting takes twice a thread's share of the time. Tests go both ways in turn.
  record_->needs_admitter = machine_.options.eager_jobs
                                ? !record_->needs_admitter
                                : speculation.admitting_time() * threads > 2 * (now - start);
  record_->is_gaining = loss < 0ns;
  Clock::duration& pause = record_->pause;
  const bool has_learnt = uses_.widen() && ++widenings_ <= kFreeWidenings;
  if (has_learnt || loss < 0ns) record_->debt += loss;
  // The first also pays for the threads and their memory.
  if (has_learnt ||
      (!speculation.has_failed() && (loss < 0ns || is_first || machine_.options.eager_jobs))) {
    if (loss < 0ns) pause = {};
    serial_since_ = now;
    next_try_ = serial_from_ = cursor;
  } else {
    // Without a failure, the system may just have held a thread up.
    const Clock::duration shortest =
        speculation.has_failed() || pause != 0ns
            ? kPauseForLoss * loss
            : 4 * kFirstLook + std::min<Clock::duration>(loss, kTrialSpeculation);
    pause = loss < 0ns
                ? 0ns
                : std::clamp<Clock::duration>(std::max(shortest, 2 * pause), 0ns, kLongestPause);
    record_->not_before = now + pause;
    stand_back(cursor, now, pause);
  }
  blocks_run_ += speculation.committed();
  return speculation.committed();
}

}  // namespace warpstep
