// Stream capture: work becomes a graph's nodes, and events become its edges.
#pragma once

#include <vector>

#include "runtime_shim/client/graph.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {

struct Capture {
  std::uint64_t id = 0;
  Graph* graph = nullptr;
  bool made_graph = false;
  CaptureMode mode = CaptureMode::global;
  std::uint64_t thread = 0;
  /// The one that began it comes first. Empty once it has ended.
  std::vector<Stream*> streams;
  bool is_invalidated = false;
};

/// Into a new graph, if `graph` is null.
void begin_capture(Stream& stream, CaptureMode mode, Graph* graph, std::span<Node* const> after);
Graph& end_capture(Stream& stream);
/// For a stream that is being destroyed.
void leave_capture(Stream& stream);

void capture_operation(Stream& stream, Operation operation, bool overlaps);
/// Any port but the end is that of the kernel which was captured last.
void capture_record(Stream& stream, Event& event, Port port = Port::end);
/// Returns false if neither belongs to a capture.
bool capture_wait(Stream& stream, const Event& event);

/// For work that is refused while the stream captures.
void invalidate_capture(const Stream& stream);

// Each of these spoils the captures that it refuses for.

void refuse_if_captured(const CapturePoint& point, Status status);
/// For a call that would wait for every stream.
void refuse_while_capturing(const Context& context);
/// For work in the legacy stream, which would wait for every blocking one.
void refuse_implicit_capture(const Context& context);
/// For a call such as cudaMalloc, which would not be repeated when the graph is launched.
void refuse_unsafe_call();
/// Refuses an event whose last record was in a capture, open or ended.
void refuse_captured_event(const Event& event);

[[nodiscard]] bool is_any_stream_capturing();
[[nodiscard]] bool is_capturing_blocking_stream(const Context& context);

}  // namespace warpstep::client
