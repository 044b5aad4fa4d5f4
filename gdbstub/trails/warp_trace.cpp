#include <utility>

#include "gdbstub/trails/warp_trace.hpp"

namespace warpstep::gdb {
namespace {

/// Keeps the last steps of one warp in a survey.
class Follower final : public timeline::Traveller {
 public:
  Follower(Device& device, const LaneId& warp, std::deque<Step>& steps)
      : device_(device), warp_(warp), steps_(steps) {}

  [[nodiscard]] Interest interest() const override { return {.sync = true, .memory = true}; }
  void on_restore(bool /*has_jumped*/) override {
    if (const auto view = find_warp(device_, warp_)) trace_bit().set(*view->warp);
  }
  void on_block_begin(const Grid& grid, Block& block) override {
    if (grid.id != warp_.grid || grid.launch().grid.place_of(block.index) != warp_.block) return;
    has_seen_start = true;
    on_restore(true);
  }
  void on_block_end(const Grid& /*grid*/, Block& /*block*/) override { settle(); }
  void before_assignment() override { settle(); }

  void before_instruction(WarpContext& warp, const Instruction& in) override {
    constexpr std::size_t kMostBytes = 50 << 20;
    if (!warp_.in_warp_of(WarpView::of(warp).id(0))) return;
    settle();
    while (in.starts_statement && !steps_.empty() &&
           (bytes_ > kMostBytes || (has_dropped && !steps_.front().in->starts_statement))) {
      bytes_ -= bytes_of(steps_.front());
      steps_.pop_front();
      has_dropped = true;
    }
    const bool goes_on = !in.starts_statement && !steps_.empty();
    const std::uint64_t position =
        goes_on ? steps_.back().position : device_.position() + (in.starts_statement ? 1 : 0);
    steps_.emplace_back(warp, in, position);
    running_ = warp.warp;
  }

  void on_access(WarpContext& warp, MemoryAccess& access) override {
    if (running_ == warp.warp && !access.mode.is_copy()) {
      steps_.back().add(warp, access);
    } else if (running_ != nullptr && steps_.back().in->info->effects.writes_memory()) {
      // Another warp is about to use the memory.
      settle();
    }
  }

  void settle() {
    if (running_ == nullptr) return;
    steps_.back().finish(*std::exchange(running_, nullptr));
    bytes_ += bytes_of(steps_.back());
  }

  bool has_seen_start = false;
  bool has_dropped = false;

 private:
  static std::size_t bytes_of(const Step& step) {
    return sizeof step + (step.sources.size() + step.results.size()) * sizeof(Step::Row) +
           step.depth * sizeof(void*) + step.pieces.size() * 2 * sizeof(Piece);
  }

  Device& device_;
  LaneId warp_;
  std::deque<Step>& steps_;
  const Warp* running_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace

WarpTrace::WarpTrace(Target& target, const LaneId& warp, std::uint64_t before)
    : target_(target), warp_(warp), unread_(before) {
  const timeline::LaunchRecord& launch = target.timeline.log().launches.at(warp.grid);
  grid_ = {.id = warp.grid, .work = launch.work, .program = launch.program};
}

void WarpTrace::read_earlier() {
  steps_.clear();
  Follower follower(target_.device, warp_, steps_);
  const std::optional<std::uint64_t> begin = target_.timeline.survey(unread_, {}, follower);
  follower.settle();
  has_gone_astray_ = !begin;
  if (has_gone_astray_) steps_.clear();
  has_reached_start_ = !follower.has_dropped &&
                       (follower.has_seen_start ||
                        target_.timeline.log().launches.at(warp_.grid).begin >= begin.value_or(0));
  unread_ = follower.has_dropped && begin ? steps_.front().position - 1 : begin.value_or(0);
  index_ = steps_.size();
}

const Step* WarpTrace::previous() {
  while (index_ == 0) {
    if (has_reached_start_ || unread_ <= target_.timeline.start()) return nullptr;
    read_earlier();
  }
  return &steps_[--index_];
}

std::size_t WarpTrace::start_of_statement() const {
  std::size_t first = index_;
  while (first > 0 && steps_[first - 1].position == steps_[index_].position &&
         steps_[first - 1].in->info->origin.statement ==
             steps_[index_].in->info->origin.statement) {
    --first;
  }
  return first;
}

Step WarpTrace::statement() const {
  std::size_t index = start_of_statement();
  Step whole = steps_[index];
  while (++index < steps_.size() && steps_[index].position == whole.position &&
         steps_[index].in->info->origin.statement == whole.in->info->origin.statement) {
    whole.absorb(steps_[index]);
  }
  return whole;
}

void WarpTrace::skip_statement() { index_ = start_of_statement(); }

}  // namespace warpstep::gdb
