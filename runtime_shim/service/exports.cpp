#include "runtime_shim/service/exports.hpp"

#include <sys/file.h>

namespace warpstep::service {

void Turns::lock() {
  std::unique_lock lock(mutex_);
  const std::uint64_t ticket = taken_++;
  changed_.wait(lock, [&] { return finished_ == ticket; });
}

void Turns::unlock() {
  const std::lock_guard lock(mutex_);
  ++finished_;
  changed_.notify_all();
}

void Exports::offer(wire::ExportId id, ExportedMemory memory, Descriptor file) {
  const std::lock_guard lock(mutex_);
  memory_[id] = std::move(memory);
  if (file) files_[id] = std::move(file);
}

void Exports::withdraw(wire::ExportId id) {
  const std::lock_guard lock(mutex_);
  memory_.erase(id);
}

std::optional<ExportedMemory> Exports::memory(wire::ExportId id) {
  const std::lock_guard lock(mutex_);
  const auto found = memory_.find(id);
  return found != memory_.end() ? std::optional(found->second) : std::nullopt;
}

void Exports::sweep() {
  const std::lock_guard lock(mutex_);
  std::erase_if(files_, [this](const auto& entry) {
    return flock(entry.second.get(), LOCK_EX | LOCK_NB) == 0 && memory_.erase(entry.first) != 0;
  });
}

std::shared_ptr<EventRecord> Exports::add_record(wire::ExportId event) {
  auto record = std::make_shared<EventRecord>();
  record->number = new_id();
  const std::lock_guard lock(mutex_);
  return records_[event] = record;
}

std::shared_ptr<EventRecord> Exports::latest_record(wire::ExportId event) {
  const std::lock_guard lock(mutex_);
  const auto found = records_.find(event);
  return found != records_.end() ? found->second : nullptr;
}

}  // namespace warpstep::service
