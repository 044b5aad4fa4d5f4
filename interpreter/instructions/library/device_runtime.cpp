// Dynamic parallelism: the part of the CUDA runtime that device code can call.
#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "interpreter/execution/environment.hpp"
#include "interpreter/instructions/library/library.hpp"

namespace warpstep {
namespace {

enum Error : std::uint16_t {
  kSuccess = 0,
  kInvalidValue = 1,
  kMemoryAllocation = 2,
  kInvalidConfiguration = 9,
  kInvalidDeviceFunction = 98,
  kLaunchOutOfResources = 701,
};

constexpr std::uint64_t kTailStream = 3;
constexpr std::uint64_t kFireAndForgetStream = 4;

struct LastErrors {
  Lanes<Error> errors{};
};

/// Streams and events belong to the block that made them.
struct BlockRuntime {
  std::uint64_t handles = 0;
  std::optional<StreamId> default_stream;
  std::map<std::uint64_t, WorkId> events;
  /// Launches whose arguments are being written, by the address of their buffer.
  std::map<Address, Launch> pending;
};

BlockRuntime& runtime(const LibraryCall& call) {
  return call.warp.block->attachments.get<BlockRuntime>();
}
DeviceServices& services(const LibraryCall& call) { return *call.warp.environment->services; }
Error& last_error(const LibraryCall& call) {
  return call.warp.warp->attachments.get<LastErrors>().errors[call.lane];
}
Error fail(const LibraryCall& call, Error error) { return last_error(call) = error; }

WorkId submit(const LibraryCall& call, Work work, std::uint64_t stream) {
  work.parent = call.warp.grid->id;
  work.is_tail_launch = stream == kTailStream;
  if (stream == kTailStream) {
    work.stream = tail_stream_of(work.parent);
  } else if (stream == kFireAndForgetStream) {
    work.stream = services(call).new_stream();
  } else if (stream >= kFirstDeviceStream) {
    work.stream = stream;
  } else {
    std::optional<StreamId>& own = runtime(call).default_stream;
    if (!own) own = services(call).new_stream();
    work.stream = *own;
  }
  return services(call).submit(call.warp, std::move(work));
}

Dim3 dimensions(const LibraryCall& call, std::size_t first) {
  const auto part = [&](std::size_t i) {
    return static_cast<std::uint32_t>(call.argument(first + i));
  };
  return {part(0), part(1), part(2)};
}

/// From a kernel's address and, from chunk `first` on, its grid, block and shared bytes.
std::optional<Launch> configure(const LibraryCall& call, std::size_t first) {
  const std::shared_ptr<const LinkedModule>& module = call.warp.launch().kernel.module;
  const std::optional<FunctionRef> kernel = module->function_at(call.argument(0));
  if (!kernel || !kernel->function().is_kernel || !kernel->function().is_defined) {
    fail(call, kInvalidDeviceFunction);
    return std::nullopt;
  }
  Launch launch{.kernel = {module, *kernel},
                .grid = dimensions(call, first),
                .block = dimensions(call, first + 3),
                .dynamic_shared_bytes = static_cast<std::uint32_t>(call.argument(first + 6))};
  launch.arguments.resize(parameter_offsets(kernel->function()).back());
  launch.stack_bytes = call.warp.launch().stack_bytes;
  if (const auto& cluster = kernel->function().bounds.required_cluster) {
    launch.cluster = to_dim3(*cluster);
    launch.explicit_cluster = true;
  }
  const std::uint64_t static_shared =
      services(call).program(call.warp, launch.kernel).static_shared_bytes;
  if (const auto refusal = check_launch(call.warp.grid->program->gpu, launch, static_shared)) {
    const bool lacks_registers = refusal->cause == model::LaunchRefusal::Cause::registers;
    fail(call, lacks_registers ? kLaunchOutOfResources : kInvalidConfiguration);
    return std::nullopt;
  }
  return launch;
}

std::uint64_t launch_from(const LibraryCall& call, Launch launch, Address buffer,
                          std::uint64_t stream) {
  if (!launch.arguments.empty()) {
    const std::byte* bytes =
        call.warp.environment->memory->bytes_at(buffer, launch.arguments.size());
    if (bytes == nullptr) return fail(call, kInvalidValue);
    std::memcpy(launch.arguments.data(), bytes, launch.arguments.size());
  }
  services(call).free_internal(buffer);
  submit(call, {.action = std::move(launch)}, stream);
  return kSuccess;
}

std::uint64_t get_buffer(const LibraryCall& call) {
  return services(call).allocate_internal(call.warp, call.argument(1));
}

std::uint64_t launch_with_buffer(const LibraryCall& call) {
  std::optional<Launch> launch = configure(call, 2);
  if (!launch) return last_error(call);
  return launch_from(call, std::move(*launch), call.argument(1), call.argument(9));
}

std::uint64_t configure_launch(const LibraryCall& call) {
  std::optional<Launch> launch = configure(call, 1);
  if (!launch) return 0;
  const Address buffer = services(call).allocate_internal(call.warp, launch->arguments.size());
  runtime(call).pending[buffer] = std::move(*launch);
  return buffer;
}

std::uint64_t launch_configured(const LibraryCall& call) {
  auto entry = runtime(call).pending.extract(call.argument(0));
  if (!entry) return fail(call, kInvalidValue);
  return launch_from(call, std::move(entry.mapped()), entry.key(), call.argument(1));
}

std::uint64_t give(const LibraryCall& call, unsigned size, std::uint64_t value) {
  if (call.argument(0) == 0) return fail(call, kInvalidValue);
  call.write(call.argument(0), size, value);
  return kSuccess;
}

std::uint64_t record_event(const LibraryCall& call) {
  runtime(call).events[call.argument(0)] = submit(call, {}, call.argument(1));
  return kSuccess;
}

std::uint64_t wait_for_event(const LibraryCall& call) {
  submit(call, {.after = {runtime(call).events[call.argument(1)]}}, call.argument(0));
  return kSuccess;
}

std::uint64_t allocate(const LibraryCall& call) {
  const Address address = services(call).allocate(call.warp, call.argument(1), 256);
  return address == 0 ? std::uint64_t{fail(call, kMemoryAllocation)} : give(call, 8, address);
}

std::uint64_t release(const LibraryCall& call) {
  const bool freed = call.argument(0) == 0 || services(call).free(call.warp, call.argument(0));
  return freed ? kSuccess : fail(call, kInvalidValue);
}

std::uint64_t copy(const LibraryCall& call) {
  submit(call, {.action = Copy{{call.argument(0)}, {call.argument(1)}, {call.argument(2)}}},
         call.argument(4));
  return kSuccess;
}

std::uint64_t copy_2d(const LibraryCall& call) {
  const Copy rows{{call.argument(0), nullptr, call.argument(1)},
                  {call.argument(2), nullptr, call.argument(3)},
                  {call.argument(4), call.argument(5)}};
  submit(call, {.action = rows}, call.argument(7));
  return kSuccess;
}

std::uint64_t fill(const LibraryCall& call) {
  submit(call, {.action = Fill{{call.argument(0)}, {call.argument(2)}, call.argument(1)}},
         call.argument(3));
  return kSuccess;
}

std::uint64_t fill_2d(const LibraryCall& call) {
  const Fill rows{{call.argument(0), nullptr, call.argument(1)},
                  {call.argument(3), call.argument(4)},
                  call.argument(2)};
  submit(call, {.action = rows}, call.argument(5));
  return kSuccess;
}

/// A stream or event needs no resources, and work that is queued on it goes on.
std::uint64_t destroy(const LibraryCall& /*call*/) { return kSuccess; }

using Call = const LibraryCall&;
using Result = std::uint64_t;

/// The work comes after what the thread has done.
constexpr Effects kSubmits = kLibraryEffects.synchronizing(Sync::release);

// clang-format off
constexpr std::array kFunctions = {
  LibraryFunction{"__cudaCDP2GetParameterBuffer", 2, get_buffer},
  LibraryFunction{"__cudaCDP2LaunchDevice", 10, launch_with_buffer, kSubmits},
  LibraryFunction{"__cudaCDP2GetParameterBufferV2", 8, configure_launch},
  LibraryFunction{"__cudaCDP2LaunchDeviceV2", 2, launch_configured, kSubmits},
  LibraryFunction{"__cudaCDP2GetLastError", 0, [](Call call) -> Result { return std::exchange(last_error(call), kSuccess); }},
  LibraryFunction{"__cudaCDP2PeekAtLastError", 0, [](Call call) -> Result { return last_error(call); }},
  LibraryFunction{"__cudaCDP2GetDevice", 1, [](Call call) { return give(call, 4, call.warp.launch().kernel.module->ordinal); }},
  LibraryFunction{"__cudaCDP2StreamCreateWithFlags", 2, [](Call call) { return give(call, 8, services(call).new_stream()); }},
  LibraryFunction{"__cudaCDP2StreamDestroy", 1, destroy},
  LibraryFunction{"__cudaCDP2StreamWaitEvent", 3, wait_for_event},
  LibraryFunction{"__cudaCDP2EventCreateWithFlags", 2, [](Call call) { return give(call, 8, ++runtime(call).handles); }},
  LibraryFunction{"__cudaCDP2EventRecord", 2, record_event, kSubmits},
  LibraryFunction{"__cudaCDP2EventRecordWithFlags", 3, record_event, kSubmits},
  LibraryFunction{"__cudaCDP2EventDestroy", 1, destroy},
  LibraryFunction{"__cudaCDP2Malloc", 2, allocate},
  LibraryFunction{"__cudaCDP2Free", 1, release},
  LibraryFunction{"__cudaCDP2MemcpyAsync", 5, copy, kSubmits},
  LibraryFunction{"__cudaCDP2Memcpy2DAsync", 8, copy_2d, kSubmits},
  LibraryFunction{"__cudaCDP2MemsetAsync", 4, fill, kSubmits},
  LibraryFunction{"__cudaCDP2Memset2DAsync", 6, fill_2d, kSubmits},
};
// clang-format on

}  // namespace

std::span<const LibraryFunction> device_runtime() { return kFunctions; }

}  // namespace warpstep
