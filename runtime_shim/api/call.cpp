#include "runtime_shim/api/call.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <list>
#include <string_view>

#include "runtime_shim/client/debug_points.hpp"
#include "runtime_shim/client/exit.hpp"
#include "runtime_shim/client/host_calls.hpp"
#include "runtime_shim/client/last_error.hpp"
#include "runtime_shim/client/page_guard.hpp"
#include "runtime_shim/client/signal_stacks.hpp"
#include "runtime_shim/entry/entry.h"

namespace warpstep::client {
namespace {

struct Binding {
  void* function = nullptr;
  bool per_thread_stream = false;
};

void refuse_as_unsupported() { unsupported(this_thread().call.name); }

bool lists(std::string_view names, std::string_view name) {
  for (std::size_t at = names.find(name); at != std::string_view::npos;
       at = names.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if ((at == 0 || names[at - 1] == ' ') && (end == names.size() || names[end] == ' '))
      return true;
  }
  return false;
}

struct Table {
  Table() {
    for (const auto family :
         {registration_calls, launch_calls,         memory_calls,      copy_calls,
          stream_calls,       limit_calls,          advice_calls,      instantiation_calls,
          capture_calls,      event_calls,          error_calls,       device_calls,
          context_calls,      function_calls,       module_calls,      pointer_calls,
          pool_calls,         virtual_memory_calls, array_calls,       texture_calls,
          graph_calls,        graph_node_calls,     user_object_calls, entry_point_calls,
          sharing_calls}) {
      for (const Call& known : family()) calls.push_back(known);
    }
  }
  Calls calls;
};

Binding bind(const Entry& entry) {
  std::string_view name = entry.name;
  const bool per_thread_stream = name.ends_with("_ptsz") || name.ends_with("_ptds");
  if (per_thread_stream) name = name.substr(0, name.rfind('_'));
  const std::string versioned = std::string(name) + '@' + std::to_string(entry.version);
  for (const Call& known : immortal<Table>().calls) {
    if (lists(known.names, name) || lists(known.names, versioned)) {
      return {known.function, per_thread_stream};
    }
  }
  return {call<refuse_as_unsupported>("").function};
}

Refusal outcome_of(Status (*body)(const void*), const void* closure) {
  try {
    refuse_in_callback();
    return {body(closure)};
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const std::bad_alloc&) {
    return {Status::out_of_memory};
  } catch (const std::length_error&) {
    return {Status::invalid_value};
  }
}

void conclude(const Refusal& outcome, std::span<const LoggedArgument> arguments) {
  Thread& thread = this_thread();
  const Status status = outcome.status;
  const bool failed = status != Status::success && status != Status::not_ready;
  if (failed && is_runtime_call()) set_last_error(outcome);
  thread.launches_silently = false;
  if (!is_connected()) return;
  update_page_guards();
  const bool is_traced = service().settings().trace_calls;
  if (!failed && !is_traced) return;
  const char* name = error_name(status, is_runtime_call());
  const std::string result = name != nullptr ? name : std::to_string(static_cast<int>(status));
  if (is_traced) {
    const std::string call =
        thread.call.name + show_arguments(arguments, status == Status::success);
    service().ask(wire::Report{wire::Report::Kind::trace, call + " = " + result});
  }
  if (failed) pass_debug_point({wire::DebugPoint::Kind::call_failed, 0, thread.call.name, result});
}

Status run_in_scope(Status (*body)(const void*), const void* closure,
                    std::span<const LoggedArgument> arguments) {
  const int programs_errno = errno;
  const ClientScope scope;
  const CallInProgress in_progress;
  const Lock lock;
  try {
    const Refusal outcome = outcome_of(body, closure);
    conclude(outcome, arguments);
    errno = programs_errno;
    return outcome.status;
  } catch (const wire::BrokenConnection& error) {
    constexpr int kCannotServe = 125;
    dprintf(STDERR_FILENO, "warpstep: %s cannot go on with %s: %s\n", program_invocation_short_name,
            this_thread().call.name, error.what());
    _exit(kCannotServe);
  }
}

}  // namespace

Status run_call(Status (*body)(const void*), const void* closure,
                std::span<const LoggedArgument> arguments) {
  if (is_breaking_off()) return Status::unloading;  // it could wait for ever
  Status status = Status::success;
  run_a_page_lower([&] { status = run_in_scope(body, closure, arguments); });
  return status;
}

}  // namespace warpstep::client

void* warpstep_enter(Entry* entry, const void* caller) {
  namespace client = warpstep::client;
  const std::atomic_ref<const void*> cached(entry->binding);
  if (cached.load() == nullptr) {
    client::run_a_page_lower([&] {
      const client::ClientScope scope;
      const client::Lock lock;
      if (cached.load() != nullptr) return;
      cached.store(
          &client::immortal<std::list<client::Binding>>().emplace_back(client::bind(*entry)));
    });
  }
  const auto& binding = *static_cast<const client::Binding*>(cached.load());
  client::this_thread().call = {entry->name, static_cast<int>(entry->version),
                                binding.per_thread_stream, caller};
  return binding.function;
}

void warpstep_reached_main(const void* main, bool uses_cuda) {
  namespace client = warpstep::client;
  client::run_call([&] { client::reach_main(client::address_of(main), uses_cuda); });
}
