#include "cli/trace/trace.hpp"

#include <fmt/core.h>

#include "cli/report/json.hpp"
#include "cli/report/text.hpp"
#include "cli/system/console.hpp"
#include "interpreter/execution/warp_context.hpp"
#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

using Part = Trace::Part;

constexpr std::size_t allowance_of(Part part) {
  constexpr std::size_t kMebibyte = std::size_t{1} << 20;
  return kMebibyte * (part == Part::warps ? 12 : part == Part::work ? 6 : 1);
}
constexpr unsigned kWarpTracksPerLaunch = 256;
constexpr unsigned kWarpEventsPerLaunch = 20'000;
constexpr std::size_t kLongestName = 200;
/// The streams' tracks follow it.
constexpr unsigned kFindingsTrack = 1;
constexpr int kClusterBarrier = -1;

/// Perfetto takes a thread's number to be unique in the whole trace.
std::uint64_t thread_number(unsigned group, unsigned thread) {
  return (std::uint64_t{group} << 12) + thread;
}

std::string name_event(const char* kind, unsigned group, std::uint64_t thread,
                       const std::string& name) {
  return fmt::format(R"({{"ph":"M","name":"{}","pid":{},"tid":{},"args":{{"name":{}}}}})", kind,
                     group, thread, json_string(name));
}

std::string bytes_detail(std::uint64_t bytes) { return fmt::format(R"("bytes":{})", bytes); }

/// The name and the details.
std::pair<std::string, std::string> describe(const Work& work) {
  if (const auto* launch = std::get_if<Launch>(&work.action)) {
    return {ptx::short_name(launch->kernel.entry.function().name).substr(0, kLongestName),
            fmt::format(R"("grid":"{}","block":"{}")", to_string(launch->grid),
                        to_string(launch->block))};
  }
  if (const auto* copy = std::get_if<Copy>(&work.action))
    return {"copy", bytes_detail(copy->extent.bytes())};
  if (const auto* fill = std::get_if<Fill>(&work.action))
    return {"memset", bytes_detail(fill->extent.bytes())};
  if (const auto* exchange = std::get_if<Exchange>(&work.action)) {
    return {exchange->is_store ? "stand-in's write" : "stand-in's read",
            bytes_detail(exchange->parcel->bytes.size())};
  }
  if (std::holds_alternative<HostCall>(work.action)) return {"host call", ""};
  if (std::holds_alternative<Free>(work.action)) return {"free", ""};
  return {std::holds_alternative<WaitValue>(work.action) ? "wait for a value" : "event", ""};
}

std::string line_detail(const WarpContext& warp) {
  const auto places = warp.current != nullptr ? source_places(warp.current->info->origin)
                                              : std::vector<SourcePlace>{};
  if (places.empty()) return R"("line":"")";
  return R"("line":)" + json_string(base_name(to_text(places.back())));
}

}  // namespace

unsigned Trace::add_group(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const std::string event = name_event("process_name", ++groups_, 0, name);
  bytes_[Part::warps] += event.size();
  events_ += ",\n" + event;
  return groups_;
}

bool Trace::has_room(Part part) const {
  const std::lock_guard lock(mutex_);
  const auto used = bytes_.find(part);
  return used == bytes_.end() || used->second < allowance_of(part);
}

void Trace::add(Part part, const std::string& event) {
  if (!has_room(part)) return note_omission();
  const std::lock_guard lock(mutex_);
  bytes_[part] += event.size();
  events_ += ",\n" + event;
}

void Trace::note_omission() {
  const std::lock_guard lock(mutex_);
  is_partial_ = true;
}

void Trace::save(const OutputFile& file) const {
  const std::lock_guard lock(mutex_);
  file.write(fmt::format(R"({{"otherData":{{"version":1,"truncated":{}}},"traceEvents":[{}]}})"
                         "\n",
                         is_partial_, std::string_view(events_).substr(events_.empty() ? 0 : 1)));
  if (is_partial_) say(file.path() + " leaves out later warps and events, to stay small");
}

Tracer::Tracer(Trace& trace, const std::string& process)
    : trace_(trace), group_(trace.add_group(process)) {
  name_track(Part::findings, {group_, kFindingsTrack}, "findings");
}

void Tracer::name_track(Part part, Track track, const std::string& name) {
  trace_.add(
      part, name_event("thread_name", track.group, thread_number(track.group, track.thread), name));
}

void Tracer::add_slice(Part part, Track track, const Slice& slice, std::uint64_t end) {
  trace_.add(
      part,
      fmt::format(R"({{"ph":"X","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}}}})",
                  json_string(slice.name), track.group, thread_number(track.group, track.thread),
                  slice.begin, end - slice.begin, slice.details));
}

void Tracer::add_instant(Part part, Track track, const Slice& slice) {
  trace_.add(
      part, fmt::format(R"({{"ph":"i","s":"t","name":{},"pid":{},"tid":{},"ts":{},"args":{{{}}}}})",
                        json_string(slice.name), track.group,
                        thread_number(track.group, track.thread), slice.begin, slice.details));
}

void Tracer::add_finding(const checks::Finding& finding) {
  add_instant(Part::findings, {group_, kFindingsTrack},
              {++now_, std::string(checks::name_of(finding.kind)),
               R"("finding":)" + json_string(to_text(finding, {}))});
}

void Tracer::finish() {
  for (auto& entry : blocks_) end_block(entry.second, false);
  blocks_.clear();
  for (const auto& entry : work_)
    add_slice(Part::work, entry.second.track, entry.second.slice, ++now_);
  work_.clear();
}

