#include "runtime_shim/client/last_error.hpp"

#include "runtime_shim/client/call_site.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {
namespace {

void settle_launches(Thread& thread, bool was_fetched) {
  if (std::exchange(thread.owes_launch_error, false) && is_connected()) {
    service().tell(wire::SettleLaunches{thread.number, was_fetched});
  }
}

/// A launch that fails for an earlier fault, or for warpstep's own lack, is told of in other ways.
bool is_programs_mistake(Status status) {
  return status != known_fault() && status != Status::not_supported &&
         status != Status::no_binary_for_gpu && status != Status::invalid_ptx;
}

}  // namespace

void set_last_error(const Refusal& refusal) {
  Thread& thread = this_thread();
  thread.last_error = refusal.status;
  if (!thread.launches_silently) return settle_launches(thread, false);
  if (!is_connected() || !is_programs_mistake(refusal.status)) return;
  const std::string why = refusal.why.empty()
                              ? "error " + std::to_string(static_cast<int>(refusal.status))
                              : refusal.why;
  service().tell(wire::Mistake{
      "a launch was refused and its error never fetched: " + why,
      "Mend the launch, and call cudaGetLastError after each: a later wait does not return this.",
      call_site(), thread.number});
  thread.owes_launch_error = true;
}

Status fetch_last_error() {
  Thread& thread = this_thread();
  if (thread.owes_launch_error) {
    const Lock lock;
    settle_launches(thread, true);
  }
  return thread.last_error;
}

}  // namespace warpstep::client
