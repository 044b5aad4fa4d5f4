// Work in a stream that is computed on the host, and its way to the operands.
#pragma once

#include <span>

#include "runtime_shim/entry/stand_in.h"
#include "runtime_shim/libraries/base/matrix.hpp"
#include "runtime_shim/libraries/base/operand.hpp"

namespace warpstep::libraries {

/// Elements in any number of dimensions, of which the last runs fastest on the host.
struct Grid {
  const char* name = "";
  Address address = 0;
  Type type = Type::f32;
  std::vector<Index> sizes;
  std::vector<Index> strides;
  /// If any, where each index of the first dimension lies, in place of its stride.
  std::vector<Index> offsets;
};

/// Fetches never see this run's own stores.
class Run {
 public:
  /// Without `run`, it reaches only operands on the host.
  explicit Run(StandInRun* run = nullptr, bool is_repetition = false)
      : run_(run), is_repetition_(is_repetition) {}

  /// A repetition only finds what depends on unwritten bytes, and must change no state.
  [[nodiscard]] bool is_repetition() const { return is_repetition_; }
  /// For a mistake in the data. In a repetition the data are made up, so it is not reported.
  void expect(bool condition, const char* name, const char* problem) const;

  /// Zeros, in the operand's shape and order.
  [[nodiscard]] Matrix room_for(const Operand& operand, Type type) const;
  [[nodiscard]] Matrix fetch(const Operand& operand, Type type) const;
  /// What a factor of zero multiplies is not read, and may hold anything.
  [[nodiscard]] Matrix fetch_unless_zero(Number factor, const Operand& operand, Type type) const;
  [[nodiscard]] Matrix fetch(const Factor& factor, Type type) const;
  [[nodiscard]] Number value(const Factor& factor) const;
  [[nodiscard]] std::vector<Index> integers(const Operand& operand) const;
  [[nodiscard]] Operand item(const Batched& batch, Index index) const;

  void store(const Operand& operand, const Matrix& values) const;
  void store_value(const Operand& operand, Number value) const;
  void store_integers(const Operand& operand, std::span<const Index> values) const;

  /// For a result that the host gets otherwise than as an operand.
  void give(Index count) const { warpstep_give(run_, &count, sizeof count); }

  /// These two move packed elements of the operand's own type.
  void read(const Operand& operand, std::byte* packed) const;
  void write(const Operand& operand, const std::byte* packed) const;

  /// The result is row-major, with a row for each index of the first dimension.
  [[nodiscard]] Matrix fetch(const Grid& grid, Type type) const;
  void store(const Grid& grid, const Matrix& values) const;
  /// As warpstep_spoil.
  void spoil(const Grid& grid, const Matrix& values) const;

 private:
  [[nodiscard]] StandInView view_of(const Grid& grid) const;
  void check_before_allocating(const Grid& grid) const;

  StandInRun* run_;
  bool is_repetition_;
};

struct Work {
  Work() = default;
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  virtual ~Work() = default;
  virtual void compute(const Run& run) const = 0;

  CallInfo call = this_call();
};

/// The rest of this call's work writes to a workspace that the program has given, unless that is
/// null. It may write anywhere there.
void use_workspace(Address address, std::size_t size);

/// Takes ownership.
void submit(Stream stream, Work* work);

/// A graph may run `function` later and often, so it must own what it refers to.
template <class Function>
void enqueue(Stream stream, const Function& function) {
  struct Closure : Work {
    explicit Closure(const Function& given) : body(given) {}
    void compute(const Run& run) const override { body(run); }
    Function body;
  };
  ensure_context();
  submit(stream, new Closure(function));
}

/// For work whose result goes to the host, if `waits`. The first wait fails in a capture, before
/// anything that refers to the caller's memory can get into the graph.
template <class Function>
void enqueue(Stream stream, bool waits, const Function& function) {
  if (waits) synchronize(stream);
  enqueue(stream, function);
  if (waits) synchronize(stream);
}

}  // namespace warpstep::libraries
