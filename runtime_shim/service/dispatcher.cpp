#include "runtime_shim/service/dispatcher.hpp"

#include <algorithm>
#include <utility>

#include "interpreter/checks/checker.hpp"
#include "text/text.hpp"

namespace warpstep::service {
namespace {

using wire::Status;

Extent to_extent(const wire::Extent& extent) { return {extent.width, extent.height, extent.depth}; }

Endpoint on_device(const wire::Place& place) {
  return {place.address, nullptr, place.row_pitch, place.slice_pitch};
}

Endpoint packed(wire::Bytes& bytes, const wire::Extent& extent) {
  if (bytes.size() != extent.bytes()) throw wire::BrokenConnection("a copy of the wrong size");
  return {0, bytes.data(), extent.width, extent.width * extent.height};
}

template <class To, class From>
std::vector<To> converted(const std::vector<From>& ranges) {
  std::vector<To> result;
  result.reserve(ranges.size());
  for (const auto& [start, size] : ranges) result.push_back({start, size});
  return result;
}

std::uint64_t bytes_in(const std::vector<wire::Range>& runs) {
  std::uint64_t bytes = 0;
  for (const wire::Range& run : runs) bytes += run.size;
  return bytes;
}

/// Python packages such as CuPy and PyTorch keep what the program frees, and Python does not
/// destroy all objects at its end. conda has PyTorch's libraries beside the system's; ctypes calls
/// by libffi.
bool keeps_pool(std::string_view object) {
  return has_any(
      object, {"/site-packages/", "/dist-packages/", "/libc10_cuda", "/libtorch_cuda", "/libffi"});
}

Status status_of(const Fault& fault, const Device& device) {
  switch (fault.kind) {
    case Fault::Kind::illegal_address:
      return Status::illegal_address;
    case Fault::Kind::stack_overflow: {
      // A -G build tests the stack itself, and traps.
      const auto grid = device.grids().find(fault.work);
      const bool is_debug =
          grid != device.grids().end() && grid->second.launch().kernel.entry.unit->ptx->is_debug;
      return is_debug ? Status::launch_failed : Status::illegal_address;
    }
    case Fault::Kind::misaligned_address:
      return Status::misaligned_address;
    case Fault::Kind::illegal_instruction:
      return Status::illegal_instruction;
    case Fault::Kind::invalid_function:
      return Status::invalid_pc;
    case Fault::Kind::failed_assert:
      return Status::assertion;
    case Fault::Kind::tensor_memory_leak:
      return Status::tensor_memory_leak;
    default:
      return Status::launch_failed;
  }
}

}  // namespace

struct Dispatcher::Translator {
  using Action = decltype(Work::action);

  const Modules& modules;
  const Sharer& sharer;
  std::shared_ptr<Exchange::Parcel> download;
  std::uint64_t held_bytes = 0;

  Action operator()(const wire::Marker& /*marker*/) const { return Marker{}; }
  Action operator()(const wire::HostCall& /*call*/) const { return HostCall{}; }
  Action operator()(const wire::OrderedAllocate& /*allocate*/) const { return Marker{}; }
  Action operator()(const wire::AwaitRecord& /*wait*/) const { return sharer.await_record(); }
  Action operator()(const wire::OrderedFree& free) const { return Free{free.address}; }

  Action operator()(wire::Launch& launch) const {
    const wire::Shape& shape = launch.shape;
    const bool has_cluster = shape.cluster != wire::Dimensions{};
    return Launch{.kernel = modules.kernel(launch.module, launch.kernel),
                  .grid = to_dim3(shape.grid),
                  .block = to_dim3(shape.block),
                  .cluster = has_cluster ? to_dim3(shape.cluster) : Dim3{},
                  .explicit_cluster = has_cluster,
                  .cooperative = shape.cooperative,
                  .dynamic_shared_bytes = static_cast<std::uint32_t>(shape.dynamic_shared),
                  .arguments = std::move(launch.parameters),
                  .stack_bytes = launch.stack_bytes};
  }

  Action operator()(const wire::Copy& copy) const {
    return Copy{on_device(copy.to), on_device(copy.from), to_extent(copy.extent)};
  }

  Action operator()(const wire::Fill& fill) const {
    return Fill{on_device(fill.to), to_extent(fill.extent), fill.value, fill.element_size};
  }

  Action operator()(wire::Upload& upload) {
    const auto bytes = std::make_shared<wire::Bytes>(std::move(upload.bytes));
    held_bytes = bytes->size();
    return Copy{on_device(upload.to), packed(*bytes, upload.extent), to_extent(upload.extent),
                bytes};
  }

  Action operator()(const wire::Download& wanted) {
    expect(wanted.extent.bytes());
    return Copy{packed(download->bytes, wanted.extent), on_device(wanted.from),
                to_extent(wanted.extent), download};
  }

  Action operator()(const wire::Fetch& fetch) {
    expect(bytes_in(fetch.runs));
    return Exchange{false, converted<Exchange::Run>(fetch.runs), download};
  }

  Action operator()(wire::Store& store) {
    held_bytes = store.bytes.size();
    if (held_bytes != bytes_in(store.runs))
      throw wire::BrokenConnection("a store of the wrong size");
    return Exchange{true, converted<Exchange::Run>(store.runs),
                    std::make_shared<Exchange::Parcel>(Exchange::Parcel{
                        std::move(store.bytes), converted<Exchange::Run>(store.unwritten)})};
  }

  void expect(std::uint64_t bytes) {
    download = std::make_shared<Exchange::Parcel>(Exchange::Parcel{wire::Bytes(bytes)});
  }

