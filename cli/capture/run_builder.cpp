#include "cli/capture/run_builder.hpp"

#include <algorithm>
#include <set>

#include "cli/capture/reachable.hpp"
#include "interpreter/timeline/transfers.hpp"

namespace warpstep::cli {
namespace {

using Step = RunCapture::Step;
using timeline::Entry;

const Work* work_of(const Input& input) {
  const auto* submit = std::get_if<input::Submit>(&input);
  return submit != nullptr ? submit->work.get() : nullptr;
}

const Launch* launch_of(const Input& input) {
  const Work* work = work_of(input);
  return work != nullptr ? std::get_if<Launch>(&work->action) : nullptr;
}

Range range_of(const input::Allocate& made) {
  return Range::of(made.allocation.address, std::max<std::uint64_t>(made.allocation.size, 1));
}

/// Unfinished work might miss the host's later writes.
std::size_t end_of_work(const std::deque<Entry>& entries, std::size_t least) {
  std::set<WorkId> queued;
  std::size_t count = 0;
  for (; count < entries.size() && (count < least || !queued.empty()); ++count) {
    const Input& input = entries[count].input;
    if (const auto* submit = std::get_if<input::Submit>(&input)) queued.insert(submit->id);
    if (const auto* ended = std::get_if<input::Ended>(&input)) queued.erase(ended->id);
    if (std::holds_alternative<input::Recover>(input)) queued.clear();
  }
  return count;
}

/// Puts each input where it holds under any schedule.
class Sequencer {
 public:
  Sequencer(RunCapture& capture, const timeline::Log& log) : capture_(capture), log_(log) {}

  void add(const Entry& entry) {
    const auto* made = std::get_if<input::Allocate>(&entry.input);
    const auto* free = std::get_if<input::Free>(&entry.input);
    const auto* write = std::get_if<input::Write>(&entry.input);
    if (made != nullptr && (made->is_own || !made->allocation.name.empty())) {
      capture_.placements.push_back(*made);
      if (!made->is_own) variables_.insert(made->allocation.address);
    } else if (const auto* load = std::get_if<input::Load>(&entry.input)) {
      loads_.push_back(*load);
    } else if (write != nullptr && write->is_foreign()) {
      if (write->cause != input::Write::Cause::echo) add_foreign_write(entry, *write);
    } else if ((free == nullptr || !variables_.contains(free->address)) &&
               !is_debuggers(entry.input)) {
      add_step(entry);
    }
  }

  void finish() {
    add_modules();
    for (std::vector<Step>& group : groups_) {
      std::ranges::move(group, std::back_inserter(capture_.steps));
    }
  }

 private:
  static bool is_debuggers(const Input& input) {
    const auto* write = std::get_if<input::Write>(&input);
    return (write != nullptr && write->cause == input::Write::Cause::initial_value) ||
           std::holds_alternative<input::Steps>(input) ||
           std::holds_alternative<input::StartBlock>(input) ||
           std::holds_alternative<input::Assign>(input) ||
           std::holds_alternative<input::Faulted>(input);
  }

  void add_step(const Entry& entry) {
    Step step{entry.input, entry.at.milestones, 0, entry.payload};
    if (const auto submit = submits_.find(entry.during); submit != submits_.end()) {
      step.during = entry.during;
      return follow(submit->second, std::move(step));
    }
    const std::size_t group = groups_.size();
    if (const auto* submit = std::get_if<input::Submit>(&entry.input)) {
      submits_[submit->id] = group;
      if (log_.uploads.contains(submit->id)) step.payload = log_.uploads.at(submit->id);
    }
    if (const auto* ended = std::get_if<input::Ended>(&entry.input)) ends_[ended->id] = group;
    if (const auto* made = std::get_if<input::Allocate>(&entry.input)) {
      const Range range = range_of(*made);
      births_.erase(births_.upper_bound(range.begin), births_.lower_bound(range.end));
      births_[range.begin] = group;
    }
    groups_.push_back({std::move(step)});
  }

  /// The device found it only when it looked, and another schedule may look earlier. The host can
  /// have written it at any time since the last work to use that page.
  void add_foreign_write(const Entry& entry, input::Write write) {
    if (write.after != 0 && !ends_.contains(write.after)) {
      groups_.push_back({{write, entry.at.milestones, 0, entry.payload}});
      return;
    }
    const auto later = births_.upper_bound(write.address);
    const std::size_t birth = later != births_.begin() ? std::prev(later)->second : 0;
    const std::size_t group = std::max(birth, write.after != 0 ? ends_.at(write.after) : 0);
    write.cause = input::Write::Cause::host;
    follow(group, {write, 0, 0, entry.payload});
  }

  void follow(std::size_t group, Step step) {
    step.milestones = group != 0 ? groups_[group].front().milestones : 0;
    groups_[group].push_back(std::move(step));
  }

  /// Code that is never launched, and has no variable to copy to, stays out.
  void add_modules() {
    std::set<const LinkedModule*> launched;
    for (const std::vector<Step>& group : groups_) {
      const Launch* launch = group.empty() ? nullptr : launch_of(group.front().input);
      if (launch != nullptr) launched.insert(launch->kernel.module.get());
    }
    std::map<const LinkedModule*, std::uint32_t> numbers;
    for (const auto& [module, is_beside_twin] : loads_) {
      const bool has_variables = std::ranges::any_of(module->units, [](const Unit& unit) {
        return std::ranges::any_of(unit.variable_addresses, [](Address at) { return at != 0; });
      });
      if (!has_variables && !launched.contains(module.get())) continue;
      numbers[module.get()] = capture_.modules.size();
      capture_.modules.push_back(
          {units_of(*module), module->ordinal, is_beside_twin,
           module->resources ? module->resources->known() : ptx::ResourceTable{}});
    }
    for (std::vector<Step>& group : groups_) {
      const Launch* launch = group.empty() ? nullptr : launch_of(group.front().input);
      if (launch == nullptr) continue;
      const Kernel& kernel = launch->kernel;
      group.front().module = numbers.at(kernel.module.get());
      group.front().unit = kernel.entry.unit - kernel.module->units.data();
      group.front().kernel = kernel.entry.function().name;
    }
  }

