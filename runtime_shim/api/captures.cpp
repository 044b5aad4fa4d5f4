// Stream capture.
#include <algorithm>

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/capture.hpp"

namespace warpstep::client {
namespace {

/// For the last `count` nodes of the frontier.
void set_ports(CapturePoint& point, const EdgeData* edges, std::size_t count) {
  if (edges == nullptr || count > point.frontier.size()) return;
  for (const Node* node : std::span(point.frontier).last(count)) {
    const std::uint8_t port = edges++->from_port;
    if (port != 0) point.ports[node] = static_cast<Port>(port);
  }
}

void begin_new_capture(Stream& stream, CaptureMode mode) {
  begin_capture(stream, mode, nullptr, {});
}

void begin_capture_into(Stream& stream, Graph& graph, Node* const* after, const EdgeData* edges,
                        std::size_t count, CaptureMode mode) {
  require(after != nullptr || count == 0);
  begin_capture(stream, mode, &graph, {after, count});
  set_ports(stream.captured, edges, count);
}

void finish_capture(Stream& stream, Graph** graph) {
  give(graph, nullptr);
  give(graph, &end_capture(stream));
}

void get_capture_status(const Stream& stream, int& status) {
  enum : int { kNone, kActive, kInvalidated };
  const Capture* capture = stream.captured.capture.get();
  require(!stream.is_legacy || !is_capturing_blocking_stream(*stream.context),
          Status::capture_implicit);
  status = kNone;
  if (capture != nullptr) status = capture->is_invalidated ? kInvalidated : kActive;
}

void get_capture_details(const Stream& stream, int& status, std::uint64_t* id, Graph** graph,
                         Node* const** frontier, const void** edges, std::size_t* count) {
  get_capture_status(stream, status);
  const CapturePoint& point = stream.captured;
  if (!point.capture) return;
  auto& data = immortal<std::vector<EdgeData>>();
  data.assign(point.frontier.size(), {});
  for (std::size_t index = 0; index < data.size(); ++index) {
    const auto early = point.ports.find(point.frontier[index]);
    if (early != point.ports.end()) data[index] = EdgeData::from(early->second);
  }
  give(id, point.capture->id);
  give(graph, point.capture->graph);
  give(frontier, point.frontier.data());
  give(edges, data.data());
  give(count, point.frontier.size());
}

void get_capture_frontier(const Stream& stream, int& status, std::uint64_t* id, Graph** graph,
                          Node* const** frontier, std::size_t* count) {
  get_capture_details(stream, status, id, graph, frontier, nullptr, count);
}

void get_capture_id(const Stream& stream, int& status, std::uint64_t* id) {
  get_capture_frontier(stream, status, id, nullptr, nullptr, nullptr);
}

void update_frontier(Stream& stream, Node* const* nodes, std::size_t count, unsigned replaces) {
  require(stream.captured.capture != nullptr, Status::illegal_state);
  require((nodes != nullptr || count == 0) && replaces <= 1);
  const std::vector<Node*> added(nodes, nodes + count);  // `nodes` may be the frontier itself
  std::vector<Node*>& frontier = stream.captured.frontier;
  if (replaces != 0) frontier.clear();
  std::erase_if(stream.captured.ports, [&](const auto& entry) {
    return replaces != 0 || std::count(added.begin(), added.end(), entry.first) != 0;
  });
  for (Node* node : added) {
    std::erase(frontier, node);
    frontier.push_back(&object<Node>(node));
  }
}

void update_frontier_with_edges(Stream& stream, Node* const* nodes, const EdgeData* edges,
                                std::size_t count, unsigned replaces) {
  update_frontier(stream, nodes, count, replaces);
  set_ports(stream.captured, edges, count);
}

void exchange_capture_mode(CaptureMode& mode) { std::swap(mode, this_thread().capture_mode); }

}  // namespace

Calls capture_calls() {
  return {
      call<begin_new_capture>("cudaStreamBeginCapture cuStreamBeginCapture_v2"),
      call<begin_capture_into>("cudaStreamBeginCaptureToGraph cuStreamBeginCaptureToGraph"),
      call<finish_capture>("cudaStreamEndCapture cuStreamEndCapture"),
      call<get_capture_status>("cudaStreamIsCapturing cuStreamIsCapturing"),
      call<get_capture_id>("cudaStreamGetCaptureInfo@12 cuStreamGetCaptureInfo"),
      call<get_capture_frontier>("cudaStreamGetCaptureInfo_v2 cuStreamGetCaptureInfo_v2"),
      call<get_capture_details>(
          "cudaStreamGetCaptureInfo@13 cudaStreamGetCaptureInfo_v3 cuStreamGetCaptureInfo_v3"),
      call<update_frontier>(
          "cudaStreamUpdateCaptureDependencies@12 cuStreamUpdateCaptureDependencies"),
      call<update_frontier_with_edges>(
          "cudaStreamUpdateCaptureDependencies@13 cudaStreamUpdateCaptureDependencies_v2 "
          "cuStreamUpdateCaptureDependencies_v2"),
      call<exchange_capture_mode>(
          "cudaThreadExchangeStreamCaptureMode cuThreadExchangeStreamCaptureMode"),
  };
}

}  // namespace warpstep::client
