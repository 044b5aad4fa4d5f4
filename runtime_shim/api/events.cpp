// Events.
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/capture.hpp"
#include "runtime_shim/client/sharing.hpp"

namespace warpstep::client {
namespace {

using Patience = wire::Wait::Patience;

/// In a capture, the event is a node of its own and not an edge.
constexpr unsigned kExternal = 1;

void create_with_flags(Event*& event, unsigned flags) {
  constexpr unsigned kNoTiming = 2;
  constexpr unsigned kInterprocess = 4;
  static std::uint32_t timers = 0;
  Context& context = current_context();
  require(flags < 2 * kInterprocess && (flags & (kInterprocess | kNoTiming)) != kInterprocess);
  event = &create<Event>(&context);
  event->shared.is_allowed = (flags & kInterprocess) != 0;
  if ((flags & kNoTiming) == 0) event->timer = ++timers;
}

void create_plain(Event*& event) { create_with_flags(event, 0); }

void destroy_event(Event& event) {
  refuse_after_fault();
  destroy(event);
}

void check_flags(unsigned flags, const Stream& stream) {
  require(flags <= kExternal);
  require(flags != kExternal || stream.captured.capture, Status::illegal_state);
}

void record_with_flags(Event& event, Stream& stream, unsigned flags) {
  check_flags(flags, stream);
  require(event.context == stream.context, Status::invalid_handle);
  if (stream.captured.capture && flags != kExternal) return capture_record(stream, event);
  enqueue(stream, RecordEventOp{&event});
}

void record_plain(Event& event, Stream& stream) { record_with_flags(event, stream, 0); }

void wait_in_stream(Stream& stream, Event& event, unsigned flags) {
  check_flags(flags, stream);
  if (flags != kExternal && capture_wait(stream, event)) return;
  if (flags != kExternal && event.is_early) return stream.prerequisites.push_back(event.work);
  enqueue(stream, WaitEventOp{&event});
}

/// Such an event tells the host of the work before its launch, and of little that the launch does.
bool await_early_event(const Event& event, Patience patience) {
  const WorkId launch = event.work;
  const WorkId before = event.before;
  if (!event.fires_at_start) {
    const Raised unseen(this_thread().waits_unseen);
    if (!wait_for({launch}, patience).finished) return false;
    service().tell(wire::SawTrigger{launch});
  }
  return wait_for({before}, patience).finished;
}

template <Patience patience>
Status await_event(Event& event) {
  refuse_after_fault();
  refuse_captured_event(event);
  refuse_unsafe_call();
  const WorkId work = newest_record(event);
  const bool finished = event.is_early ? await_early_event(event, patience)
                                       : work == 0 || wait_for({work}, patience).finished;
  return finished ? Status::success : Status::not_ready;
}

Status get_elapsed(float& milliseconds, const Event& start, const Event& end) {
  constexpr double kNanosecondsPerMillisecond = 1e6;
  refuse_after_fault();
  for (const Event* event : {&start, &end}) {
    refuse_captured_event(*event);
    require(event->work != 0 && event->timer != 0, Status::invalid_handle);
  }
  require(start.context == end.context, Status::invalid_handle);
  const wire::NanosecondsBetween question{start.timer, end.timer};
  if (!wait_for({start.work, end.work}, Patience::none).finished) return Status::not_ready;
  milliseconds =
      static_cast<float>(static_cast<double>(service().ask(question)) / kNanosecondsPerMillisecond);
  return Status::success;
}

}  // namespace

Calls event_calls() {
  return {
      call<create_plain>("cudaEventCreate"),
      call<create_with_flags>("cudaEventCreateWithFlags cuEventCreate"),
      call<destroy_event>("cudaEventDestroy cuEventDestroy cuEventDestroy_v2"),
      call<record_plain>("cudaEventRecord cuEventRecord"),
      call<record_with_flags>("cudaEventRecordWithFlags cuEventRecordWithFlags"),
      call<wait_in_stream>("cudaStreamWaitEvent cuStreamWaitEvent"),
      call<await_event<Patience::until_done>>("cudaEventSynchronize cuEventSynchronize"),
      call<await_event<Patience::none>>("cudaEventQuery cuEventQuery"),
      call<get_elapsed>(
          "cudaEventElapsedTime cudaEventElapsedTime_v2 cuEventElapsedTime cuEventElapsedTime_v2"),
  };
}

}  // namespace warpstep::client