  RunCapture& capture_;
  const timeline::Log& log_;
  std::vector<input::Load> loads_;
  std::set<Address> variables_;
  /// A step, and those that have been moved up to it. The first is for those before any.
  std::vector<std::vector<Step>> groups_{1};
  // The groups of submissions, of their ends, and of allocations by address.
  std::map<WorkId, std::size_t> submits_;
  std::map<WorkId, std::size_t> ends_;
  std::map<Address, std::size_t> births_;
};

std::vector<Range> destinations_of(const Step& step) {
  if (const auto* write = std::get_if<input::Write>(&step.input))
    return {Range::of(write->address, write->size)};
  const Work* work = work_of(step.input);
  return work != nullptr ? timeline::ranges_of(*work, AccessKind::store) : std::vector<Range>{};
}

void add_pointers_in(const Step& step, Reachable& reachable) {
  std::vector<std::byte> bytes;
  for (const auto& chunk : step.payload.chunks()) {
    bytes.resize(chunk->size());
    chunk->read(bytes.data());
    reachable.add_pointers_in(bytes);
  }
  const Work* work = work_of(step.input);
  for (const Range source :
       work != nullptr ? timeline::ranges_of(*work, AccessKind::load) : std::vector<Range>{}) {
    reachable.add(source.begin);
    reachable.add(source.end);
  }
}

void leave_out_unreachable(RunCapture& capture, const std::vector<Address>& touched) {
  std::vector<Range> allocations;
  std::multimap<Address, Address> aliases;
  std::multimap<Address, const Step*> writers;
  for (const input::Allocate& made : capture.placements) allocations.push_back(range_of(made));
  for (const Step& step : capture.steps) {
    for (const Range range : destinations_of(step)) {
      writers.insert({{range.begin, &step}, {range.end - 1, &step}});
    }
    const auto* made = std::get_if<input::Allocate>(&step.input);
    if (made == nullptr) continue;
    const Address address = made->allocation.address;
    allocations.push_back(range_of(*made));
    if (made->alias_of != 0) aliases.insert({{address, made->alias_of}, {made->alias_of, address}});
  }

  Reachable reachable(std::move(allocations));
  for (const Address address : touched) reachable.add(address);
  for (const Step& step : capture.steps) {
    const Work* work = work_of(step.input);
    const auto* wait = work != nullptr ? std::get_if<WaitValue>(&work->action) : nullptr;
    if (wait != nullptr) reachable.add(wait->address);
    if (const Launch* launch = launch_of(step.input)) reachable.add_pointers_in(launch->arguments);
  }
  for (const input::Allocate& made : capture.placements) reachable.add(made.allocation.address);
  std::set<const Step*> visited;
  reachable.close([&](Range range) {
    for (auto each = aliases.lower_bound(range.begin); each != aliases.lower_bound(range.end);
         ++each) {
      reachable.add(each->second);
    }
    const auto end = writers.lower_bound(range.end);
    for (auto each = writers.lower_bound(range.begin); each != end; ++each) {
      if (visited.insert(each->second).second) add_pointers_in(*each->second, reachable);
    }
  });

  for (Step& step : capture.steps) {
    const auto is_reached = [&](Range range) { return reachable.overlaps(range); };
    if (std::ranges::none_of(destinations_of(step), is_reached)) step.payload = {};
  }
  std::erase_if(capture.steps, [](const Step& step) {
    return std::holds_alternative<input::Write>(step.input) && step.payload.size() == 0;
  });
}

HostSite site_of(const Input& input) {
  return std::visit(
      [](const auto& what) -> HostSite {
        if constexpr (requires { what.site; }) return what.site;
        if constexpr (requires { what.allocation; }) return what.allocation.site;
        if constexpr (requires { what.work->site; }) return what.work->site;
        if constexpr (requires { what.error; }) return what.error.site;
        if constexpr (requires { what.change; }) return what.change.site;
        return 0;
      },
      input);
}

}  // namespace

std::vector<CapturedUnit> units_of(const LinkedModule& module) {
  std::vector<CapturedUnit> units;
  units.reserve(module.units.size());
  for (const Unit& unit : module.units) {
    units.push_back({unit.ptx->name, unit.ptx->text, unit.code_address, unit.variable_addresses});
  }
  return units;
}

void add_run(RunCapture& capture, const timeline::Log& log, std::uint64_t least_entries,
             const std::vector<Address>& touched, const HostFrames& host_frames) {
  Sequencer sequencer(capture, log);
  const std::size_t count = end_of_work(log.entries, least_entries);
  for (std::size_t index = 0; index < count; ++index) sequencer.add(log.entries[index]);
  sequencer.finish();
  leave_out_unreachable(capture, touched);
  for (const Step& step : capture.steps) {
    const HostSite site = site_of(step.input);
    if (site != 0 && !capture.sites.contains(site)) capture.sites[site] = host_frames(site);
  }
}

}  // namespace warpstep::cli
