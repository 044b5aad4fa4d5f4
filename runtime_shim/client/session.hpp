// The process's dealings with the service: starting, submitting work and waiting for it.
#pragma once

#include <string>
#include <vector>

#include "runtime_shim/client/connection.hpp"

namespace warpstep::client {

/// Connects at its first use.
[[nodiscard]] Connection& service();
[[nodiscard]] bool is_connected();
/// Grows when a forked child leaves its parent's connection, and with it what was loaded there.
[[nodiscard]] unsigned connection_generation();
[[nodiscard]] bool is_debuggable();

void initialize();
/// The runtime initialises itself; the driver needs cuInit.
void require_initialized();
/// Once a kernel's fault is known, nearly every call repeats it.
void refuse_after_fault();
[[nodiscard]] Status known_fault();
void recover_from_fault();

WorkId submit(wire::Submit submission);
/// Also prints what kernels have printed. Refuses if one has faulted.
wire::Progress wait_for(std::vector<WorkId> work,
                        wire::Wait::Patience patience = wire::Wait::Patience::until_done);
/// How often the program has waited for the device.
[[nodiscard]] std::uint64_t wait_count();
/// Catches up with the work that has finished, without waiting for any.
void take_results();
/// Runs all work as far as it can go without the host. A fault is explained but not returned.
void finish_work();

/// Names `what` on stderr, once, and refuses the call.
[[noreturn]] void unsupported(const std::string& what);

}  // namespace warpstep::client
