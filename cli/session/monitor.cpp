#include "cli/session/monitor.hpp"

#include <fmt/core.h>

#include "cli/debug/debugger.hpp"
#include "cli/launch/replay.hpp"
#include "cli/report/text.hpp"
#include "cli/session/standing.hpp"
#include "cli/system/console.hpp"
#include "interpreter/timeline/timeline.hpp"
#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

/// Unlike SharedDevice::use, it gets the device ahead of a serving thread that never rests.
class Frozen {
 public:
  explicit Frozen(SharedDevice& shared) : shared_(shared) { shared_.freeze(); }
  Frozen(const Frozen&) = delete;
  Frozen& operator=(const Frozen&) = delete;
  ~Frozen() { shared_.thaw(); }

 private:
  SharedDevice& shared_;
};

}  // namespace

Monitor::Monitor(Session& session, SharedDevice& shared, Device& device, std::string name,
                 HostFrames host_frames, MayTouch may_touch, Debugger* debugger,
                 std::function<void()> end_process)
    : session_(session),
      shared_(shared),
      device_(device),
      name_(std::move(name)),
      host_frames_(std::move(host_frames)),
      debugger_(debugger),
      deadlock_(shared, debugger != nullptr, [&session, end = std::move(end_process)] {
        session.update([](Tally& tally) { tally.deadlocked = true; });
        end();
      }) {
  const bool is_program = !session.options.command.empty();
  if (is_program && (session.recording || debugger != nullptr)) {
    Timeline::start(device, session.timeline_options(session.recording.has_value()));
  }
  if (session.recording) {
    const auto unwritten = [this](Address at, std::uint64_t size) {
      return checker_->unwritten(at, size);
    };
    const auto pools = [this](WorkId work) { return checker_->pools_seen_by(work); };
    device.add_observer(recorder_.emplace(
        device, *session.recording, Sight{host_frames_, unwritten, std::move(may_touch), pools},
        std::bind_front(repeats, std::cref(session.options)), is_program));
  }
  if (session.trace) device.add_observer(tracer_.emplace(*session.trace, name_));
  if (session.options.profile) profiler_.emplace(device);
  checker_.emplace(device, checker_options());
  if (debugger != nullptr && session.options.is_checked() &&
      session.options.check.kinds.has(checks::Kind::uninitialized)) {
    debugger->server().use_checker(shared, *checker_);
  }
  device.add_observer(*this);
}

checks::Options Monitor::checker_options() {
  const Options& options = session_.options;
  checks::KindSet kinds =
      options.is_checked() ? options.check.kinds : checks::KindSet{}.set(checks::Kind::deadlock);
  // Whoever checks a capture needs to know what nothing had written.
  const bool tracks_in_silence = session_.recording && !kinds.has(checks::Kind::uninitialized);
  if (tracks_in_silence) kinds.set(checks::Kind::uninitialized);
  const auto is_left_out = [this, tracks_in_silence](const checks::Finding& finding) {
    return (tracks_in_silence && finding.kind == checks::Kind::uninitialized) ||
           session_.suppressions.matches(finding);
  };
  return {
      .kinds = kinds,
      .strict = options.is_checked() && options.check.strict,
      .same_value_races = options.check.same_value_races,
      .record_positions = options.is_checked() && options.is_debuggable(),
      .host_frames = host_frames_,
      .suppressed = is_left_out,
      .on_finding = [this](const auto& finding, const auto& occasion) { hear(finding, occasion); }};
}

bool Monitor::shares_terminal() const { return session_.options.verb == Verb::gdb; }

void Monitor::show_findings() {
  is_holding_findings_ = false;
  // `explore` shows the findings of only one schedule, and does that itself.
  if (session_.options.verb == Verb::explore) return;
  const std::vector<checks::Finding>& findings = checker_->findings();
  while (shown_.size() < findings.size()) {
    show(shown_.emplace_back(text_of(findings[shown_.size()])));
  }
}

std::string Monitor::text_of(const checks::Finding& finding) const {
  return to_text(finding, {&session_.sources, has_colour()});
}

void Monitor::show_overdue_findings() {
  constexpr auto kPatience = std::chrono::seconds(2);
  if (!is_holding_findings_ || std::chrono::steady_clock::now() - held_since_.load() < kPatience) {
    return;
  }
  const Frozen frozen(shared_);
  show_findings();
}

void Monitor::show_changed_findings() {
  for (std::size_t index = 0; index < shown_.size(); ++index) {
    const std::string text = text_of(checker_->findings()[index]);
    if (text == shown_[index]) continue;
    say("more has come to light about a finding above, which now reads:");
    show(text);
  }
}

