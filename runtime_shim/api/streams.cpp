// Streams and callbacks.
#include <algorithm>
#include <cstring>

#include "runtime_shim/api/abi.hpp"
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/capture.hpp"
#include "runtime_shim/client/transfer.hpp"

namespace warpstep::client {
namespace {

constexpr int kHighestPriority = -5;

void create_with_priority(Stream*& stream, unsigned flags, int priority) {
  Context& context = current_context();
  require(flags <= Stream::kNonBlocking);
  stream = &create<Stream>(&context);
  stream->id = new_stream_id();
  stream->flags = flags;
  stream->priority = std::clamp(priority, kHighestPriority, 0);
}

void create_with_flags(Stream*& stream, unsigned flags) { create_with_priority(stream, flags, 0); }
void create_plain(Stream*& stream) { create_with_flags(stream, 0); }

void destroy_stream(Stream& stream) {
  require(!stream.is_default, Status::invalid_handle);
  destroy(stream);
}

void get_priority_range(int* least, int* greatest) {
  current_context();
  give(least, 0);
  give(greatest, kHighestPriority);
}

void get_priority(const Stream& stream, int& priority) { priority = stream.priority; }
void get_flags(const Stream& stream, unsigned& flags) { flags = stream.flags; }
void get_id(const Stream& stream, std::uint64_t& id) { id = stream.id; }
void get_device(const Stream& stream, int& device) { device = stream.context->device; }
void get_context(const Stream& stream, Context*& context) { context = stream.context; }

void get_contexts(const Stream& stream, Context** context, void** green_context) {
  give(context, stream.context);
  give(green_context, nullptr);
}

void get_attribute(Stream& stream, int id, Attributes::mapped_type& value) {
  value = stream.attributes[id];
  if (id == abi::LaunchAttribute::kPriority) std::memcpy(&value, &stream.priority, sizeof(int));
}

void set_attribute(Stream& stream, int id, const Attributes::mapped_type& value) {
  stream.attributes[id] = value;
  if (id == abi::LaunchAttribute::kPriority) std::memcpy(&stream.priority, &value, sizeof(int));
}

void copy_attributes(Stream& to, const Stream& from) { to.attributes = from.attributes; }

template <wire::Wait::Patience patience>
Status await_stream(const Stream& stream) {
  refuse_if_captured(stream.captured, Status::capture_unsupported);
  return Queue(stream).finish(patience).finished ? Status::success : Status::not_ready;
}

void launch_host_function(Stream& stream, void (*function)(void*), void* argument) {
  require(function != nullptr);
  enqueue(stream, HostOp{function, argument});
}

struct Callback {
  void (*function)(const void* stream, Status status, void* argument);
  const void* stream;
  void* argument;
};

void add_callback(const void* handle, decltype(Callback::function) function, void* argument,
                  unsigned flags) {
  Stream& stream = stream_for(handle);
  require(function != nullptr && flags == 0);
  refuse_if_captured(stream.captured, Status::capture_unsupported);
  const auto run = [](void* pointer) {
    const std::unique_ptr<Callback> callback(static_cast<Callback*>(pointer));
    callback->function(callback->stream, Status::success, callback->argument);
  };
  launch_host_function(stream, run, new Callback{function, handle, argument});
}

template <class Word>
void wait_for_value(Stream& stream, Address address, Word value, unsigned flags) {
  const auto test = static_cast<wire::WaitForValue::Test>(flags & 3);
  require(address % sizeof value == 0);
  const Address on_device = checked_range({address, sizeof value}, wire::Misuse::Kind::read);
  enqueue(stream, wire::WaitForValue{on_device, value, sizeof value, test});
}

template <class Word>
void write_value(Stream& stream, Address address, Word value) {
  require(address % sizeof value == 0);
  const Address on_device = checked_range({address, sizeof value}, wire::Misuse::Kind::write);
  enqueue(stream, wire::Fill{{on_device}, {sizeof value}, value, sizeof value});
}

}  // namespace

Calls stream_calls() {
  using Patience = wire::Wait::Patience;
  return {
      call<create_plain>("cudaStreamCreate"),
      call<create_with_flags>("cudaStreamCreateWithFlags cuStreamCreate"),
      call<create_with_priority>("cudaStreamCreateWithPriority cuStreamCreateWithPriority"),
      call<destroy_stream>("cudaStreamDestroy cuStreamDestroy cuStreamDestroy_v2"),
      call<get_priority_range>("cudaDeviceGetStreamPriorityRange cuCtxGetStreamPriorityRange"),
      call<get_priority>("cudaStreamGetPriority cuStreamGetPriority"),
      call<get_flags>("cudaStreamGetFlags cuStreamGetFlags"),
      call<get_id>("cudaStreamGetId cuStreamGetId"),
      call<get_device>("cudaStreamGetDevice cuStreamGetDevice"),
      call<get_context>("cuStreamGetCtx"),
      call<get_contexts>("cuStreamGetCtx_v2"),
      call<get_attribute>("cudaStreamGetAttribute cuStreamGetAttribute"),
      call<set_attribute>("cudaStreamSetAttribute cuStreamSetAttribute"),
      call<copy_attributes>("cudaStreamCopyAttributes cuStreamCopyAttributes"),
      call<await_stream<Patience::until_done>>("cudaStreamSynchronize cuStreamSynchronize"),
      call<await_stream<Patience::none>>("cudaStreamQuery cuStreamQuery"),
      call<launch_host_function>("cudaLaunchHostFunc cuLaunchHostFunc"),
      call<add_callback>("cudaStreamAddCallback cuStreamAddCallback"),
      call<wait_for_value<std::uint32_t>>("cuStreamWaitValue32 cuStreamWaitValue32_v2"),
      call<wait_for_value<std::uint64_t>>("cuStreamWaitValue64 cuStreamWaitValue64_v2"),
      call<write_value<std::uint32_t>>("cuStreamWriteValue32 cuStreamWriteValue32_v2"),
      call<write_value<std::uint64_t>>("cuStreamWriteValue64 cuStreamWriteValue64_v2"),
  };
}

}  // namespace warpstep::client
