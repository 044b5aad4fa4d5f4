// Gives a device the inputs of a whole run again.
//
// Under the recorded schedule each comes after as many milestones as it did then. Under another,
// the device gets ahead as it would with a host: by the seed, and as far as the host has waited.
#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "cli/launch/replay.hpp"
#include "cli/system/exit.hpp"
#include "interpreter/checks/checker.hpp"
#include "interpreter/device/linker.hpp"
#include "interpreter/memory/address_map.hpp"
#include "interpreter/timeline/replayer.hpp"
#include "interpreter/timeline/transfers.hpp"
#include "runtime_shim/service/reach.hpp"
#include "runtime_shim/service/sharer.hpp"

namespace warpstep::cli {
namespace {

using Step = RunCapture::Step;

bool goes_on(Progress progress) {
  return progress == Progress::running || progress == Progress::stopped ||
         progress == Progress::round_ended;
}

class Player final : public Host, private Observer {
 public:
  Player(const Options& options, const RunCapture& capture, service::Reach& reach, Device& device,
         checks::Checker& checker)
      : Host(device),
        name_(options.files.front()),
        capture_(capture),
        reach_(reach),
        checker_(checker) {
    const Schedule& schedule = device.options().schedule;
    is_same_schedule_ = schedule.seed == capture.schedule.seed &&
                        schedule.simt == capture.schedule.simt &&
                        schedule.switches == capture.schedule.switches &&
                        device.options().gpu.capability == capture.capability;
    prepare_addresses();
    device.place_by(std::bind_front(&Player::place, this));
    for (const RunCapture::Module& module : capture.modules) load(options, module);
    checker.use_host_pages([&capture](Address first) {
      return capture.host_pages.contains(first) ? capture.host_pages.at(first) : 0;
    });
    sharer_.use_checker(&checker);
    for (Observer* observer : observers()) device.add_observer(*observer);
  }
  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;
  ~Player() override {
    std::ignore = sharer_.leave();
    device_.place_by({});
    for (Observer* observer : observers()) device_.remove_observer(*observer);
  }

  Progress advance() override {
    constexpr unsigned kStepsInSlice = 64;
    for (unsigned count = 0; count < kStepsInSlice && next_ < capture_.steps.size(); ++count) {
      if (const std::optional<Progress> progress = run_up_to(capture_.steps[next_]))
        return *progress;
      give(capture_.steps[next_++]);
    }
    if (next_ < capture_.steps.size()) return Progress::running;
    for (const WorkId call : std::exchange(begun_calls_, {})) finish_call(call);
    const Progress progress = device_.advance();
    is_stuck_ = progress == Progress::waiting_for_host && begun_calls_.empty();
    return progress;
  }

  [[nodiscard]] bool is_over() const override {
    return next_ == capture_.steps.size() && (is_stuck_ || device_.queued_work().empty());
  }

 private:
  std::array<Observer*, 3> observers() { return {this, &reach_, &sharer_}; }

  [[noreturn]] void refuse(std::string_view why) const {
    throw Refusal(fmt::format("the capture {} is damaged: {}", name_, why));
  }

  void prepare_addresses() {
    const auto keep_clear = [&](const input::Allocate& made) {
      device_.memory().stay_above(made.mapping.address + made.mapping.size - 1);
    };
    for (const input::Allocate& made : capture_.placements) {
      keep_clear(made);
      placements_[{made.allocation.kind, made.allocation.name, made.allocation.size}].push_back(
          &made);
    }
    for (const Step& step : capture_.steps) {
      if (const auto* made = std::get_if<input::Allocate>(&step.input)) keep_clear(*made);
    }
  }

  /// The device numbers the pages that it maps by itself from the highest so far.
  AllocationRequest request_for(input::Allocate made) {
    constexpr std::uint64_t kRoomForOwnPages = std::uint64_t{1} << 32;
    Mapping& mapping = made.mapping;
    const std::pair fresh(last_pages_ += kRoomForOwnPages, mapping.pages_size);
    std::tie(mapping.pages, mapping.pages_size) =
        in_arena(mapping.address, kReservationArena)
            ? shared_pages_.try_emplace(mapping.pages, fresh).first->second
            : fresh;
    return timeline::request_for(made);
  }

