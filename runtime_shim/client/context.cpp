#include "runtime_shim/client/context.hpp"

#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/module.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/thread.hpp"
#include "runtime_shim/client/visible_devices.hpp"

namespace warpstep::client {
namespace {

struct Contexts {
  std::map<int, Context*> primary;
  std::vector<Context*> all;
};

}  // namespace

int device_count() {
  require_initialized();
  return visible_device_count();
}

int checked_device(int device) {
  require(device < device_count() && device >= 0, Status::invalid_device);
  return device;
}

Context& create_context(int device) {
  auto& context = create<Context>();
  context.device = device;
  immortal<Contexts>().all.push_back(&context);
  context.id = immortal<Contexts>().all.size();
  return context;
}

Context& primary_context(int device) {
  Context*& context = immortal<Contexts>().primary[device];
  if (context == nullptr) {
    context = &create_context(device);
    context->is_primary = true;
  }
  return *context;
}

Context* bound_context() {
  const std::vector<Context*>& stack = this_thread().contexts;
  return stack.empty() ? nullptr : stack.back();
}

void bind_context(Context* context) {
  std::vector<Context*>& stack = this_thread().contexts;
  if (!stack.empty()) stack.pop_back();
  if (context != nullptr) stack.push_back(context);
}

void hold_for_runtime(Context& primary) {
  if (!primary.is_active) reload_managed_variables(primary);
  primary.is_active = true;
  primary.is_held_by_runtime = true;
}

Context& active_context() {
  require_initialized();
  if (bound_context() == nullptr && is_runtime_call()) bind_context(&primary_context(0));
  Context* context = bound_context();
  require(context != nullptr, Status::invalid_context);
  if (context->is_primary && is_runtime_call()) hold_for_runtime(*context);
  require(context->is_active, Status::context_destroyed);
  return *context;
}

Context& current_context() {
  Context& context = active_context();
  refuse_after_fault();
  return context;
}

Context& context_for_queries() {
  return bound_context() != nullptr ? *bound_context() : primary_context(0);
}

int current_device() {
  require_initialized();
  if (!is_runtime_call()) return active_context().device;
  return bound_context() == nullptr ? 0 : bound_context()->device;
}

void synchronize(Context& context) {
  std::vector<WorkId> work;
  WorkId newest = 0;
  for (const auto& [stream, tail] : context.state.tails) {
    work.push_back(tail);
    newest = std::max(newest, tail);
  }
  wait_for(std::move(work));
  std::erase_if(context.state.tails, [&](const auto& tail) { return tail.second <= newest; });
  std::erase_if(context.state.blocking_tails, [&](WorkId tail) { return tail <= newest; });
}

void reset(Context& context) {
  finish_work();
  recover_from_fault();
  destroy_objects_of(context);
  unload_instances(context);
  free_allocations_of(context);
  for (Context* other : immortal<Contexts>().all) {
    if (other->state.visitors.erase(&context) != 0) update_peer_access(*other);
  }
  context.state = {};
  context.flags = 0;
  context.is_active = false;
  context.is_held_by_runtime = false;
}

}  // namespace warpstep::client