void Monitor::hear(const checks::Finding& finding, const checks::Occasion& occasion) {
  // Later races of the launch may widen the advice or add lines, but a debugger stops now.
  if (!occasion.warp || debugger_ != nullptr) {
    show_findings();
  } else if (!is_holding_findings_) {
    held_since_ = std::chrono::steady_clock::now();
    is_holding_findings_ = true;
  }
  if (tracer_) tracer_->add_finding(finding);
  if (recorder_) {
    const auto grid =
        occasion.warp ? std::optional(device_.blocks()[occasion.warp->block].grid) : std::nullopt;
    recorder_->note_mishap(grid, {finding});
  }
  if (debugger_ == nullptr) return;
  debugger_->on_finding(shared_, finding, occasion,
                        shares_terminal() ? "" : to_text(finding, {&session_.sources}));
}

void Monitor::use_host_pages(std::function<std::uint64_t(Address)> touched) {
  checker_->use_host_pages([this, touched = std::move(touched)](Address first) {
    const std::uint64_t pages = touched(first);
    if (recorder_) recorder_->note_host_pages(first, pages);
    return pages;
  });
}

std::string Monitor::take_findings() {
  const auto device = shared_.use();
  std::string text;
  for (const auto& finding : checker_->take_news()) text += to_text(finding, {&session_.sources});
  return text;
}

void Monitor::finish(bool look_for_leaks) {
  deadlock_.stop();
  const auto device = shared_.use();
  show_findings();
  show_changed_findings();
  if (look_for_leaks) checker_->finish();
  if (recorder_) {
    recorder_->finish();
    device->remove_observer(*recorder_);
  }
  if (tracer_) {
    tracer_->finish();
    device->remove_observer(*tracer_);
  }
  device->remove_observer(*this);
  const profile::Profile lines = profiler_ ? profiler_->finish() : profile::Profile{};
  profiler_.reset();
  session_.update([&](Tally& tally) {
    profile::add(tally.lines, lines);
    tally.findings.push_back(checker_->findings());
    tally.switch_count = std::max(tally.switch_count, device->switch_count());
    for (const std::string& doubt : checker_->doubts()) tally.doubts[doubt] = cause::kHistory;
    for (const std::string& doubt : checker_->resource_doubts()) {
      tally.doubts[doubt] = cause::kUnsupported;
    }
    ++tally.processes;
    tally.launches += launches_;
    tally.kernels.insert(kernels_.begin(), kernels_.end());
    if (unfinished_.empty() || deadlock_.is_certain() || device->fault()) return;
    tally.unfinished.insert(fmt::format(
        "{} ended with {} unfinished, the first of {}; wait for the device before the process ends",
        name_, counted(unfinished_.size(), "launch"),
        ptx::short_name(unfinished_.begin()->second.entry.function().name)));
  });
  checker_.reset();
}

bool Monitor::show_progress() {
  constexpr auto kPatience = std::chrono::seconds(1);
  const Frozen frozen(shared_);
  if (device_.grids().empty()) return false;
  const Grid& grid = device_.grids().begin()->second;
  const auto now = std::chrono::steady_clock::now();
  if (std::exchange(watched_launch_, grid.id) != grid.id) watched_since_ = now;
  if (now - watched_since_ < kPatience) return false;
  const std::uint64_t blocks = grid.launch().grid.volume();
  const double fraction = static_cast<double>(grid.finished_blocks) / static_cast<double>(blocks);
  set_status(fmt::format("warpstep: {} {:.0f}% {}/{} blocks, {} s, {}", progress_bar(fraction),
                         100 * fraction, grid.finished_blocks, blocks,
                         (now - watched_since_) / std::chrono::seconds(1),
                         ptx::short_name(grid.program->name())));
  return true;
}

std::string Monitor::cut_short() {
  const Frozen frozen(shared_);
  show_findings();
  if (recorder_) recorder_->note_mishap(0, {});
  return where_warps_stand(device_, name_);
}

void Monitor::on_load(const LinkedModule& module) {
  if (!session_.survey) return;
  for (const Unit& unit : module.units) session_.survey->add(*unit.ptx);
}

void Monitor::on_submit(WorkId id, const Work& work, WarpContext* /*warp*/) {
  if (const auto* launch = std::get_if<Launch>(&work.action)) unfinished_[id] = launch->kernel;
}

void Monitor::on_grid_begin(const Grid& grid) {
  ++launches_;
  if (!kernels_.contains(grid.program->name())) kernels_.emplace(grid.program->name());
}

void Monitor::on_work_end(WorkId id, const Work& /*work*/) {
  unfinished_.erase(id);
  show_findings();
  // The program may print next, and should find the line empty.
  clear_status();
}

void Monitor::on_fault(const Fault& fault) {
  show_findings();
  if (!shares_terminal() || !debugger_->server().is_watching(shared_)) {
    say(fault.explanation.empty() ? fault.reason : fault.explanation);
  }
  // It drops all work, and the tally says why.
  unfinished_.clear();
  session_.update([&](Tally& tally) {
    tally.faulted = true;
    tally.unsupported = tally.unsupported || fault.kind == Fault::Kind::unsupported;
  });
}

void Monitor::on_deadlock() {
  show_findings();
  if (recorder_) recorder_->note_mishap(0, {});
  deadlock_.suspect();
}

}  // namespace warpstep::cli
