#include "runtime_shim/client/capture.hpp"

#include <algorithm>
#include <unordered_set>

namespace warpstep::client {
namespace {

auto& captures() { return immortal<std::vector<std::shared_ptr<Capture>>>(); }

[[noreturn]] void spoil(Capture& capture, Status status) {
  capture.is_invalidated = true;
  refuse(status, "a stream capture forbids it");
}

Capture& valid_capture(const Stream& stream) {
  if (stream.captured.capture->is_invalidated) {
    refuse(Status::capture_invalidated, "an earlier call has spoilt its stream's capture");
  }
  return *stream.captured.capture;
}

bool is_open(const CapturePoint& point) { return point.capture && !point.capture->streams.empty(); }

bool is_joined(const Capture& capture) {
  std::unordered_set<const Node*> reached;
  std::vector<Node*> next = capture.streams.front()->captured.frontier;
  while (!next.empty()) {
    const Node* node = find<Node>(next.back());
    next.pop_back();
    if (node == nullptr || !reached.insert(node).second) continue;
    next.insert(next.end(), node->dependencies.begin(), node->dependencies.end());
  }
  for (const Stream* stream : capture.streams) {
    for (const Node* node : stream->captured.frontier) {
      if (!reached.contains(node)) return false;
    }
  }
  return true;
}

void close(const std::shared_ptr<Capture>& capture) {
  for (Stream* stream : std::exchange(capture->streams, {})) stream->captured = {};
  std::erase(captures(), capture);
}

Capture* capture_of_blocking_stream(const Context& context) {
  for (const auto& capture : captures()) {
    for (const Stream* stream : capture->streams) {
      if (stream->context == &context && (stream->flags & Stream::kNonBlocking) == 0) {
        return capture.get();
      }
    }
  }
  return nullptr;
}

}  // namespace

void begin_capture(Stream& stream, CaptureMode mode, Graph* graph, std::span<Node* const> after) {
  static std::uint64_t count = 0;
  require(mode >= CaptureMode::global && mode <= CaptureMode::relaxed);
  require(!stream.is_legacy, Status::capture_unsupported);
  require(!stream.captured.capture, Status::illegal_state);
  captures().push_back(
      std::make_shared<Capture>(Capture{++count,
                                        graph != nullptr ? graph : &create<Graph>(),
                                        graph == nullptr,
                                        mode,
                                        this_thread().number,
                                        {&stream}}));
  stream.captured = {captures().back(), {after.begin(), after.end()}};
}

Graph& end_capture(Stream& stream) {
  const std::shared_ptr<Capture> capture = stream.captured.capture;
  require(capture != nullptr, Status::illegal_state);
  if (capture->streams.front() != &stream) spoil(*capture, Status::capture_unmatched);
  Status status = Status::success;
  if (capture->mode != CaptureMode::relaxed && capture->thread != this_thread().number) {
    status = Status::capture_wrong_thread;
  } else if (capture->is_invalidated) {
    status = Status::capture_invalidated;
  } else if (!is_joined(*capture)) {
    status = Status::capture_unjoined;
  }
  close(capture);
  auto& graph = object<Graph>(capture->graph);
  if (status == Status::success) return graph;
  if (capture->made_graph) destroy(graph);
  refuse(status);
}

void leave_capture(Stream& stream) {
  const std::shared_ptr<Capture> capture = stream.captured.capture;
  if (!capture) return;
  if (capture->streams.front() == &stream) close(capture);
  std::erase(capture->streams, &stream);
}

void capture_operation(Stream& stream, Operation operation, bool overlaps) {
  CapturePoint& point = stream.captured;
  Node& node =
      add_node(object<Graph>(valid_capture(stream).graph), std::move(operation), point.frontier);
  for (const Node* from : point.frontier) {
    const auto known = point.ports.find(from);
    const Port usual = overlaps ? Port::trigger : Port::end;
    const Port port = known != point.ports.end() ? known->second : usual;
    if (from->is_kernel() && node.is_kernel()) set_edge_data(*from, node, EdgeData::from(port));
  }
  point.frontier = {&node};
  point.ports.clear();
}

void capture_record(Stream& stream, Event& event, Port port) {
  valid_capture(stream);
  event.captured = stream.captured;
  if (port != Port::end) event.captured.ports = {{event.captured.frontier.front(), port}};
}

bool capture_wait(Stream& stream, const Event& event) {
  if (!is_open(event.captured)) {
    if (event.captured.capture) invalidate_capture(stream);
    refuse_captured_event(event);
    if (!stream.captured.capture) return false;
    if (event.work != 0) spoil(valid_capture(stream), Status::capture_isolation);
    return true;
  }
  Capture& capture = *event.captured.capture;
  if (stream.is_legacy) spoil(capture, Status::capture_implicit);
  if (!stream.captured.capture) {
    stream.captured.capture = event.captured.capture;
    capture.streams.push_back(&stream);
  }
  if (&valid_capture(stream) != &capture) spoil(valid_capture(stream), Status::capture_merge);
  std::vector<Node*>& frontier = stream.captured.frontier;
  for (Node* node : event.captured.frontier) {
    const bool is_new = std::count(frontier.begin(), frontier.end(), node) == 0;
    if (is_new) frontier.push_back(node);
    const auto early = event.captured.ports.find(node);
    if (early == event.captured.ports.end()) {
      stream.captured.ports.erase(node);
    } else if (is_new) {
      stream.captured.ports.insert(*early);
    }
  }
  return true;
}

void invalidate_capture(const Stream& stream) {
  if (stream.captured.capture) stream.captured.capture->is_invalidated = true;
}

void refuse_captured_event(const Event& event) {
  refuse_if_captured(event.captured, Status::captured_event);
  require(event.captured.capture == nullptr);
}

void refuse_if_captured(const CapturePoint& point, Status status) {
  if (is_open(point)) spoil(*point.capture, status);
}

void refuse_while_capturing(const Context& context) {
  for (const auto& capture : captures()) {
    if (capture->streams.front()->context == &context) spoil(*capture, Status::capture_unsupported);
  }
}

void refuse_implicit_capture(const Context& context) {
  if (Capture* capture = capture_of_blocking_stream(context)) {
    spoil(*capture, Status::capture_implicit);
  }
}

void refuse_unsafe_call() {
  const Thread& thread = this_thread();
  if (thread.capture_mode == CaptureMode::relaxed) return;
  for (const auto& capture : captures()) {
    const bool forbids =
        capture->thread == thread.number
            ? capture->mode != CaptureMode::relaxed
            : capture->mode == CaptureMode::global && thread.capture_mode == CaptureMode::global;
    if (forbids) spoil(*capture, Status::capture_unsupported);
  }
}

bool is_any_stream_capturing() { return !captures().empty(); }

bool is_capturing_blocking_stream(const Context& context) {
  return capture_of_blocking_stream(context) != nullptr;
}

}  // namespace warpstep::client
