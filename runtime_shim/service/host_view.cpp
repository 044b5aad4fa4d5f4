#include "runtime_shim/service/host_view.hpp"

#include <algorithm>
#include <cstring>

namespace warpstep::service {

HostView::Sight HostView::sight() const {
  if (!signals_.empty()) return Sight::possible;
  if (queued_launches_ == 0 || shared_.empty()) return Sight::none;
  return kernels_reach_it_ ? Sight::possible : Sight::unlikely;
}

bool HostView::is_shared(Address address) const {
  const auto range = shared_.upper_bound(address);
  return range != shared_.end() && range->second <= address;
}

void HostView::look_for_pointers(const std::byte* bytes, std::size_t size) {
  // Pointers travel in small structures; bulk data is not worth the time.
  constexpr std::size_t kMostBytes = 4096;
  if (kernels_reach_it_ || shared_.empty()) return;
  for (std::size_t at = 0; at + sizeof(Address) <= std::min(size, kMostBytes);
       at += sizeof(Address)) {
    Address word = 0;
    std::memcpy(&word, bytes + at, sizeof word);
    kernels_reach_it_ = kernels_reach_it_ || is_shared(word);
  }
}

void HostView::on_allocate(const Allocation& allocation, WarpContext* /*warp*/) {
  const MemoryKind kind = allocation.kind;
  if (kind != MemoryKind::pinned && kind != MemoryKind::managed && kind != MemoryKind::registered) {
    return;
  }
  shared_[allocation.address + allocation.size] = allocation.address;
  // Kernels know a __managed__ variable by its name.
  kernels_reach_it_ = kernels_reach_it_ || !allocation.name.empty();
}

void HostView::on_free(const Allocation& allocation, HostSite /*site*/, WarpContext* /*warp*/) {
  if (is_shared(allocation.address)) shared_.erase(allocation.address + allocation.size);
  kernels_reach_it_ = kernels_reach_it_ && !shared_.empty();
}

void HostView::on_submit(WorkId id, const Work& work, WarpContext* /*warp*/) {
  const auto* copy = std::get_if<Copy>(&work.action);
  const auto* fill = std::get_if<Fill>(&work.action);
  if (const auto* launch = std::get_if<Launch>(&work.action)) {
    ++queued_launches_;
    look_for_pointers(launch->arguments.data(), launch->arguments.size());
  }
  if (copy != nullptr && copy->from.host != nullptr) {
    look_for_pointers(copy->from.host, copy->extent.width);
  }
  const bool writes = (copy != nullptr && is_shared(copy->to.address)) ||
                      (fill != nullptr && is_shared(fill->to.address));
  if (writes || std::holds_alternative<HostCall>(work.action)) signals_.insert(id);
  const auto* exchange = std::get_if<Exchange>(&work.action);
  if (writes || (copy != nullptr && is_shared(copy->from.address)) ||
      (exchange != nullptr && !exchange->runs.empty() && is_shared(exchange->runs.front().start))) {
    transfers_.insert(id);
  }
}

void HostView::on_work_end(WorkId id, const Work& work) {
  if (std::holds_alternative<Launch>(work.action) && queued_launches_ != 0) --queued_launches_;
  signals_.erase(id);
  transfers_.erase(id);
}

void HostView::on_fault(const Fault& /*fault*/) {
  queued_launches_ = 0;
  signals_.clear();
  transfers_.clear();
}

}  // namespace warpstep::service
