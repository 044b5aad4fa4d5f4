#include "runtime_shim/client/stream.hpp"

#include <algorithm>

#include "runtime_shim/client/call_site.hpp"
#include "runtime_shim/client/capture.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {
namespace {

constexpr Address kLegacyHandle = 1;
constexpr Address kPerThreadHandle = 2;

Stream& default_stream(Context& context, std::uint64_t thread) {
  Stream*& stream = context.state.default_streams[thread];
  if (stream == nullptr) {
    stream = &create<Stream>(&context);
    stream->is_default = true;
    stream->is_legacy = thread == 0;
    // Users know the default stream as stream 0.
    stream->id = stream->is_legacy && context.id == 1 ? 0 : new_stream_id();
  }
  return *stream;
}

WorkId tail_of(const Context& context, std::uint32_t stream) {
  const auto found = context.state.tails.find(stream);
  return found == context.state.tails.end() ? 0 : found->second;
}

}  // namespace

Stream::~Stream() { leave_capture(*this); }

std::uint32_t new_stream_id() {
  static std::uint32_t count = 0;
  return ++count;
}

Stream& stream_for(const void* handle) {
  if (address_of(handle) > kPerThreadHandle) {
    refuse_after_fault();
    return object<Stream>(handle);
  }
  const Thread& thread = this_thread();
  const bool is_own = address_of(handle) == kPerThreadHandle ||
                      (address_of(handle) != kLegacyHandle && thread.call.per_thread_stream);
  return default_stream(current_context(), is_own ? thread.number : 0);
}

Stream& legacy_stream(Context& context) { return default_stream(context, 0); }

Queue::Queue(const Stream& stream)
    : context_(*stream.context),
      id_(stream.id),
      is_blocking_((stream.flags & Stream::kNonBlocking) == 0),
      is_legacy_(stream.is_legacy),
      prerequisites_(stream.prerequisites) {
  const WorkId own = tail_of(context_, id_);
  if (context_.state.barrier > own) follow(context_.state.barrier);
  if (stream.is_legacy) {
    refuse_implicit_capture(context_);
    for (const WorkId tail : context_.state.blocking_tails) follow(tail);
  } else if (is_blocking_) {
    const WorkId legacy = tail_of(context_, legacy_stream(context_).id);
    if (legacy > own) follow(legacy);
  }
}

void Queue::follow(WorkId work) {
  if (work != 0) after_.push_back(work);
}

void Queue::overlap(WorkId work) {
  if (work != 0) prerequisites_.push_back(work);
}

WorkId Queue::tail() const { return tail_of(context_, id_); }

void Queue::follow_all() {
  for (const auto& [id, tail] : context_.state.tails) follow(tail);
}

WorkId Queue::submit(wire::Work work) {
  std::set<WorkId>& blocking = context_.state.blocking_tails;
  if (is_legacy_) {
    for (const WorkId followed : after_) blocking.erase(followed);
  }
  const WorkId id = client::submit({id_, call_site(), std::exchange(after_, {}), std::move(work),
                                    std::exchange(prerequisites_, {})});
  blocking.erase(std::exchange(context_.state.tails[id_], id));
  if (is_blocking_ && !is_legacy_) blocking.insert(id);
  return id;
}

wire::Progress Queue::finish(wire::Wait::Patience patience) {
  const WorkId tail = tail_of(context_, id_);
  std::vector<WorkId> work = after_;
  work.insert(work.end(), prerequisites_.begin(), prerequisites_.end());
  if (tail != 0) work.push_back(tail);
  wire::Progress progress = wait_for(std::move(work), patience);
  const bool is_known = progress.finished && !this_thread().waits_unseen;
  if (!is_known) return progress;
  if (tail_of(context_, id_) == tail) context_.state.tails.erase(id_);
  context_.state.blocking_tails.erase(tail);
  for (const WorkId followed : after_) context_.state.blocking_tails.erase(followed);
  return progress;
}

}  // namespace warpstep::client