  /// The host may have passed such an address on, so it should be the same again.
  void place(AllocationRequest& request) {
    auto& known = placements_[{request.kind, request.name, request.size}];
    while (!known.empty() && device_.memory().find(known.front()->allocation.address) != nullptr)
      known.pop_front();
    if (known.empty()) return;
    request = request_for(*known.front());
    known.pop_front();
  }

  void load(const Options& options, const RunCapture::Module& module) {
    std::vector<Placement> placements = placements_of(module.units);
    if (module.is_beside_twin) {
      LinkedModule twin;
      for (const Placement& each : placements)
        twin.units.push_back({.variable_addresses = each.variable_addresses});
      placements = placements_beside(twin);
    }
    modules_.push_back(load_captured(
        options, device_,
        {module.units, placements, module.device, capture_.capability, module.resources}));
  }

  [[nodiscard]] WorkId id_of(WorkId recorded) const {
    return ids_.contains(recorded) ? ids_.at(recorded) : 0;
  }

  /// Nothing once the step may come.
  std::optional<Progress> run_up_to(const Step& step) {
    const auto* write = std::get_if<input::Write>(&step.input);
    const bool is_signal = write != nullptr && write->cause == input::Write::Cause::signal;
    // The kernel saw the last signal before this one came, which here takes a round of polling.
    if (is_signal && last_signal_ == step.milestones) {
      last_signal_.reset();
      ++extra_milestones_;
    }
    const std::uint64_t due = step.milestones + extra_milestones_;
    if (is_same_schedule_ && device_.now().milestones < due) {
      const std::uint64_t before = device_.now().milestones;
      device_.pause_at(Instant{0, due});
      const Progress progress = device_.advance(kAllWork, false);
      device_.pause_at(std::nullopt);
      if (goes_on(progress) || device_.now().milestones != before) return Progress::running;
    }
    if (goal_ != 0) {
      const Progress progress = device_.advance(goal_, false);
      if (progress == Progress::round_ended ? --rounds_left_ != 0 : goes_on(progress))
        return Progress::running;
      goal_ = 0;
    }
    if (!is_same_schedule_ && is_signal && goes_on(device_.advance(kAllWork, false)))
      return Progress::running;
    if (const auto* sync = std::get_if<input::HostSync>(&step.input))
      return wait_for(id_of(sync->id));
    if (const auto* call = std::get_if<input::FinishCall>(&step.input)) {
      return begun_calls_.contains(id_of(call->id)) ? std::nullopt : wait_for(id_of(call->id));
    }
    // What touches memory outside any stream must not come earlier than it did.
    const bool is_in_stream = step.during != 0 ||
                              std::holds_alternative<input::Submit>(step.input) ||
                              std::holds_alternative<input::Ended>(step.input) ||
                              std::holds_alternative<input::Allocate>(step.input);
    for (; !is_in_stream && !ended_.empty(); ended_.pop_front()) {
      if (const std::optional<Progress> progress = wait_for(ended_.front())) return progress;
    }
    return std::nullopt;
  }

  std::optional<Progress> wait_for(WorkId id) {
    if (device_.is_finished(id)) return std::nullopt;
    const Progress progress = device_.advance(id);
    if (progress == Progress::waiting_for_host) return std::nullopt;
    return progress == Progress::deadlock ? progress : Progress::running;
  }

  void give(const Step& step) {
    if (step.during != 0 && !device_.is_finished(id_of(step.during))) {
      deferred_.emplace(id_of(step.during), &step);
    } else {
      std::visit([&](const auto& input) { apply(input, step); }, step.input);
    }
  }

  void on_work_begin(WorkId id, const Work& work) override {
    if (std::holds_alternative<HostCall>(work.action)) begun_calls_.insert(id);
    while (const auto node = deferred_.extract(id)) {
      // Nothing else may happen in the middle of a move.
      const Input& input = node.mapped()->input;
      if (const auto* made = std::get_if<input::Allocate>(&input)) apply(*made, *node.mapped());
      if (const auto* order = std::get_if<input::OrderAllocation>(&input))
        apply(*order, *node.mapped());
      if (const auto* leak = std::get_if<input::ExcuseLeak>(&input)) apply(*leak, *node.mapped());
    }
  }

