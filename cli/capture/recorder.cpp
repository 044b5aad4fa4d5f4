#include "cli/capture/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/system/console.hpp"
#include "cli/system/exit.hpp"
#include "interpreter/device/device.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::cli {
namespace {

/// Pages are counted from the start of each allocation.
constexpr std::uint64_t kPageSize = 4096;

void append(Capture::Buffer& buffer, std::uint64_t offset, const std::string& bytes) {
  if (bytes.find_first_not_of('\0') == std::string::npos) return;
  auto& pieces = buffer.pieces;
  if (pieces.empty() || pieces.back().offset + pieces.back().bytes.size() != offset) {
    pieces.push_back({offset});
  }
  pieces.back().bytes += bytes;
}

void append(std::vector<Capture::Range>& ranges, Capture::Range range) {
  if (!ranges.empty() && ranges.back().offset + ranges.back().size == range.offset) {
    ranges.back().size += range.size;
  } else {
    ranges.push_back(range);
  }
}

void add_sources(Capture& capture, const LinkedModule& module, const SourceFiles& files) {
  std::set<std::string> paths;
  for (const Unit& unit : module.units) {
    for (const auto& entry : unit.ptx->files) paths.insert(entry.second);
  }
  for (const Capture::Buffer& buffer : capture.buffers) {
    for (const SourcePlace& frame : buffer.allocated_at) {
      if (frame.line != 0) paths.insert(frame.file);
    }
  }
  for (const std::string& path : paths) {
    if (auto text = files.text(path)) capture.sources[path] = std::move(*text);
  }
}

}  // namespace

bool names_kernel(std::string_view word, std::string_view linkage_name) {
  if (word == linkage_name) return true;
  const std::string name = ptx::short_name(linkage_name);
  const std::string without_arguments = name.substr(0, name.find('<'));
  return word == name || word == without_arguments ||
         without_arguments.ends_with("::" + std::string(word));
}

bool Recording::wants(Reason reason) const {
  const std::lock_guard lock(mutex_);
  return reason > reason_;
}

void Recording::offer(Reason reason, std::string description,
                      const std::function<Capture()>& make) {
  const std::lock_guard lock(mutex_);
  if (reason <= reason_) return;
  reason_ = reason;
  description_ = std::move(description);
  error_.clear();
  // This runs inside the device, which a failed recording must not disturb.
  try {
    file_ = encode(make());
  } catch (const std::exception& error) {
    error_ = error.what();
  }
}

void Recording::save(const OutputFile& file) const {
  const std::string& path = file.path();
  const std::lock_guard lock(mutex_);
  if (reason_ == Reason::none) {
    throw Refusal(fmt::format("{} was not written: there was no launch{}{}", path,
                              launch ? fmt::format(" {}", *launch) : "",
                              kernel.empty() ? "" : " of " + kernel));
  }
  if (!error_.empty()) throw Refusal(fmt::format("{} was not written: {}", path, error_));
  file.write(file_);
  say(fmt::format(
      "recorded {} in {}{}", description_, path,
      reason_ == Reason::first ? ", since none failed; --kernel and --launch choose another" : ""));
}

Recorder::Recorder(Device& device, Recording& recording, Sight sight)
    : device_(device), recording_(recording), sight_(std::move(sight)) {}

Interest Recorder::interest() const { return {.global_writes = !recording_.launch}; }

bool Recorder::counts(const Work& work) const {
  const auto* launch = std::get_if<Launch>(&work.action);
  return launch != nullptr && work.parent == 0 &&
         (recording_.kernel.empty() ||
          names_kernel(recording_.kernel, launch->kernel.entry.function().name));
}

void Recorder::on_submit(WorkId id, const Work& work, WarpContext* /*warp*/) {
  if (recording_.launch && counts(work) && ++launches_ == *recording_.launch) chosen_ = id;
}

void Recorder::on_grid_begin(const Grid& grid) {
  if (!counts(*grid.work)) return;
  Start start{grid.work, device_.options().schedule,
              fmt::format("launch {} ({})", to_string(grid.work->number),
                          ptx::short_name(grid.program->name()))};
  start.id = grid.id;
  start.schedule.first_launch = grid.number;
  start.schedule.first_switch = device_.switch_count();
  // The device makes a new one for the replay.
  start.allocated_since.insert(grid.workspace);
  if (recording_.launch) {
    if (grid.id == chosen_) offer(Recording::Reason::chosen, start);
  } else if (recording_.wants(Recording::Reason::failed)) {
    offer(Recording::Reason::first, start);
    running_.emplace(grid.id, std::move(start));
    last_page_ = {};
  }
}

void Recorder::on_work_end(WorkId id, const Work& /*work*/) { running_.erase(id); }

void Recorder::launch_failed(WorkId grid) {
  if (running_.empty()) return;
  const auto work = device_.queued_work();
  for (auto child = work.find(grid); child != work.end() && child->second->parent != 0;) {
    grid = child->second->parent;
    child = work.find(grid);
  }
  const auto found = grid == 0 ? running_.begin() : running_.find(grid);
  if (found == running_.end()) return;
  offer(Recording::Reason::failed, found->second);
  running_.clear();
}

void Recorder::offer(Recording::Reason reason, const Start& start) {
  recording_.offer(reason, start.description, [&] { return capture_at(start); });
}

