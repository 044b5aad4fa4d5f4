#include "cli/capture/recorder.hpp"

#include <algorithm>

#include "cli/system/exit.hpp"
#include "interpreter/timeline/timeline.hpp"
#include "interpreter/timeline/transfers.hpp"

namespace warpstep::cli {
namespace {

void add_paths(std::set<std::string>& paths, const std::vector<SourcePlace>& frames) {
  for (const SourcePlace& frame : frames) {
    if (frame.line != 0) paths.insert(frame.file);
  }
}

void add_paths(std::set<std::string>& paths, const ptx::Module& unit) {
  for (const auto& entry : unit.files) paths.insert(entry.second);
}

Sources texts_of(const std::set<std::string>& paths, const SourceFiles& files) {
  Sources sources;
  for (const std::string& path : paths) {
    if (auto text = files.text(path)) sources[path] = std::move(*text);
  }
  return sources;
}

}  // namespace

bool Recorder::counts(const Work& work) const {
  const auto* launch = std::get_if<Launch>(&work.action);
  const std::string& kernel = recording_.wish.kernel;
  return launch != nullptr && work.parent == 0 &&
         (kernel.empty() || names_kernel(kernel, launch->kernel.entry.function().name));
}

bool Recorder::claim(Reason reason, WorkId launch) {
  if (!recording_.claim(reason)) return false;
  reason_ = reason;
  claimed_launch_ = launch;
  launch_ = {};
  if (has_whole_run_) entries_at_claim_ = device_.timeline()->entry_count();
  return true;
}

void Recorder::on_submit(WorkId id, const Work& work, WarpContext* /*warp*/) {
  const auto& wanted = recording_.wish.launch;
  if (wanted && counts(work) && ++launches_ == *wanted) chosen_ = id;
  if (const auto* launch = std::get_if<Launch>(&work.action)) {
    for (const Unit& unit : launch->kernel.module->units) units_.insert(unit.ptx);
  }
}

void Recorder::on_grid_begin(const Grid& grid) {
  const std::uint64_t period = touched_.begin_period();
  if (!counts(*grid.work)) return;
  const bool is_candidate = recording_.wish.launch
                                ? grid.id == chosen_ && claim(Reason::chosen, grid.id)
                                : recording_.wants(Reason::failed);
  if (!is_candidate) return;
  claim(Reason::first, grid.id);
  if (!recording_.wish.is_whole_run)
    running_.emplace(grid.id, Running{{device_, sight_, grid}, period});
}

WorkId Recorder::host_launch_of(WorkId grid) const {
  const auto work = device_.queued_work();
  for (auto child = work.find(grid); child != work.end() && child->second->parent != 0;) {
    grid = child->second->parent;
    child = work.find(grid);
  }
  return grid == 0 && !running_.empty() ? running_.begin()->first : grid;
}

void Recorder::note_mishap(std::optional<WorkId> grid, Mishap mishap) {
  if (recording_.wish.launch || !recording_.wants(Reason::failed)) return;
  const WorkId launch = grid ? host_launch_of(*grid) : 0;
  const bool is_of_launch = running_.contains(launch);
  const bool is_of_run =
      has_whole_run_ && recording_.wish.kernel.empty() && (mishap.finding || mishap.fault);
  if ((!is_of_launch && !is_of_run) || !claim(Reason::failed, is_of_launch ? launch : 0)) return;
  mishap_ = std::move(mishap);
  std::erase_if(running_, [&](const auto& entry) { return entry.first != launch; });
}

void Recorder::note_host_pages(Address first, std::uint64_t touched) {
  const std::lock_guard lock(host_pages_mutex_);
  if (touched != 0) host_pages_[first] |= touched;
}

void Recorder::keep_launch() {
  const auto running = running_.extract(claimed_launch_);
  if (!running) return;
  const LaunchStart& start = running.mapped().start;
  launch_ = {start.description()};
  // This runs inside the device, which a failed recording must not disturb.
  try {
    launch_.launch = start.capture(touched_.since(running.mapped().period));
    if (!launch_.launch) return;
    std::set<std::string> paths;
    for (const Unit& unit : start.kernel().module->units) add_paths(paths, *unit.ptx);
    for (const Capture::Buffer& buffer : launch_.launch->buffers)
      add_paths(paths, buffer.allocated_at);
    launch_.launch->sources = texts_of(paths, recording_.sources);
    launch_.launch->added_checks = recording_.added_checks;
  } catch (const std::exception& error) {
    launch_ = {.error = error.what()};
  }
}

void Recorder::on_work_begin(WorkId /*id*/, const Work& work) {
  if (running_.empty()) return;
  for (const Range range : timeline::ranges_of(work, AccessKind::store))
    put_aside(range.begin, range.size());
}

void Recorder::on_work_end(WorkId id, const Work& /*work*/) {
  if (id == claimed_launch_) keep_launch();
  running_.erase(id);
}

void Recorder::on_fault(const Fault& fault) {
  note_mishap(fault.work, {.fault = fault.kind});
  keep_launch();
  running_.clear();
}

RunCapture Recorder::whole_run() const {
  const timeline::Log& log = device_.timeline()->log();
  if (log.is_cut_short) {
    throw Refusal("the run's inputs outgrew their room; raise --history-memory or --history-disk");
  }
  RunCapture run{.capability = device_.options().gpu.capability,
                 .schedule = device_.options().schedule,
                 .added_checks = recording_.added_checks,
                 .host_pages = host_pages_};
  add_run(run, log, recording_.wish.is_whole_run ? UINT64_MAX : entries_at_claim_,
          touched_.since(0), sight_.host_frames);
  std::set<std::string> paths;
  for (const auto& unit : units_) add_paths(paths, *unit);
  for (const auto& entry : run.sites) add_paths(paths, entry.second);
  run.sources = texts_of(paths, recording_.sources);
  return run;
}

Recording::Result Recorder::result() {
  using namespace std::chrono_literals;
  // The launch has run once already, within the time of the whole run.
  const Clock::duration patience = 4 * (Clock::now() - started_) + 5s;
  const bool must_repeat = has_whole_run_ && (mishap_.finding || mishap_.fault);
  if (launch_.launch && (!must_repeat || repeats_(*launch_.launch, mishap_, patience))) {
    return std::move(launch_);
  }
  if (!has_whole_run_) {
    return {.error = launch_.error.empty() ? "its launch has two mappings of the same memory"
                                           : launch_.error};
  }
  const std::string end = launch_.description.empty() ? "its failure" : launch_.description;
  return {
      .description = recording_.wish.is_whole_run ? "the whole run" : "the whole run up to " + end,
      .run = whole_run()};
}

void Recorder::finish() {
  if (reason_ == Reason::none) return;
  keep_launch();
  try {
    recording_.deliver(reason_, result());
  } catch (const std::exception& error) {
    recording_.deliver(reason_, {.error = error.what()});
  }
}

void Recorder::on_access(WarpContext& /*warp*/, MemoryAccess& access) {
  touched_.note(device_.memory(), access);
  if (running_.empty() || access.mode.kind == AccessKind::load ||
      access.mode.space != ptx::Space::global) {
    return;
  }
  for (const unsigned lane : EachLane{access.lanes})
    put_aside(access.address(lane), access.mode.size);
}

/// Lists the bytes that a batch writes. They are put aside before the writes reach memory, and
/// before the checkers' forks mark them written. That does no harm if the batch is then abandoned.
class Recorder::Fork final : public Observer {
 public:
  explicit Fork(Recorder& recorder) : recorder_(recorder) {}