  void finish_call(WorkId id) {
    if (!device_.is_finished(id)) device_.finish_host_call(id);
  }

  void apply(const input::Submit& submit, const Step& step) {
    constexpr std::uint64_t kRoundsInACall = 64;
    Work work = timeline::with_buffer(*submit.work, step.payload);
    for (WorkId& id : work.after) id = id_of(id);
    for (WorkId& id : work.prerequisites) id = id_of(id);
    if (auto* launch = std::get_if<Launch>(&work.action)) {
      if (step.module >= modules_.size()) refuse("it lacks a kernel's module");
      launch->kernel = kernel_in(modules_[step.module], step.unit, step.kernel, name_);
      reach_.prepare(device_, launch->kernel.module->ordinal);
    }
    if (auto* wait = std::get_if<WaitValue>(&work.action); wait != nullptr && wait->elsewhere) {
      wait->elsewhere = releases_[submit.id] = std::make_shared<std::atomic<bool>>();
    }
    ids_[submit.id] = device_.submit(std::move(work));
    goal_ = is_same_schedule_ ? 0 : device_.goal_at_api_call();
    rounds_left_ = kRoundsInACall;
  }

  void apply(const input::Allocate& made, const Step& step) {
    // Its addresses may be those of a stream-ordered free that this schedule has yet to reach.
    while (step.during == 0 && device_.memory().find(made.allocation.address) != nullptr &&
           !ended_.empty()) {
      if (wait_for(ended_.front()) != Progress::running) ended_.pop_front();
    }
    const Allocation* allocation = device_.allocate(request_for(made));
    if (allocation == nullptr && device_.memory().find(made.allocation.address) != nullptr) return;
    if (allocation == nullptr) {
      throw Refusal(
          fmt::format("cannot restore the {} bytes at {:#x} in {}: it is damaged, or this machine "
                      "lacks the memory",
                      made.allocation.size, made.allocation.address, name_));
    }
    if (made.is_borrowed) checker_.assume_written(allocation->address, allocation->size);
    if (made.alias_of != 0) sharer_.add_mapping(*allocation, made.alias_of);
  }

  void apply(const input::Write& write, const Step& step) {
    std::vector<std::byte> bytes(step.payload.size());
    step.payload.read(bytes.data());
    device_.write(write.address, bytes, write.is_foreign());
    if (write.cause == input::Write::Cause::signal) last_signal_ = step.milestones;
  }
  void apply(const input::FinishCall& call, const Step& /*step*/) {
    if (begun_calls_.erase(id_of(call.id)) != 0) finish_call(id_of(call.id));
  }
  void apply(const input::Release& release, const Step& /*step*/) {
    if (const auto flag = releases_.extract(release.id)) *flag.mapped() = true;
  }
  void apply(const input::HostSync& sync, const Step& /*step*/) {
    if (device_.is_finished(id_of(sync.id))) device_.note_host_sync(id_of(sync.id));
  }
  void apply(const input::SawTrigger& saw, const Step& /*step*/) {
    if (device_.is_finished(id_of(saw.id))) checker_.host_saw_trigger(id_of(saw.id));
  }
  void apply(const input::Permit& permit, const Step& /*step*/) {
    reach_.permit({{permit.address, permit.size},
                   {static_cast<wire::DeviceSet>(permit.readers),
                    static_cast<wire::DeviceSet>(permit.writers)},
                   permit.is_lasting});
  }
  void apply(const input::OrderAllocation& order, const Step& /*step*/) {
    checker_.allocate_in_order(order.address, id_of(order.work));
  }
  void apply(const input::Ended& end, const Step& /*step*/) { ended_.push_back(id_of(end.id)); }
  void apply(const input::Free& free, const Step& /*step*/) {
    device_.free(free.address, free.site);
  }
  void apply(const input::SetLimits& set, const Step& /*step*/) { device_.set_limits(set.limits); }
  void apply(const input::Recover& /*recover*/, const Step& /*step*/) { device_.clear_fault(); }
  void apply(const input::Mistake& mistake, const Step& /*step*/) {
    device_.report_api_error(mistake.error);
  }
  void apply(const input::InvalidFree& free, const Step& /*step*/) {
    device_.report_invalid_free(free.address, free.site);
  }
  void apply(const input::InvalidRange& range, const Step& /*step*/) {
    device_.check_range(range.address, range.size, range.kind, range.site);
  }
  void apply(const input::HostAccess& access, const Step& /*step*/) {
    checker_.host_access(access.address, access.size, access.is_write, access.site);
  }
  void apply(const input::UnwrittenUse& use, const Step& /*step*/) {
    checker_.report_unwritten_use(use.address, use.site);
  }
  void apply(const input::DescribePool& pool, const Step& /*step*/) {
    checker_.describe_pool(pool.change, pool.name);
  }
  void apply(const input::ExcuseLeak& leak, const Step& /*step*/) {
    checker_.excuse_leak(leak.address);
  }
  void apply(const input::End& /*end*/, const Step& /*step*/) { checker_.finish(); }
  /// The rest are never in a capture.
  template <class Other>
  void apply(const Other& /*other*/, const Step& /*step*/) {}

