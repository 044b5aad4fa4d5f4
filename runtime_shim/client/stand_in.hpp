// Runs a stand-in as work in a stream: see entry/stand_in.h.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime_shim/client/footprint.hpp"
#include "runtime_shim/client/stream.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {

/// Graphs and their instances share it.
class StandInWork {
 public:
  explicit StandInWork(const StandIn& given) : given_(given), name_(given.name) {}
  StandInWork(const StandInWork&) = delete;
  StandInWork& operator=(const StandInWork&) = delete;
  ~StandInWork();

  /// Takes the present call's site and device, which a graph's later launches keep.
  void bind(const Stream& stream);
  /// Gives up the Lock meanwhile.
  void run(Queue& queue) const;

  /// Calls `release` for those that have been destroyed. It may run Python, and so cannot be called
  /// under the Lock.
  static void release_closures();

 private:
  StandIn given_;
  std::string name_;
  wire::SiteId site_ = 0;
  int device_ = 0;
};

}  // namespace warpstep::client

/// One call of StandIn::compute.
struct StandInRun {
  struct Output {
    warpstep::wire::Store store;
    std::uint64_t element_size = 0;
  };

  void fetch(const StandInView& view, std::byte* packed);
  void store(const StandInView& view, const std::byte* packed);
  void use_workspace(warpstep::Address address, std::int64_t size);

  warpstep::client::Queue& queue;
  /// `compute` may make other calls in between.
  warpstep::client::CallInfo call;
  int device = 0;
  /// In a repetition: the first run, and what takes the place of unwritten bytes.
  const StandInRun* original = nullptr;
  std::byte filler{};

  std::optional<warpstep::client::Refusal> refusal;
  std::vector<warpstep::wire::Range> fetched;
  std::optional<warpstep::Address> first_unwritten;
  std::vector<Output> outputs;
  warpstep::wire::Range workspace;
  /// The bytes of the results that went to the host.
  std::string given;
};
