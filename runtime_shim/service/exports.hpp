// The memory and events that processes have offered to each other. Any thread may use it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "interpreter/checks/sharing/shared_memory.hpp"
#include "interpreter/memory/global_memory.hpp"
#include "runtime_shim/service/descriptor.hpp"
#include "runtime_shim/wire/messages.hpp"

namespace warpstep::service {

struct ExportedMemory {
  std::shared_ptr<const SharedPages> pages;
  /// Null where nothing is checked.
  std::shared_ptr<checks::SharedBytes> shared;
};

/// One recording of a shared event.
struct EventRecord {
  std::uint64_t number = 0;
  /// Set before `is_done`.
  checks::Knowledge knowledge;
  std::atomic<bool> is_done = false;
};

/// Devices that share memory run a slice each in turn, so that their atomics are atomic.
class Turns {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t taken_ = 0;
  std::uint64_t finished_ = 0;
};

class Exports {
 public:
  [[nodiscard]] wire::ExportId new_id() { return ++count_; }

  /// With a `file`, it lasts until no process has the lock on that file any more.
  void offer(wire::ExportId id, ExportedMemory memory, Descriptor file = {});
  void withdraw(wire::ExportId id);
  [[nodiscard]] std::optional<ExportedMemory> memory(wire::ExportId id);
  /// Drops what only closed files had kept.
  void sweep();

  [[nodiscard]] std::shared_ptr<EventRecord> add_record(wire::ExportId event);
  /// Null if there has been none.
  [[nodiscard]] std::shared_ptr<EventRecord> latest_record(wire::ExportId event);

  [[nodiscard]] const std::shared_ptr<checks::Ledger>& ledger() const { return ledger_; }
  [[nodiscard]] Turns& turns() { return turns_; }

 private:
  std::atomic<std::uint64_t> count_ = 0;
  std::shared_ptr<checks::Ledger> ledger_ = checks::make_ledger();
  Turns turns_;
  std::mutex mutex_;
  std::map<wire::ExportId, ExportedMemory> memory_;
  std::map<wire::ExportId, Descriptor> files_;
  std::map<wire::ExportId, std::shared_ptr<EventRecord>> records_;
};

}  // namespace warpstep::service