void Recorder::on_access(WarpContext& /*warp*/, MemoryAccess& access) {
  if (running_.empty() || access.mode.kind == AccessKind::load ||
      access.mode.space != ptx::Space::global) {
    return;
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if ((access.lanes & lane_bit(lane)) != 0) put_aside(access.address(lane), access.mode.size);
  }
}

/// Lists the bytes that a batch writes. They are put aside before the writes reach memory, and
/// before the checkers' forks mark them written. That does no harm if the batch is then abandoned.
class Recorder::Fork final : public Observer {
 public:
  explicit Fork(Recorder& recorder) : recorder_(recorder) {}

  [[nodiscard]] Interest interest() const override { return {.global_writes = true}; }
  void begin_batch() override { written_.clear(); }
  void on_access(WarpContext& /*warp*/, MemoryAccess& access) override {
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

 private:
  Recorder& recorder_;
  std::vector<Span> written_;
};

std::unique_ptr<Observer> Recorder::fork(const Grid& /*grid*/) {
  return std::make_unique<Fork>(*this);
}

void Recorder::put_aside(Address address, std::uint64_t size) {
  for (Address at = address; at - address < size; at = last_page_.first + last_page_.second) {
    if (at - last_page_.first < last_page_.second) continue;
    const Allocation* allocation = device_.memory().find(at);
    if (allocation == nullptr || !allocation->holds(at, 1)) return;
    const Address first = at - (at - allocation->address) % kPageSize;
    last_page_ = {first, std::min(kPageSize, allocation->address + allocation->size - first)};
    for (auto& entry : running_) {
      auto& pages = entry.second.pages;
      if (!pages.contains(first)) pages.emplace(first, page_at(*allocation, first));
    }
  }
}

void Recorder::on_allocate(const Allocation& allocation, WarpContext* /*warp*/) {
  for (auto& entry : running_) entry.second.allocated_since.insert(allocation.address);
}

void Recorder::on_free(const Allocation& allocation, HostSite /*site*/, WarpContext* /*warp*/) {
  for (auto& entry : running_) {
    Start& start = entry.second;
    if (start.allocated_since.erase(allocation.address) == 0) {
      start.freed_since.push_back(buffer_at(start, allocation));
    }
  }
}

Recorder::Page Recorder::page_at(const Allocation& allocation, Address first) const {
  const std::uint64_t offset = first - allocation.address;
  const std::uint64_t size = std::min(kPageSize, allocation.size - offset);
  return {std::string(reinterpret_cast<const char*>(allocation.bytes) + offset, size),
          sight_.unwritten(first, size)};
}

Capture::Buffer Recorder::buffer_at(const Start& start, const Allocation& allocation) const {
  Capture::Buffer buffer{allocation.address, allocation.size, allocation.kind, allocation.name};
  const int device = std::get<Launch>(start.work->action).kernel.module->ordinal;
  buffer.device = allocation.ordinal;
  buffer.is_readable = sight_.may_touch(allocation.address, device, false);
  buffer.is_writable = sight_.may_touch(allocation.address, device, true);
  if (allocation.site != 0) buffer.allocated_at = sight_.host_frames(allocation.site);
  for (std::uint64_t offset = 0; offset < allocation.size; offset += kPageSize) {
    const Address first = allocation.address + offset;
    const auto old = start.pages.find(first);
    const Page page = old != start.pages.end() ? old->second : page_at(allocation, first);
    append(buffer, offset, page.bytes);
    for (const auto& [address, size] : page.unwritten) {
      append(buffer.uninitialized, {address - allocation.address, size});
    }
  }
  return buffer;
}

Capture Recorder::capture_at(const Start& start) const {
  const DeviceOptions& options = device_.options();
  Capture capture{.launch = std::get<Launch>(start.work->action),
                  .capability = options.is_lenient ? 0 : options.gpu.capability,
                  .schedule = start.schedule,
                  .limits = device_.limits(),
                  .added_checks = recording_.added_checks,
                  .buffers = start.freed_since};
  const Kernel kernel = std::exchange(capture.launch.kernel, {});
  for (const Unit& unit : kernel.module->units) {
    if (&unit == kernel.entry.unit) capture.kernel_unit = capture.units.size();
    capture.units.push_back(
        {unit.ptx->name, unit.ptx->text, unit.code_address, unit.variable_addresses});
  }
  capture.device = kernel.module->ordinal;
  capture.kernel = kernel.entry.function().name;
  if (kernel.resources() != nullptr) capture.resources = kernel.module->resources->known();
  if (start.work->site != 0) capture.launched_at = sight_.host_frames(start.work->site);
  for (const auto& [address, allocation] : device_.memory().allocations()) {
    if (!start.allocated_since.contains(address))
      capture.buffers.push_back(buffer_at(start, allocation));
  }
  std::sort(capture.buffers.begin(), capture.buffers.end(),
            [](const auto& one, const auto& other) { return one.address < other.address; });
  for (const PoolChange& change : sight_.pools(start.id)) {
    capture.pools.push_back({change});
    if (change.site != 0) capture.pools.back().frames = sight_.host_frames(change.site);
  }
  add_sources(capture, *kernel.module, recording_.sources);
  return capture;
}

}  // namespace warpstep::cli
