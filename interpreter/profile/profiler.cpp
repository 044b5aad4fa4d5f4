#include "interpreter/profile/profiler.hpp"

#include <algorithm>

#include "interpreter/device/device.hpp"
#include "interpreter/lowering/lower.hpp"
#include "interpreter/profile/kernel_probes.hpp"

namespace warpstep::profile {
namespace {

/// Counters of its own for a batch of blocks that runs ahead.
class Fork final : public Observer {
 public:
  Fork(std::span<std::uint64_t> sums, std::size_t first)
      : sums_(sums), own_(sums.size()), counters_{own_.data(), first} {}

  [[nodiscard]] Interest interest() const override { return {.counters = counters_}; }
  void begin_batch() override { std::ranges::fill(own_, 0); }
  void merge() override {
    for (std::size_t index = 0; index < own_.size(); ++index) sums_[index] += own_[index];
  }

 private:
  std::span<std::uint64_t> sums_;
  std::vector<std::uint64_t> own_;
  Counters counters_;
};

}  // namespace

class Profiler::Counting final : public Observer, public Instrumenter {
 public:
  explicit Counting(Device& device) : device_(device) {
    device.instrument_with(this);
    device.add_observer(*this);
  }
  ~Counting() override {
    device_.instrument_with(nullptr);
    device_.remove_observer(*this);
  }

  void after_decoding(Draft& draft) override {
    // A kernel that is decoded again, for a debugger, may get the address of its old code.
    if (const auto old = kernels_.find(&draft.program); old != kernels_.end()) retire(old);
    const auto first = static_cast<std::uint32_t>(counters_.size());
    kernels_.emplace(&draft.program, Kernel{{draft.program, first}, draft.program.kernel.module})
        .first->second.probes.add_run_probes(draft);
  }

  void after_optimizing(Draft& draft) override {
    KernelProbes& probes = kernels_.at(&draft.program).probes;
    probes.add_cost_probes(draft);
    counters_.resize(probes.end_counter());
    interest_.counters.values = counters_.data();
    device_.add_observer(*this);
  }

  [[nodiscard]] Interest interest() const override { return interest_; }

  [[nodiscard]] std::unique_ptr<Observer> fork(const Grid& grid) override {
    const KernelProbes& probes = kernels_.at(grid.program.get()).probes;
    const std::size_t first = probes.first_counter();
    return std::make_unique<Fork>(std::span(counters_).subspan(first, probes.end_counter() - first),
                                  first);
  }

  void on_grid_begin(const Grid& grid) override {
    if (Kernel* kernel = find(grid)) kernel->was_launched = true;
  }

  void on_unload(const LinkedModule& module) override {
    for (auto kernel = kernels_.begin(); kernel != kernels_.end();) {
      kernel = kernel->second.module.get() == &module ? retire(kernel) : std::next(kernel);
    }
  }

  void on_fault(const Fault& fault) override {
    note_waiting_warps();
    if (fault.instruction == nullptr) return;
    const Block& block = device_.blocks()[fault.warp.block];
    const std::vector<Path>& paths = block.warps[fault.warp.warp].paths;
    if (!paths.empty() && paths.back().wait == Wait::none)
      note_halt(block, *fault.instruction, paths.back().lanes);
  }

  Profile finish() {
    if (!device_.fault()) note_waiting_warps();
    while (!kernels_.empty()) retire(kernels_.begin());
    return std::move(profile_);
  }

 private:
  struct Kernel {
    KernelProbes probes;
    std::shared_ptr<const LinkedModule> module;
    bool was_launched = false;
  };
  using Kernels = std::map<const Program*, Kernel>;

  Kernel* find(const Grid& grid) {
    const auto found = kernels_.find(grid.program.get());
    return found == kernels_.end() ? nullptr : &found->second;
  }

  Kernels::iterator retire(Kernels::iterator kernel) {
    if (kernel->second.was_launched) kernel->second.probes.add_lines(profile_, counters_);
    return kernels_.erase(kernel);
  }

  void note_halt(const Block& block, const Instruction& in, LaneMask lanes) {
    if (Kernel* kernel = find(device_.grids().at(block.grid)))
      kernel->probes.note_halt(in.info->origin, lanes);
  }

  void note_waiting_warps() {
    for (const Block& block : device_.blocks()) {
      for (const unsigned index : EachLane{block.grid != 0 ? block.live_warps : 0}) {
        for (const Path& path : block.warps[index].paths) {
          if (path.wait != Wait::none) note_halt(block, *path.next, path.lanes);
        }
      }
    }
  }

  Device& device_;
  std::vector<std::uint64_t> counters_;
  Interest interest_;
  Kernels kernels_;
  Profile profile_;
};

Profiler::Profiler(Device& device) : counting_(std::make_unique<Counting>(device)) {}

Profiler::~Profiler() = default;

Profile Profiler::finish() { return counting_->finish(); }

}  // namespace warpstep::profile
