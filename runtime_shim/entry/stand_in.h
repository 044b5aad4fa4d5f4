// How a stand-in for a library's or a framework's own kernels works on device memory. The client
// library exports these. They are private to one build of warpstep.
//
// A stand-in computes on the host, but is work in a stream: the checks see exactly the elements
// that it fetches and stores, under its name, and see no synchronisation with the host.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/// Elements in memory that the device can address. Packed on the host, the last index runs fastest.
typedef struct StandInView {
  uint64_t address;
  uint64_t element_size;
  uint64_t rank;
  const int64_t* sizes;
  /// In elements; they may be negative or 0.
  const int64_t* strides;
  /// The argument, as findings should name it: "A", "input 0".
  const char* name;
  /// If not null, where each index of the first dimension lies, in elements, in place of its
  /// stride.
  const int64_t* offsets;
} StandInView;

typedef struct StandInRun StandInRun;

typedef struct StandIn {
  /// As findings show it: "cublasSgemm", "aten::add".
  const char* name;
  /// Fetches, computes and stores, on the calling thread; returns false if it has failed.
  ///
  /// It runs at once or, if the stream is being captured, at each launch of the graph. Where it has
  /// fetched bytes that nothing wrote, it is repeated with other values in them, and the elements
  /// that then differ are stored as unwritten. So a repetition must change no state. One that
  /// fails, or touches other elements, is an `uninitialized` finding.
  bool (*compute)(StandInRun* run, void* closure, bool is_repetition);
  /// Called once, when `compute` is no longer needed, even after a failure. May be null.
  void (*release)(void* closure);
  void* closure;
} StandIn;

/// Returns a CUresult: that of the first fetch or store to fail, or CUDA_ERROR_UNKNOWN if only
/// `compute` has. The calling thread's device must be the stream's.
int warpstep_stand_in(void* stream, const StandIn* work);
/// Reads what the stream's earlier work has left, not this run's stores. False if the view leaves
/// its allocation, which is a finding; the rest of the run then has no effect.
bool warpstep_fetch(StandInRun* run, const StandInView* view, void* packed);
/// `packed` is copied. The stores are queued once `compute` has returned true.
void warpstep_store(StandInRun* run, const StandInView* view, const void* packed);
/// The same for what a GPU leaves in no certain state: the elements become unwritten.
void warpstep_spoil(StandInRun* run, const StandInView* view, const void* packed);
/// The same for a run's one workspace, which may be large: no byte is moved or changed.
void warpstep_use_workspace(StandInRun* run, uint64_t address, int64_t size);
/// Notes a result that goes to the host, and so must not depend on unwritten bytes.
void warpstep_give(StandInRun* run, const void* bytes, uint64_t size);

/// Reports an `api-error` at the caller's line: `call` followed by `message`.
void warpstep_mistake(const char* call, const char* message, const char* fix);
/// Says once that `what` is not supported, after which `check` cannot pass.
void warpstep_unsupported(const char* what);

/// For a test runner: runs the queued work, which is no synchronisation, and hands `take` the text
/// of the findings that have been made or repeated since the last call.
void warpstep_take_findings(void (*take)(const char* text));

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
