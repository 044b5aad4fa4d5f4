#include "interpreter/checks/history/pending_reads.hpp"

#include <algorithm>

namespace warpstep::checks {
namespace {

/// Filled memory may never have been touched, so its size alone is no bound.
constexpr std::uint64_t kLargestShare = std::uint64_t{512} << 20;

}  // namespace

std::uint64_t PendingReads::bytes() const {
  std::uint64_t all = 0;
  for (const Launch& launch : launches_) all += launch.reads.bytes();
  return all;
}

void PendingReads::open(WorkId work, Grain grain, std::uint64_t written_bytes) {
  share_ = std::min(written_bytes / 2 * 5, kLargestShare);
  const std::uint64_t held = bytes();
  // The whole room is settled now, so that it does not matter in which order logs grow.
  const std::uint64_t needed = loan_.resize(held - std::min(held, share_));
  const std::uint64_t all = share_ + loan_.resize(needed + budget_.spare_bytes / 2);
  room_ = all - std::min(all, held);
  open_ = &launches_.emplace_back(Launch{work, grain}).reads;
}

void PendingReads::close() {
  const ReadLog* last = std::exchange(open_, nullptr);
  if (last == nullptr) return;
  const auto needless =
      last->bytes() == 0
          ? launches_.end() - 1
          : std::find_if(launches_.begin(), launches_.end(), [&](const Launch& earlier) {
              return &earlier.reads != last && last->repeats(earlier.reads);
            });
  if (needless != launches_.end()) launches_.erase(needless);
  const std::uint64_t held = bytes();
  loan_.resize(held - std::min(held, share_));
}

void PendingReads::drop_settled(const WorkOrder& works) {
  std::erase_if(launches_, [&](const Launch& each) { return works.find(each.work) == nullptr; });
}

}  // namespace warpstep::checks