  Action operator()(const wire::WaitForValue& wait) const {
    return WaitValue{wait.address, wait.value, wait.size, static_cast<WaitValue::Test>(wait.test)};
  }
};

WorkId Dispatcher::submit(Device& device, wire::Submit submission) {
  device_ = &device;
  for (WorkId& earlier : submission.after) earlier = device_id(earlier);
  for (WorkId& earlier : submission.prerequisites) earlier = device_id(earlier);
  Translator translator{modules_, sharer_};
  Translator::Action action = std::visit(translator, submission.work);
  if (const auto* launch = std::get_if<Launch>(&action)) {
    if (checker_ != nullptr && std::get<wire::Launch>(submission.work).follows_occupancy) {
      checker_->excuse_registers(launch->kernel);
    }
    reach_.prepare(device, launch->kernel.module->ordinal);
  }
  const WorkId id = device.submit({.action = std::move(action),
                                   .stream = submission.stream,
                                   .after = std::move(submission.after),
                                   .site = submission.site,
                                   .prerequisites = std::move(submission.prerequisites)});
  if (const auto* allocate = std::get_if<wire::OrderedAllocate>(&submission.work)) {
    allocations_[id] = *allocate;
  }
  if (id != device_id(++submitted_)) shifts_[submitted_] = id - submitted_;
  if (translator.download) downloads_[id] = std::move(translator.download);
  if (std::holds_alternative<wire::HostCall>(submission.work)) waiting_calls_[id] = submitted_;
  const auto* marker = std::get_if<wire::Marker>(&submission.work);
  if (marker != nullptr && marker->timer != 0) {
    timed_markers_[id] = marker->timer;
    timers_[marker->timer].marker = id;
  }
  return std::max(device.goal_at_api_call(), goal_for_backlog(id, translator.held_bytes));
}

// Like a GPU's queue, ours is finite. It fills by what was submitted, never by time.
WorkId Dispatcher::goal_for_backlog(WorkId id, std::uint64_t bytes) {
  constexpr std::uint64_t kBytesPerItem = 1024;
  constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 20;
  backlog_ += kBytesPerItem + bytes;
  if (backlog_ < kMostBytes) return 0;
  backlog_ = 0;
  return id;
}

WorkId Dispatcher::device_id(WorkId client_id) const {
  return client_id + std::prev(shifts_.upper_bound(client_id))->second;
}

wire::Progress Dispatcher::progress(Device& device, const std::vector<WorkId>& work,
                                    bool is_unseen) {
  wire::Progress progress{.out = std::exchange(output_, {})};
  if (device.fault()) progress.status = last_fault_;
  progress.finished =
      std::all_of(work.begin(), work.end(), [&](WorkId id) { return device.is_finished(id); });
  if (!progress.finished) return progress;
  for (const WorkId id : work) {
    if (!is_unseen) device.note_host_sync(id);
  }
  if (const auto download = downloads_.extract(work.size() == 1 ? work.front() : 0)) {
    auto& [bytes, unwritten] = *download.mapped();
    progress.unwritten = converted<wire::Range>(unwritten);
    progress.downloaded = std::move(bytes);
  }
  return progress;
}

std::int64_t Dispatcher::nanoseconds_between(const wire::NanosecondsBetween& timers) {
  // Programs divide by the result, and on a GPU two events never have the same time.
  constexpr std::uint64_t kNanosecondsPerItem = 1000;
  const auto read = [this](std::uint32_t timer) {
    return timers_[timer].time + timers_[timer].marker * kNanosecondsPerItem;
  };
  return static_cast<std::int64_t>(read(timers.end_timer) - read(timers.start_timer));
}

std::optional<wire::DueHostCall> Dispatcher::take_host_call(Device& device) {
  if (ready_calls_.empty()) {
    const auto oldest = waiting_calls_.begin();
    if (oldest == waiting_calls_.end() || !device.is_finished(oldest->first)) return std::nullopt;
    ++calls_begun_;
    return wire::DueHostCall{waiting_calls_.extract(oldest).mapped(), last_fault_};
  }
  const ReadyCall call = std::move(ready_calls_.front());
  ready_calls_.pop_front();
  // The callback may tell any other host thread what it has seen.
  for (const WorkId earlier : call.after) device.note_host_sync(earlier);
  return wire::DueHostCall{call.client_id};
}

void Dispatcher::finish_host_call(Device& device, WorkId client_id) {
  --calls_begun_;
  if (!device.is_finished(device_id(client_id))) device.finish_host_call(device_id(client_id));
}

void Dispatcher::describe_allocation(Address address, HostSite site, WorkId after) {
  checker_->allocate_in_order(address, after);
  if (keeps_pool(frames_.caller(site))) checker_->excuse_leak(address);
}

void Dispatcher::on_fault(const Fault& fault) { last_fault_ = status_of(fault, *device_); }

void Dispatcher::on_work_begin(WorkId id, const Work& work) {
  if (const auto allocate = allocations_.extract(id)) {
    const auto& [range, ordinal] = allocate.mapped();
    device_->allocate(
        {.size = range.size, .ordinal = ordinal, .site = work.site, .address = range.address});
    if (checker_ != nullptr) describe_allocation(range.address, work.site, id);
  }
  if (const auto call = waiting_calls_.extract(id)) {
    ready_calls_.push_back({call.mapped(), work.after});
    ++calls_begun_;
  }
}

void Dispatcher::on_work_end(WorkId id, const Work& /*work*/) {
  const auto marker = timed_markers_.extract(id);
  if (marker && timers_[marker.mapped()].marker == id)
    timers_[marker.mapped()].time = device_->time();
}

void Dispatcher::on_output(std::string_view text) { output_ += text; }

}  // namespace warpstep::service
