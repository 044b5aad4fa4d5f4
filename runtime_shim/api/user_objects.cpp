// Objects that graphs keep alive.
#include <algorithm>

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/graph.hpp"
#include "runtime_shim/client/host_calls.hpp"

namespace warpstep::client {
namespace {

struct UserObject : Object {
  static constexpr Status kBadHandle = Status::invalid_value;
  HostOp destructor;
  unsigned references = 0;
};

void create_user_object(UserObject*& created, void* pointer, void (*destructor)(void*),
                        unsigned references, unsigned does_not_wait) {
  require(destructor != nullptr && references != 0 && does_not_wait == 1);
  created = &create<UserObject>();
  created->destructor = {destructor, pointer};
  created->references = references;
}

void retain_user_object(UserObject& user, unsigned count) {
  require(count != 0);
  user.references += count;
}

void release_user_object(UserObject& user, unsigned count) {
  require(count != 0);
  user.references -= std::min(count, user.references);
  if (user.references != 0) return;
  // A launch that is still queued may be using it.
  Context& context = context_for_queries();
  Queue queue(context, new_stream_id());
  queue.follow_all();
  submit_host_call(queue, [call = user.destructor](Status) { call.function(call.argument); });
  destroy(user);
}

void give_to_graph(Graph& graph, UserObject& user, unsigned count, unsigned moves) {
  require(count != 0 && moves <= 1);
  if (moves == 0) retain_user_object(user, count);
  const auto release = [](void* handle) {
    if (auto* held = find<UserObject>(handle)) release_user_object(*held, 1);
  };
  for (unsigned i = 0; i < count; ++i) graph.references.push_back({&user, {&user, release}});
}

void take_from_graph(Graph& graph, const UserObject& user, unsigned count) {
  require(count != 0);
  const void* handle = &user;
  for (std::size_t i = graph.references.size(); i-- > 0 && count != 0;) {
    if (graph.references[i].object != handle) continue;
    graph.references.erase(graph.references.begin() + static_cast<std::ptrdiff_t>(i));
    --count;
  }
}

}  // namespace

Calls user_object_calls() {
  return {
      call<create_user_object>("cudaUserObjectCreate cuUserObjectCreate"),
      call<retain_user_object>("cudaUserObjectRetain cuUserObjectRetain"),
      call<release_user_object>("cudaUserObjectRelease cuUserObjectRelease"),
      call<give_to_graph>("cudaGraphRetainUserObject cuGraphRetainUserObject"),
      call<take_from_graph>("cudaGraphReleaseUserObject cuGraphReleaseUserObject"),
  };
}

}  // namespace warpstep::client
