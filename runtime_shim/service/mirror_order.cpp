#include "runtime_shim/service/mirror_order.hpp"

#include <algorithm>
#include <utility>

#include "interpreter/code/program.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep::service {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kPageSize = 4096;
constexpr std::uint64_t kLargestFlag = 8;
constexpr wire::Range kEverything{0, ~Address{0}};

/// Nothing else reaches the host in a fixed order.
bool could_signal(const Program& program) {
  const auto reaches_host = [](const ptx::Instruction& statement) {
    const auto has = [&](std::string_view word) {
      return statement.name.find(word) != std::string_view::npos;
    };
    return has(".sys") || (has(".volatile") && !has(".shared"));
  };
  return std::ranges::any_of(program.functions, [&](const FunctionInfo& function) {
    return std::ranges::any_of(function.body->instructions, reaches_host);
  });
}

wire::Range hull(wire::Range one, wire::Range other) {
  if (one.size == 0) return other;
  const Address first = std::min(one.address, other.address);
  return {first, std::max(one.end(), other.end()) - first};
}

}  // namespace

void MirrorOrder::add(Device& device, wire::Range mirror) {
  device_ = &device;
  mirrors_[mirror.end()] = mirror.address;
  for (const auto& [id, grid] : device.grids()) on_grid_begin(grid);
}

void MirrorOrder::on_free(const Allocation& allocation, HostSite /*site*/, WarpContext* /*warp*/) {
  mirrors_.erase(mirrors_.upper_bound(allocation.address),
                 mirrors_.upper_bound(allocation.address + allocation.size));
}

bool MirrorOrder::is_mirrored(wire::Range range) const {
  const auto mirror = mirrors_.upper_bound(range.address);
  return mirror != mirrors_.end() && mirror->second < range.end();
}

bool MirrorOrder::is_host_visible(Address address) const {
  const Allocation* allocation =
      is_in_device_arena(address) ? nullptr : device_->memory().find(address);
  return allocation != nullptr && allocation->file_offset.has_value();
}

void MirrorOrder::exchange(wire::Range range) {
  if (mirrors_.empty() || (is_answer_due_ && !line_.answered.await_for(0s))) return;
  line_.address = range.address;
  line_.size = range.size;
  line_.is_asking = true;
  line_.asked.raise();
  is_answer_due_ = !line_.answered.await_for(patience_);
}

void MirrorOrder::on_work_begin(WorkId /*id*/, const Work& work) {
  const auto sets_flag = [this](const auto* transfer) {
    return transfer != nullptr && transfer->extent.bytes() <= kLargestFlag &&
           transfer->to.host == nullptr && is_host_visible(transfer->to.address);
  };
  if (mirrors_.empty()) return;
  if (std::holds_alternative<WaitValue>(work.action) ||
      sets_flag(std::get_if<Copy>(&work.action)) || sets_flag(std::get_if<Fill>(&work.action))) {
    exchange(kEverything);
  }
}

void MirrorOrder::on_grid_begin(const Grid& grid) {
  if (mirrors_.empty() || !could_signal(*grid.program)) return;
  signalling_.insert(grid.id);
  device_->add_observer(*this);
  written_ = kEverything;
}

void MirrorOrder::on_work_end(WorkId id, const Work& /*work*/) {
  if (!signalling_.empty()) written_ = kEverything;
  if (signalling_.erase(id) == 0) return;
  device_->add_observer(*this);
  exchange(kEverything);
}

void MirrorOrder::on_fault(const Fault& /*fault*/) { signalling_.clear(); }

void MirrorOrder::on_access(WarpContext& /*warp*/, MemoryAccess& access) {
  const AccessMode& mode = access.mode;
  if (mode.space != ptx::Space::global) return;
  bool is_flag = false;
  wire::Range writes;
  for (const unsigned lane : EachLane{access.lanes}) {
    const wire::Range bytes{access.address(lane), mode.size};
    is_flag = is_flag || (mode.order != Order::weak && is_host_visible(bytes.address));
    if (!is_mirrored(bytes)) continue;
    const Address page = bytes.address - bytes.address % kPageSize;
    if (fresh_.insert(page).second) exchange({page, kPageSize});
    if (mode.kind != AccessKind::load) writes = hull(writes, bytes);
  }
  if (is_flag && mode.kind != AccessKind::load && written_.size != 0) {
    exchange(std::exchange(written_, {}));
  }
  if (is_flag && mode.kind != AccessKind::store) fresh_.clear();
  if (writes.size != 0) written_ = hull(written_, writes);
}

}  // namespace warpstep::service
