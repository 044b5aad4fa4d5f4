// Streams and events, which come down to what each piece of work has to wait for.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "runtime_shim/client/context.hpp"

namespace warpstep::client {

struct Capture;
struct Node;

/// A cudaLaunchAttributeValue for each attribute that was set.
using Attributes = std::map<int, std::array<std::byte, 64>>;

/// When a kernel lets the kernels that depend on it start. As cudaGraphKernelNodePort*.
enum class Port : std::uint8_t { end, trigger, start };

/// Where a stream or an event stands in a graph that is being captured.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  std::vector<Node*> frontier;
  /// For the nodes of the frontier that the next kernel may overlap.
  std::map<const Node*, Port> ports;
};

struct Stream : Object {
  static constexpr Status kBadHandle = Status::invalid_handle;
  static constexpr unsigned kNonBlocking = 1;
  ~Stream() override;

  std::uint32_t id = 0;
  unsigned flags = 0;
  int priority = 0;
  bool is_default = false;
  bool is_legacy = false;
  Attributes attributes;
  /// Launches whose early events it has waited for, and which its next kernel may overlap.
  std::vector<WorkId> prerequisites;
  CapturePoint captured;
};

struct Event : Object {
  static constexpr Status kBadHandle = Status::invalid_handle;

  /// 0 with cudaEventDisableTiming.
  std::uint32_t timer = 0;
  /// 0 until it is recorded.
  WorkId work = 0;
  /// That work is a launch, which fires the event before it ends.
  bool is_early = false;
  /// For such an event: a marker just before the launch, and whether the event fires as it starts.
  WorkId before = 0;
  bool fires_at_start = false;
  CapturePoint captured;
  struct {
    /// It was created with cudaEventInterprocess.
    bool is_allowed = false;
    wire::ExportId id = 0;
    /// The record that `work` stands for, and the stream in which it waits for another process's.
    std::uint64_t record = 0;
    std::uint32_t stream = 0;
  } shared;
};

[[nodiscard]] std::uint32_t new_stream_id();
/// Understands the handles of the default streams too.
[[nodiscard]] Stream& stream_for(const void* handle);
[[nodiscard]] Stream& legacy_stream(Context& context);

/// Submits work to one stream, or to one branch of a graph.
class Queue {
 public:
  /// Behind whatever the legacy default stream's rules make it wait for.
  explicit Queue(const Stream& stream);
  /// Behind nothing but the earlier work with this id.
  Queue(Context& context, std::uint32_t id) : context_(context), id_(id) {}

  /// Makes the next work wait for `work` too.
  void follow(WorkId work);
  /// Makes the next work wait for all that the context has been given.
  void follow_all();
  /// The same as a programmatic dependency, if both are launches.
  void overlap(WorkId work);
  /// The stream's latest work; 0 if the host has seen that finish.
  [[nodiscard]] WorkId tail() const;
  WorkId submit(wire::Work work);
  /// Makes the host wait for all work so far.
  wire::Progress finish(wire::Wait::Patience patience = wire::Wait::Patience::until_done);

  [[nodiscard]] Context& context() const { return context_; }

 private:
  Context& context_;
  std::uint32_t id_;
  bool is_blocking_ = false;
  bool is_legacy_ = false;
  std::vector<WorkId> after_;
  std::vector<WorkId> prerequisites_;
};

}  // namespace warpstep::client