  std::string name_;
  const RunCapture& capture_;
  service::Reach& reach_;
  checks::Checker& checker_;
  service::Exports exports_;
  service::Sharer sharer_{exports_, 0};
  bool is_same_schedule_ = false;
  std::vector<std::shared_ptr<const LinkedModule>> modules_;
  std::map<std::tuple<MemoryKind, std::string, std::uint64_t>, std::deque<const input::Allocate*>>
      placements_;
  /// By their recorded number: the number and the size of pages that several mappings may show.
  std::map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> shared_pages_;
  std::uint64_t last_pages_ = 0;

  std::size_t next_ = 0;
  /// By the recorded ones. Launches from device code take numbers too, in an order that varies.
  std::map<WorkId, WorkId> ids_;
  std::multimap<WorkId, const Step*> deferred_;
  std::map<WorkId, std::shared_ptr<std::atomic<bool>>> releases_;
  std::set<WorkId> begun_calls_;
  /// Work that had ended by now in the recorded run.
  std::deque<WorkId> ended_;
  /// How far the seed lets the device get before the next step.
  WorkId goal_ = 0;
  std::uint64_t rounds_left_ = 0;
  /// The recorded milestones of the host's last signal, and how many the replay has added.
  std::optional<std::uint64_t> last_signal_;
  std::uint64_t extra_milestones_ = 0;
  bool is_stuck_ = false;
};

class RunReplay final : public Standalone {
 public:
  RunReplay(Options options, RunCapture capture)
      : options_(std::move(options)), capture_(std::move(capture)) {}

  [[nodiscard]] DeviceOptions device_options() const override {
    return {.schedule = capture_.schedule, .gpu = model::device_model(capture_.capability)};
  }
  [[nodiscard]] std::vector<std::string> added_checks() const override {
    return capture_.added_checks;
  }
  [[nodiscard]] const Sources* carried_sources() const override { return &capture_.sources; }
  [[nodiscard]] std::vector<SourcePlace> frames(HostSite site) const override {
    return capture_.sites.contains(site) ? capture_.sites.at(site) : std::vector<SourcePlace>{};
  }
  [[nodiscard]] bool may_touch(Address address, int device, bool writes) const override {
    return reach_.allows(address, device, writes);
  }
  [[nodiscard]] std::unique_ptr<Host> stage(Device& device, checks::Checker& checker) override {
    return std::make_unique<Player>(options_, capture_, reach_, device, checker);
  }

 private:
  Options options_;
  RunCapture capture_;
  service::Reach reach_;
};

}  // namespace

std::unique_ptr<Standalone> replay_of(const Options& options, RunCapture capture) {
  return std::make_unique<RunReplay>(options, std::move(capture));
}

}  // namespace warpstep::cli
