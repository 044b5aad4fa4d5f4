#pragma once

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/warp_context.hpp"

namespace warpstep {

/// A device's observers. It keeps the running warp's view of them up to date.
class ObserverList {
 public:
  explicit ObserverList(WarpContext& context) : context_(context) {}

  void add(Observer& observer) {
    if (std::find(all_.begin(), all_.end(), &observer) == all_.end()) {
      observer.trace_bit_ = unused_trace_bit();
      all_.push_back(&observer);
    }
    refresh();
  }
  void remove(Observer& observer) {
    std::erase(all_, &observer);
    refresh();
  }
  /// Only these hear anything, or all if there are none.
  void mute_all_but(std::vector<Observer*> heard) {
    heard_ = std::move(heard);
    refresh();
  }
  /// This one hears each event after all others.
  void keep_last(Observer* observer) { last_ = observer; }

  /// Calls a member of Observer on each. They may add observers meanwhile.
  template <class Event, class... Arguments>
  void tell(Event event, const Arguments&... arguments) const {
    const std::vector<Observer*>& listening = context_.environment->observers;
    // NOLINTNEXTLINE(modernize-loop-convert)
    for (std::size_t i = 0; i < listening.size(); ++i) (listening[i]->*event)(arguments...);
  }

  /// Reads their interests again.
  void refresh() {
    std::stable_partition(all_.begin(), all_.end(), [&](Observer* each) { return each != last_; });
    Environment& environment = *context_.environment;
    environment.observers.clear();
    environment.sync_observers.clear();
    environment.memory_observers.clear();
    environment.counters = {};
    environment.counts_statements = environment.reports_paths = false;
    // A seed may switch warps at any access.
    context_.reports_loads = context_.reports_writes = environment.random_schedule != nullptr;
    for (Observer* observer : all_) {
      if (!heard_.empty() && std::ranges::count(heard_, observer) == 0) continue;
      const Interest interest = observer->interest();
      environment.observers.push_back(observer);
      if (interest.sync) environment.sync_observers.push_back(observer);
      if (interest.memory || interest.global_writes)
        environment.memory_observers.push_back(observer);
      if (interest.counters.values != nullptr) environment.counters = interest.counters;
      environment.reports_paths |= interest.paths;
      environment.counts_statements |= interest.instructions;
      context_.reports_loads |= interest.memory;
      context_.reports_writes |= interest.memory || interest.global_writes;
    }
    context_.reports_sync = !environment.sync_observers.empty();
  }

 private:
  [[nodiscard]] TraceBit unused_trace_bit() const {
    for (unsigned index = 0; index < 8 * sizeof(Warp::traced); ++index) {
      const auto has_it = [&](const Observer* each) {
        return each->trace_bit() == TraceBit(index);
      };
      if (std::none_of(all_.begin(), all_.end(), has_it)) return TraceBit(index);
    }
    throw std::length_error("a device has more observers than Warp::traced has bits");
  }

  WarpContext& context_;
  std::vector<Observer*> all_;
  std::vector<Observer*> heard_;
  Observer* last_ = nullptr;
};

}  // namespace warpstep