void Tracer::on_work_begin(WorkId id, const Work& work) {
  constexpr std::size_t kMostStreams = 4000;
  if (!trace_.has_room(Part::work) ||
      (streams_.size() == kMostStreams && !streams_.contains(work.stream))) {
    return trace_.note_omission();
  }
  const auto [stream, is_new] =
      streams_.try_emplace(work.stream, kFindingsTrack + 1 + streams_.size());
  const Track track{group_, stream->second};
  if (is_new) {
    name_track(Part::work, track,
               work.stream < kFirstDeviceStream
                   ? fmt::format("stream {}", work.stream)
                   : fmt::format("device stream {}", work.stream - kFirstDeviceStream));
  }
  auto [name, details] = describe(work);
  work_[id] = {track, {++now_, std::move(name), std::move(details)}};
}

void Tracer::on_work_end(WorkId id, const Work& /*work*/) {
  // After a fault, the launch ends with its blocks still there.
  for (auto& entry : blocks_) {
    if (entry.second.grid == id) end_block(entry.second, false);
  }
  std::erase_if(blocks_, [&](const auto& entry) { return entry.second.grid == id; });
  if (const auto ended = work_.extract(id)) {
    add_slice(Part::work, ended.mapped().track, ended.mapped().slice, ++now_);
  }
}

class Tracer::Fork final : public Observer {
 public:
  explicit Fork(Tracer& tracer) : tracer_(tracer) {}

  [[nodiscard]] Interest interest() const override { return tracer_.interest(); }
  void begin_batch() override { events_ = 0; }
  void on_block_begin(const Grid& /*grid*/, Block& /*block*/) override { ++events_; }
  void on_sync(WarpContext& /*warp*/, const SyncEvent& /*event*/) override { ++events_; }
  void on_access(WarpContext& /*warp*/, MemoryAccess& /*access*/) override { ++events_; }
  void merge() override {
    tracer_.now_ += events_;
    tracer_.trace_.note_omission();
  }

 private:
  Tracer& tracer_;
  std::uint64_t events_ = 0;
};

std::unique_ptr<Observer> Tracer::fork(const Grid& grid) {
  const auto found = work_.find(grid.id);
  if (found != work_.end() && has_room_for_warps(found->second)) return nullptr;
  return std::make_unique<Fork>(*this);
}

bool Tracer::has_room_for_warps(const RunningWork& launch) const {
  return launch.warp_tracks < kWarpTracksPerLaunch && trace_.has_room(Part::warps);
}

void Tracer::on_block_begin(const Grid& grid, Block& block) {
  ++now_;
  const auto found = work_.find(grid.id);
  if (found == work_.end()) return;
  RunningWork& launch = found->second;
  if (!has_room_for_warps(launch)) return trace_.note_omission();
  if (launch.warp_group == 0) {
    launch.warp_group = trace_.add_group(
        fmt::format("launch {}: {}", to_string(grid.work->number), launch.slice.name));
  }
  RunningBlock& running = blocks_[block.slot] = {grid.id};
  for (std::size_t warp = 0; warp < block.warps.size(); ++warp) {
    const Track track{launch.warp_group, ++launch.warp_tracks};
    const std::string name = fmt::format("block {} warp {}", to_string(block.index), warp);
    name_track(Part::warps, track, name);
    running.warps.push_back({track, {now_, name}});
  }
}

void Tracer::on_block_end(const Grid& /*grid*/, Block& block) {
  if (const auto ended = blocks_.extract(block.slot)) end_block(ended.mapped(), true);
}

void Tracer::end_block(RunningBlock& block, bool has_finished) {
  for (WarpTrack& warp : block.warps) {
    const bool has_exited = has_finished && warp.last_exit != 0 && !warp.wait;
    end_wait(warp);
    add_slice(Part::warps, warp.track, warp.life, has_exited ? warp.last_exit : now_ + 1);
  }
  ++now_;
}

void Tracer::end_wait(WarpTrack& warp) {
  if (warp.wait) add_slice(Part::warps, warp.track, *warp.wait, now_);
  warp.wait.reset();
}

bool Tracer::spend_warp_event(WorkId grid) {
  if (work_.at(grid).warp_events++ < kWarpEventsPerLaunch) return true;
  trace_.note_omission();
  return false;
}

void Tracer::on_sync(WarpContext& warp, const SyncEvent& event) {
  using Kind = SyncEvent::Kind;
  ++now_;
  const auto found = blocks_.find(warp.block->slot);
  if (found == blocks_.end()) return;
  RunningBlock& block = found->second;
  WarpTrack& track = block.warps[warp.warp->index];
  const bool is_cluster = event.kind == Kind::cluster_arrive;
  if ((is_cluster || (event.kind == Kind::barrier_arrive && event.waits)) && !track.wait &&
      spend_warp_event(block.grid)) {
    track.barrier = is_cluster ? kClusterBarrier : event.barrier;
    track.wait = {now_, is_cluster ? "cluster barrier" : fmt::format("barrier {}", event.barrier),
                  line_detail(warp)};
  } else if (event.kind == Kind::barrier_open) {
    ++now_;
    for (WarpTrack& each : block.warps) {
      if (each.barrier == event.barrier) end_wait(each);
    }
  } else if (event.kind == Kind::cluster_leave && track.barrier == kClusterBarrier) {
    end_wait(track);
  } else if (event.kind == Kind::diverge && spend_warp_event(block.grid)) {
    add_instant(Part::warps, track.track,
                {now_, "divergence",
                 fmt::format(R"("taken":"{:#010x}",{})", event.lanes, line_detail(warp))});
  } else if (event.kind == Kind::exit) {
    track.last_exit = now_;
  }
}

void Tracer::on_access(WarpContext& /*warp*/, MemoryAccess& /*access*/) { ++now_; }

}  // namespace warpstep::cli
