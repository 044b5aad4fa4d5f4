#include "runtime_shim/service/sharer.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "interpreter/checks/checker.hpp"

namespace warpstep::service {

bool Sharer::start_checks() {
  if (!checks_ && checker_ != nullptr) checks_ = checker_->check_shared_memory(exports_.ledger());
  return checks_ != nullptr;
}

std::set<std::string> Sharer::leave() {
  drop_records();
  for (const auto& [address, id] : std::exchange(lent_, {})) exports_.withdraw(id);
  const std::unique_ptr<checks::SharedMemory> ended = std::move(checks_);
  checker_ = nullptr;
  return ended ? ended->doubts() : std::set<std::string>{};
}

const std::shared_ptr<checks::SharedBytes>& Sharer::bytes_of(Pages& pages, std::uint64_t size) {
  if (!pages.shared && start_checks()) {
    pages.shared = checks::make_shared_bytes(size, pages.written);
    for (const Address view : pages.views) checks_->add_view(view, pages.shared, false);
  }
  return pages.shared;
}

wire::ExportId Sharer::lend(Device& device, const wire::ExportMemory& request) {
  const Address address = request.address;
  if (const auto found = lent_.find(address); found != lent_.end()) return found->second;
  ExportedMemory memory{device.lend(address)};
  if (!memory.pages) return 0;
  const std::uint64_t size = device.memory().find(address)->size;
  const wire::ExportId id = exports_.new_id();
  shares_memory_ = true;
  if (request.file >= 0) {
    exports_.sweep();
    memory.shared = bytes_of(pages_[address], size);
    const std::string path = fmt::format("/proc/{}/fd/{}", pid_, request.file);
    exports_.offer(id, std::move(memory), Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
    return id;
  }
  if (start_checks()) {
    memory.shared = checks::make_shared_bytes(size, {});
    checks_->add_view(address, memory.shared, true);
  }
  exports_.offer(id, std::move(memory));
  return lent_[address] = id;
}

const Allocation* Sharer::borrow(Device& device, AllocationRequest request, wire::ExportId id) {
  const std::optional<ExportedMemory> memory = exports_.memory(id);
  if (!memory) return nullptr;
  request.borrowed = memory->pages;
  const Allocation* allocation = device.allocate(request);
  if (allocation == nullptr) return nullptr;
  shares_memory_ = true;
  if (request.kind == MemoryKind::internal) {
    pages_[allocation->address].shared = memory->shared;
  } else if (memory->shared && start_checks()) {
    checks_->add_view(allocation->address, memory->shared, false);
    checker_->excuse_leak(allocation->address);
  }
  return allocation;
}

void Sharer::add_mapping(const Allocation& view, Address pages) {
  Pages& shown = pages_[pages];
  if ((shown.shared || !shown.views.empty()) && start_checks()) {
    checks_->add_view(view.address, bytes_of(shown, view.size), false);
  } else if (checker_ != nullptr) {
    for (const auto& [offset, size] : shown.written)
      checker_->assume_written(view.address + offset, size);
  }
  shown.views.insert(view.address);
  views_[view.address] = pages;
}

// The checkers hear of the free after this.
void Sharer::keep_written(Pages& pages, const Allocation& view) {
  if (checker_ == nullptr || pages.shared) return;
  auto gaps = checker_->unwritten(view.address, view.size);
  gaps.emplace_back(view.address + view.size, 0);
  pages.written.clear();
  Address from = view.address;
  for (const auto& [start, size] : gaps) {
    if (start != from) pages.written.emplace_back(from - view.address, start - from);
    from = start + size;
  }
}

void Sharer::on_free(const Allocation& allocation, HostSite /*site*/, WarpContext* /*warp*/) {
  const Address address = allocation.address;
  if (const auto lent = lent_.extract(address)) exports_.withdraw(lent.mapped());
  if (const auto view = views_.extract(address)) {
    pages_[view.mapped()].views.erase(address);
    keep_written(pages_[view.mapped()], allocation);
  }
  if (pages_.erase(address) != 0 && shares_memory_) exports_.sweep();
}

std::uint64_t Sharer::record(Device& device, wire::ExportId event, WorkId work) {
  const std::shared_ptr<EventRecord> record = exports_.add_record(event);
  start_checks();
  if (device.is_finished(work) || device.fault()) {
    finish(*record, work);
  } else {
    pending_.emplace(work, record);
  }
  return record->number;
}

void Sharer::finish(EventRecord& record, WorkId work) {
  if (checks_) record.knowledge = checks_->knowledge_at(work);
  record.is_done = true;
}

void Sharer::drop_records() {
  for (const auto& [work, record] : std::exchange(pending_, {})) record->is_done = true;
  awaited_.clear();
}

std::uint64_t Sharer::look_at(wire::ExportId event) {
  last_seen_ = exports_.latest_record(event);
  start_checks();
  return last_seen_ ? last_seen_->number : 0;
}

WaitValue Sharer::await_record() const {
  if (!last_seen_) throw wire::BrokenConnection("a wait for no record");
  return {.elsewhere = {last_seen_, &last_seen_->is_done}};
}

void Sharer::hear_of_waits(SharedDevice& device) {
  if (!checks_) return;
  for (const WorkId work : checks_->take_awaited()) device.use()->note_host_sync(work);
}

Progress Sharer::advance(Device& device, WorkId goal, bool host_waits) {
  std::unique_lock turn(exports_.turns(), std::defer_lock);
  if (shares_memory_) turn.lock();
  // What another process lets begin may end a kernel's polling.
  return device.advance(goal, host_waits && awaited_.empty());
}

void Sharer::on_submit(WorkId id, const Work& work, WarpContext* /*warp*/) {
  const auto* wait = std::get_if<WaitValue>(&work.action);
  if (wait != nullptr && wait->elsewhere) awaited_[id] = last_seen_;
}

void Sharer::on_work_end(WorkId id, const Work& /*work*/) {
  if (const auto awaited = awaited_.extract(id); awaited && checks_) {
    checks_->learn(id, awaited.mapped()->knowledge);
  }
  while (const auto record = pending_.extract(id)) finish(*record.mapped(), id);
}

void Sharer::on_fault(const Fault& /*fault*/) { drop_records(); }

}  // namespace warpstep::service