  [[nodiscard]] Interest interest() const override { return {.memory = true}; }
  void begin_batch() override {
    written_.clear();
    touched_ = {};
  }
  void on_access(WarpContext& /*warp*/, MemoryAccess& access) override {
    touched_.note(recorder_.device_.memory(), access);
    if (access.mode.kind == AccessKind::load || access.mode.space != ptx::Space::global) return;
    for (const unsigned lane : EachLane{access.lanes}) {
      const Address address = access.address(lane);
      if (written_.empty() || address - written_.back().first > written_.back().second) {
        written_.emplace_back(address, 0);
      }
      auto& [first, size] = written_.back();
      size = std::max(size, address - first + access.mode.size);
    }
  }
  [[nodiscard]] bool prepare_merge() override {
    for (const auto& [address, size] : written_) recorder_.put_aside(address, size);
    return true;
  }
  void merge() override { recorder_.touched_.take(touched_); }

 private:
  Recorder& recorder_;
  std::vector<Sight::Span> written_;
  TouchedAllocations touched_;
};

std::unique_ptr<Observer> Recorder::fork(const Grid& /*grid*/) {
  return std::make_unique<Fork>(*this);
}

void Recorder::put_aside(Address address, std::uint64_t size) {
  for (auto& entry : running_) entry.second.start.put_aside(address, size);
}

void Recorder::on_allocate(const Allocation& allocation, WarpContext* /*warp*/) {
  touched_.begin_period();
  for (auto& entry : running_) entry.second.start.note_allocation(allocation.address);
}

void Recorder::on_free(const Allocation& allocation, HostSite /*site*/, WarpContext* /*warp*/) {
  for (auto& entry : running_) entry.second.start.note_free(allocation);
}

}  // namespace warpstep::cli
