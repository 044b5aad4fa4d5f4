// Streams and callbacks.
#include <algorithm>
#include <cstring>

#include "runtime_shim/api/abi.hpp"
#include "runtime_shim/api/attributes.hpp"
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/capture.hpp"
#include "runtime_shim/client/host_calls.hpp"

namespace warpstep::client {
namespace {

constexpr int kHighestPriority = -5;

void create_in(Stream*& stream, Context& context, unsigned flags, int priority) {
  require(flags <= Stream::kNonBlocking);
  stream = &create<Stream>(&context);
  stream->id = new_stream_id();
  stream->flags = flags;
  stream->priority = std::clamp(priority, kHighestPriority, 0);
}

void create_with_priority(Stream*& stream, unsigned flags, int priority) {
  create_in(stream, current_context(), flags, priority);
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

void require_uncaptured(const Stream& stream) {
  refuse_if_captured(stream.captured, Status::capture_unsupported);
}

void get_priority(const Stream& stream, int& priority) { priority = stream.priority; }

void get_flags(const Stream& stream, unsigned& flags) {
  require_uncaptured(stream);
  flags = stream.flags;
}

void get_id(const Stream& stream, std::uint64_t& id) {
  require_uncaptured(stream);
  id = stream.id;
}

void get_device(const Stream& stream, int& device) {
  require_uncaptured(stream);
  device = stream.context->device;
}

void get_context(const Stream& stream, Context*& context) { context = stream.context; }

void get_contexts(const Stream& stream, Context** context, void** green_context) {
  give(context, stream.context);
  give(green_context, nullptr);
}

using Id = abi::LaunchAttribute::Id;

template <class T>
T read_as(const Attributes::mapped_type& value) {
  T result;
  std::memcpy(&result, value.data(), sizeof result);
  return result;
}

void check_is_for_streams(int id) {
  require(id == Id::kAccessPolicy || id == Id::kSynchronizationPolicy || id == Id::kPriority ||
          id == Id::kDomainMap || id == Id::kDomain);
}

void check_access_policy(const abi::AccessPolicy& window) {
  constexpr int kPersisting = 2;
  require(window.size <= std::size_t(attribute_value(Attribute::max_access_policy_window_size)) &&
          window.hit_ratio >= 0 && window.hit_ratio <= 1 && window.on_miss != kPersisting);
}

void get_attribute(Stream& stream, int id, Attributes::mapped_type& value) {
  check_is_for_streams(id);
  const bool is_set = stream.attributes.contains(id);
  value = is_set ? stream.attributes[id] : Attributes::mapped_type{};
  if (id == Id::kPriority) std::memcpy(&value, &stream.priority, sizeof(int));
  if (id == Id::kSynchronizationPolicy && !is_set) std::memset(&value, 0xff, sizeof(int));
}

void set_attribute(Stream& stream, int id, const Attributes::mapped_type& value) {
  if (id != Id::kLinkScheduling) check_is_for_streams(id);
  const int number = read_as<int>(value);
  if (id == Id::kAccessPolicy) check_access_policy(read_as<abi::AccessPolicy>(value));
  if (id == Id::kSynchronizationPolicy) require(number == -1 || (number >= 1 && number <= 4));
  if (id == Id::kPriority) stream.priority = std::clamp(number, kHighestPriority, 0);
  stream.attributes[id] = value;
}

void copy_attributes(Stream& to, const Stream& from) {
  require(to.context == from.context);
  to.attributes = from.attributes;
  to.priority = from.priority;
}

template <wire::Wait::Patience patience>
Status await_stream(const Stream& stream) {
  require_uncaptured(stream);
  refuse_unsafe_call();
  // Only new work in a blocking stream waits for the legacy one.
  Queue queue = stream.is_legacy ? Queue(stream) : Queue(*stream.context, stream.id);
  return queue.finish(patience).finished ? Status::success : Status::not_ready;
}

void launch_host_function(Stream& stream, void (*function)(void*), void* argument) {
  require(function != nullptr);
  enqueue(stream, HostOp{function, argument});
}

void add_callback(const void* handle, void (*function)(const void*, Status, void*), void* argument,
                  unsigned flags) {
  const Stream& stream = stream_for(handle);
  require(function != nullptr && flags == 0);
  require_uncaptured(stream);
  Queue queue(stream);
  submit_host_call(queue, [=](Status status) { function(handle, status, argument); });
}

template <class Word>
void wait_for_value(Stream& stream, Address address, Word value, unsigned flags) {
  constexpr unsigned kTests = 3;
  constexpr unsigned kFlush = 1U << 30;
  require(address % sizeof value == 0 && (flags & ~(kTests | kFlush)) == 0);
  check_range({address, sizeof value}, wire::Misuse::Kind::read);
  enqueue(stream, wire::WaitForValue{address, value, sizeof value,
                                     static_cast<wire::WaitForValue::Test>(flags & kTests)});
}

template <class Word>
void write_value(Stream& stream, Address address, Word value, unsigned flags) {
  require(address % sizeof value == 0 && flags <= 1);
  check_range({address, sizeof value}, wire::Misuse::Kind::write);
  enqueue(stream, wire::Fill{{address}, {sizeof value}, value, sizeof value});
}

}  // namespace

Calls stream_calls() {
  using Patience = wire::Wait::Patience;
  return {
      call<create_plain>("cudaStreamCreate"),
      call<create_with_flags>("cudaStreamCreateWithFlags cuStreamCreate"),
      call<create_with_priority>("cudaStreamCreateWithPriority cuStreamCreateWithPriority"),
      call<create_in>("cudaExecutionCtxStreamCreate"),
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
      call<launch_host_function>(
          "cudaLaunchHostFunc cudaLaunchHostFunc_v2 cuLaunchHostFunc cuLaunchHostFunc_v2"),
      call<add_callback>("cudaStreamAddCallback cuStreamAddCallback"),
      call<wait_for_value<std::uint32_t>>("cuStreamWaitValue32 cuStreamWaitValue32_v2"),
      call<wait_for_value<std::uint64_t>>("cuStreamWaitValue64 cuStreamWaitValue64_v2"),
      call<write_value<std::uint32_t>>("cuStreamWriteValue32 cuStreamWriteValue32_v2"),
      call<write_value<std::uint64_t>>("cuStreamWriteValue64 cuStreamWriteValue64_v2"),
  };
}

}  // namespace warpstep::client
