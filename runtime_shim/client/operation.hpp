// What a stream can run and a graph's node can hold.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/stream.hpp"

namespace warpstep::client {

struct Function;
struct Graph;
class StandInWork;

// Objects are named by their handles, which are checked again each time a graph is launched.

struct EmptyOp {};

struct KernelOp {
  Function* function = nullptr;
  wire::Shape shape;
  wire::Bytes parameters;
  /// Where it runs, whichever stream its graph is launched in.
  Context* context = nullptr;
};

struct CopySide {
  wire::Place place;
  /// Ordinary host memory, which the device cannot reach.
  bool is_pageable = false;
};

struct CopyOp {
  CopySide to;
  CopySide from;
  wire::Extent extent;
};

struct HostOp {
  void (*function)(void*) = nullptr;
  void* argument = nullptr;
};

struct ChildGraphOp {
  std::shared_ptr<Graph> graph;
};

struct WaitEventOp {
  Event* event = nullptr;
};

struct RecordEventOp {
  Event* event = nullptr;
};

/// Keeps its address while any graph has it, and afterwards until the program frees it.
class GraphMemory {
 public:
  explicit GraphMemory(const Allocation& allocation);
  GraphMemory(const GraphMemory&) = delete;
  GraphMemory& operator=(const GraphMemory&) = delete;
  ~GraphMemory();

  [[nodiscard]] wire::Range range() const { return range_; }

 private:
  wire::Range range_;
};

struct AllocateOp {
  std::shared_ptr<GraphMemory> memory;
};

struct FreeOp {
  Address address = 0;
};

struct ConditionalOp {
  enum class Kind : int { if_else, loop, choice };
  /// Of the 32-bit value that kernels set.
  Address condition = 0;
  Kind kind = Kind::if_else;
  std::vector<std::shared_ptr<Graph>> bodies;
};

struct StandInOp {
  std::shared_ptr<const StandInWork> work;
};

using Operation =
    std::variant<EmptyOp, KernelOp, CopyOp, wire::Fill, HostOp, ChildGraphOp, WaitEventOp,
                 RecordEventOp, AllocateOp, FreeOp, ConditionalOp, wire::WaitForValue, StandInOp>;

/// Runs it in the stream, or adds it to the graph that the stream is capturing. With `overlaps`, it
/// is a kernel that may start before the stream's last one ends.
void enqueue(Stream& stream, Operation operation, bool overlaps = false);
void issue(Queue& queue, const Operation& operation);

}  // namespace warpstep::client
