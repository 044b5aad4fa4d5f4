#include "runtime_shim/client/described_pools.hpp"

#include <cerrno>

#include "runtime_shim/client/call_site.hpp"
#include "runtime_shim/client/capture.hpp"
#include "runtime_shim/client/exit.hpp"
#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/page_guard.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {

void describe_pool(PoolChange::Kind kind, Address address, std::uint64_t size, const void* caller,
                   std::string name) {
  if (is_breaking_off()) return;
  const int programs_errno = errno;
  const ClientScope scope;
  const Lock lock;
  // Pools of the host's own memory are described too.
  if (!is_connected() || (!is_device_address(address) && allocation_at(address) == nullptr)) return;
  // A graph goes on using what is freed while it is captured, in ways that no one picture of the
  // pool fits. So that pool is a plain allocation from now on.
  if (kind == PoolChange::Kind::remove_buffer && is_any_stream_capturing()) {
    kind = PoolChange::Kind::remove_heap;
  }
  try {
    this_thread().call = {.caller = caller};
    service().tell(wire::DescribePool{{kind, call_site(), address, size}, std::move(name)});
  } catch (const wire::BrokenConnection&) {
    return;  // the next CUDA call says so
  }
  errno = programs_errno;
}

}  // namespace warpstep::client

void warpstep_describe_pool(int kind, std::uint64_t address, std::uint64_t size) {
  warpstep::client::describe_pool(static_cast<warpstep::PoolChange::Kind>(kind), address, size,
                                  __builtin_return_address(0));
}
