#include "runtime_shim/client/host_calls.hpp"

#include <algorithm>
#include <string_view>

#include "runtime_shim/client/mirrors.hpp"
#include "runtime_shim/client/page_guard.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {
namespace {

auto& waiting_calls() { return immortal<std::map<WorkId, std::function<void(Status)>>>(); }

void run_next_call() {
  const auto [work, status] = service().await(wire::NextHostCall{});
  const std::function<void(Status)> call = std::move(waiting_calls().extract(work).mapped());
  {
    const ClientScope scope;
    take_results();
    update_page_guards();
  }
  {
    const Unlock unlock;
    const Raised in_callback(this_thread().is_in_callback);
    call(status);
  }
  const ClientScope scope;
  push_mirrors();
  service().tell(wire::HostCallDone{work});
}

void run_calls() {
  const Lock lock;
  try {
    while (true) run_next_call();
  } catch (const wire::BrokenConnection&) {
    return;  // the program's own threads say so, at their next call
  }
}

/// The names start so. An H200 answers these, though the manual promises none.
constexpr auto kHarmlessCalls = std::to_array<std::string_view>(
    {"__cudaRegister", "__cudaUnregister", "__cudaGetKernel", "cuGetError", "cudaDriverGetVersion",
     "cuDriverGetVersion", "cudaRuntimeGetVersion", "cudaGetDeviceCount", "cudaGetDeviceProperties",
     "cudaStreamGetDevice", "cuStreamGetDevice", "cuStreamGetCtx", "cudaEventQuery", "cuEventQuery",
     "cudaEventElapsedTime", "cuEventElapsedTime", "cuStreamWriteValue"});

}  // namespace

void refuse_in_callback() {
  if (!this_thread().is_in_callback) return;
  const std::string_view name = this_thread().call.name;
  if (std::any_of(kHarmlessCalls.begin(), kHarmlessCalls.end(),
                  [&](std::string_view start) { return name.starts_with(start); })) {
    return;
  }
  report_mistake("is called from a callback, where CUDA does not permit it",
                 "Have the callback hand the work to another thread.");
  this_thread().launches_silently = false;
  refuse(Status::not_permitted);
}

void submit_host_call(Queue& queue, std::function<void(Status)> call) {
  static bool has_started = false;
  if (!has_started) start_background_thread(run_calls);
  has_started = true;
  waiting_calls()[queue.submit(wire::HostCall{})] = std::move(call);
}

}  // namespace warpstep::client
