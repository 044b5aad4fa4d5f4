// What the client in a program asks of the service in warpstep.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "interpreter/base/ids.hpp"
#include "interpreter/base/pool_change.hpp"
#include "model/launch_rules.hpp"
#include "runtime_shim/wire/encoding.hpp"
#include "runtime_shim/wire/status.hpp"

#define WARPSTEP_FIELDS(...)      \
  template <class Archive>        \
  void fields(Archive& archive) { \
    archive(__VA_ARGS__);         \
  }

namespace warpstep::wire {

/// The name of the service's abstract socket.
inline constexpr const char* kServiceVariable = "WARPSTEP_SERVICE";
/// The service's process id, where a debugger may come and want each module as it is registered.
inline constexpr const char* kDebugVariable = "WARPSTEP_DEBUGGABLE";
/// Not empty where the host's accesses are watched, for which the C library is patched at start-up.
inline constexpr const char* kWatchVariable = "WARPSTEP_WATCHED";
/// The NVTX tool that the user has chosen, in whose place the client library stands.
inline constexpr const char* kNvtxToolVariable = "WARPSTEP_NVTX_TOOL";

using ModuleId = std::uint32_t;
/// A host call stack, counted from 1 in the order of definition; 0 is unknown.
using SiteId = std::uint32_t;
/// Memory, a pool or an event that a process offers to others; 0 is none.
using ExportId = std::uint64_t;
using model::Dimensions;

struct Range {
  Address address = 0;
  std::uint64_t size = 0;

  [[nodiscard]] Address end() const { return address + size; }
  [[nodiscard]] bool holds(Address at) const { return at - address < size; }
  friend bool operator==(const Range&, const Range&) = default;
};

/// Empty if they do not meet.
inline Range intersection(Range a, Range b) {
  const Address start = std::max(a.address, b.address);
  return {start, std::max(start, std::min(a.end(), b.end())) - start};
}

/// A box of memory; its width is in bytes.
struct Extent {
  std::uint64_t width = 0;
  std::uint64_t height = 1;
  std::uint64_t depth = 1;

  [[nodiscard]] std::uint64_t bytes() const { return width * height * depth; }
};

/// Where a box lies.
struct Place {
  Address address = 0;
  std::uint64_t row_pitch = 0;
  std::uint64_t slice_pitch = 0;

  [[nodiscard]] Place moved(std::uint64_t x, std::uint64_t y, std::uint64_t z) const {
    return {address + x + y * row_pitch + z * slice_pitch, row_pitch, slice_pitch};
  }
};

// Work, which runs in stream order.

using Shape = model::LaunchShape;
struct Launch {
  ModuleId module = 0;
  /// KernelFacts::id.
  std::uint64_t kernel = 0;
  Shape shape;
  Bytes parameters;
  std::uint32_t stack_bytes = 0;
  /// The program has asked for the kernel's occupancy, and so would fit the launch to any GPU.
  bool follows_occupancy = false;
  WARPSTEP_FIELDS(module, kernel, shape, parameters, stack_bytes, follows_occupancy)
};
struct Copy {
  Place to;
  Place from;
  Extent extent;
};
struct Fill {
  Place to;
  Extent extent;
  std::uint64_t value = 0;
  std::uint32_t element_size = 1;
};
struct Upload {
  Place to;
  Extent extent;
  Bytes bytes;
  WARPSTEP_FIELDS(to, extent, bytes)
};
/// The next Wait for this work carries its bytes.
struct Download {
  Place from;
  Extent extent;
};
/// A stand-in's read. The next Wait for this work carries its bytes.
struct Fetch {
  std::vector<Range> runs;
  WARPSTEP_FIELDS(runs)
};
/// A stand-in's write.
struct Store {
  std::vector<Range> runs;
  Bytes bytes;
  /// The parts of `bytes` that were computed from unwritten ones.
  std::vector<Range> unwritten;
  WARPSTEP_FIELDS(runs, bytes, unwritten)
};
struct Marker {
  /// If not 0, the timer that takes the device's clock here.
  std::uint32_t timer = 0;
};
struct HostCall {};
/// Brings back a graph's memory, which keeps its address while it is freed.
struct OrderedAllocate {
  Range range;
  int device = 0;
};
struct OrderedFree {
  Address address = 0;
};
struct WaitForValue {
  /// As CUstreamWaitValue_flags.
  enum class Test : std::uint8_t { at_least, equal, any_bit, any_clear_bit };
  Address address = 0;
  std::uint64_t value = 0;
  std::uint32_t size = 4;
  Test test = Test::at_least;
};
/// Waits for the record that the last FindRecord has found.
struct AwaitRecord {};
using Work = std::variant<Marker, Launch, Copy, Fill, Upload, Download, Fetch, Store, HostCall,
                          OrderedAllocate, OrderedFree, WaitForValue, AwaitRecord>;

// Requests. Those that name a Reply are answered in the sender's mailbox.

/// Both ends count submissions from 1, so that this needs no reply.
struct Submit {
  std::uint32_t stream = 0;
  SiteId site = 0;
  /// Besides the stream's earlier work.
  std::vector<WorkId> after;
  Work work;
  /// Launches that this one may overlap. The stream's last work may be among them.
  std::vector<WorkId> prerequisites;
  WARPSTEP_FIELDS(stream, site, after, work, prerequisites)
};

struct Progress {
  /// The sticky error, once a kernel has faulted.
  Status status = Status::success;
  /// A patient Wait is also answered early, to hand over output.
  bool finished = false;
  Bytes downloaded;
  /// For a Fetch, the parts of those bytes that nothing wrote.
  std::vector<Range> unwritten;
  /// What kernels have printed since the last reply.
  std::string out;
  WARPSTEP_FIELDS(status, finished, downloaded, unwritten, out)
};
struct Wait {
  using Reply = Progress;
  enum class Patience : std::uint8_t {
    none,         // a query
    until_done,   // a synchronisation
    until_stuck,  // at exit: work that waits for the host will never finish
  };
  std::vector<WorkId> work;
  Patience patience = Patience::until_done;
  /// The process has no other thread, so nothing more can be submitted meanwhile.
  bool is_alone = false;
  /// A GPU's host would not wait here, so the checks must not take it for a synchronisation.
  bool is_unseen = false;
  WARPSTEP_FIELDS(work, patience, is_alone, is_unseen)
};

/// Follows an unseen Wait for a launch, where the host has waited only for its programmatic event.
struct SawTrigger {
  WorkId launch = 0;
};

struct DueHostCall {
  WorkId work = 0;
  /// The fault, if one has dropped it.
  Status status = Status::success;
};
/// Answered when a HostCall is ready to run, or never will be.
struct NextHostCall {
  using Reply = DueHostCall;
};
struct HostCallDone {
  WorkId work = 0;
};
struct NanosecondsBetween {
  using Reply = std::int64_t;
  std::uint32_t start_timer = 0;
  std::uint32_t end_timer = 0;
};

enum class MemoryKind : std::uint8_t {
  device,
  graph,
  array,
  /// warpstep's own, such as a texture's descriptor.
  internal,
  managed,
  pinned,
  registered,
};
/// Memory that the program maps lies at `file_offset` in the shared memory file.
struct Allocated {
  /// 0 if there is no room.
  Address address = 0;
  std::uint64_t file_offset = 0;
};
struct Allocate {
  using Reply = Allocated;
  std::uint64_t size = 0;
  /// If not 0, a place in a reserved range, or where the host has the memory.
  Address at = 0;
  /// If not 0, the allocation whose pages it shows.
  Address alias_of = 0;
  MemoryKind kind = MemoryKind::device;
  int device = 0;
  SiteId site = 0;
  /// For a stream-ordered allocation, the work that every use must come after.
  WorkId after = 0;
  /// If not 0, another process's memory that it shows.
  ExportId borrowed = 0;
};
/// The client keeps these registered bytes apart from the device's, and carries changes across.
struct Mirrored {
  Range range;
};

/// It does nothing. Its reply shows that all earlier requests have taken effect.
struct Flush {
  using Reply = bool;
};
struct NewExport {
  using Reply = ExportId;
};
struct ExportMemory {
  using Reply = ExportId;
  Address address = 0;
  /// For the pages of cuMemCreate: a locked file of the client's, which keeps them while it is
  /// open.
  int file = -1;
};
/// Both are answered with the number of a shared event's newest record, or 0.
struct PublishRecord {
  using Reply = std::uint64_t;
  ExportId event = 0;
  WorkId work = 0;
};
struct FindRecord {
  using Reply = std::uint64_t;
  ExportId event = 0;
};

/// A bit for each device.
using DeviceSet = std::uint32_t;
inline constexpr DeviceSet kAllDevices = ~DeviceSet{0};
struct Permissions {
  DeviceSet readers = kAllDevices;
  DeviceSet writers = kAllDevices;

  friend bool operator==(const Permissions&, const Permissions&) = default;
};
/// Says whose kernels may touch an allocation. Without it, all may.
struct Permit {
  Range range;
  Permissions permissions;
  /// It holds after a free too, since a graph allocates the same range again.
  bool is_lasting = false;
};
/// Writes warpstep's own data into fresh memory, outside any stream.
struct Initialize {
  Address address = 0;
  Bytes bytes;
  WARPSTEP_FIELDS(address, bytes)
};
struct Free {
  Address address = 0;
  SiteId site = 0;
};
struct DescribePool {
  PoolChange change;
  /// For PoolChange::Kind::name_buffer.
  std::string name;
  WARPSTEP_FIELDS(change, name)
};
/// A call that was refused for its pointer, which `check` reports.
struct Misuse {
  enum class Kind : std::uint8_t {
    free,
    read,
    write,
    unwritten,  // no refusal: what a stand-in does depends on bytes that nothing wrote
  };
  Kind kind = Kind::free;
  Range range;
  SiteId site = 0;
};

/// A mistake in the use of the API, which `check` reports.
struct Mistake {
  std::string message;
  std::string fix;
  SiteId site = 0;
  /// If not 0, it is a refused launch, and no mistake if this thread fetches the error.
  std::uint64_t thread = 0;
  WARPSTEP_FIELDS(message, fix, site, thread)
};
/// A thread has fetched the error of its refused launches, or can no longer do so.
struct SettleLaunches {
  std::uint64_t thread = 0;
  bool was_fetched = false;
};

struct Variable {
  std::string name;
  Allocated place;
  std::uint64_t size = 0;
  bool managed = false;
  WARPSTEP_FIELDS(name, place, size, managed)
};
struct Loaded {
  Status status = Status::success;
  /// Why it failed.
  std::string log;
  ModuleId module = 0;
  std::vector<Variable> variables;
  WARPSTEP_FIELDS(status, log, module, variables)
};
struct Code {
  /// The fat binaries, cubins or PTX texts to link.
  std::vector<Bytes> units;
  /// A cubin or fat binary that was made of the units, if the program has one.
  Bytes machine_code;
  /// The driver would link it, or compile it with the program's options, so ptxas cannot say how
  /// many registers it takes.
  bool has_custom_build = false;
  WARPSTEP_FIELDS(units, machine_code, has_custom_build)
};
struct Load {
  using Reply = Loaded;
  /// The file that holds the code, or a name for code in memory.
  std::string origin;
  Code code;
  /// Built into the program, so a failure is warpstep's and not something the program expects.
  bool is_embedded = false;
  /// The program has not asked for this code yet, so a failure is not reported.
  bool is_early = false;
  int device = 0;
  /// The same code as another context has it, whose __managed__ variables this shares.
  std::optional<ModuleId> twin;
  WARPSTEP_FIELDS(origin, code, is_embedded, is_early, device, twin)
};
/// Reads code for the linker, without loading it.
struct Vet {
  using Reply = Loaded;
  Code code;
  /// Every function that it calls must be there.
  bool is_whole = false;
  WARPSTEP_FIELDS(code, is_whole)
};
struct Unload {
  ModuleId module = 0;
};
struct KernelFacts {
  Status status = Status::not_found;
  std::uint64_t id = 0;
  std::uint32_t architecture = 0;
  /// The local variables of its deepest chain of calls; 0 with recursion or `alloca`.
  std::uint64_t known_stack = 0;
  std::uint64_t constant = 0;
  /// Its `.maxnreg`, or 0.
  std::uint32_t most_registers = 0;
  bool uses_heap = false;
  bool prints = false;
  /// Without its registers, and what the program sets.
  model::KernelLimits limits;
};
struct KernelInfo {
  KernelFacts facts;
  /// Each one's offset and size.
  std::vector<Range> parameters;
  WARPSTEP_FIELDS(facts, parameters)
};
struct FindKernel {
  using Reply = KernelInfo;
  ModuleId module = 0;
  std::string name;
  WARPSTEP_FIELDS(module, name)
};
/// From a kernel's machine code. `registers` is 0 where that cannot be known.
struct KernelUsage {
  std::uint16_t registers = 0;
  std::uint16_t barriers = 0;
  std::uint32_t stack_bytes = 0;
};
/// It may run ptxas, so it is asked only where the answer matters.
struct FindUsage {
  using Reply = KernelUsage;
  ModuleId module = 0;
  std::uint64_t kernel = 0;
};
struct ListKernels {
  using Reply = std::vector<std::string>;
  ModuleId module = 0;
};
struct SetHeapSize {
  std::uint64_t bytes = 0;
};
/// Drops all work and clears the sticky error.
struct Recover {};

struct Frame {
  std::string object;
  /// In the object's own addresses, inside the call or the faulting instruction.
  std::uint64_t address = 0;
  WARPSTEP_FIELDS(object, address)
};
struct ScriptFrame {
  std::string file;
  std::string function;
  std::uint32_t line = 0;
  WARPSTEP_FIELDS(file, function, line)
};
/// From the inside out.
struct DefineSite {
  std::string stand_in;
  std::vector<Frame> frames;
  std::vector<ScriptFrame> script;
  WARPSTEP_FIELDS(stand_in, frames, script)
};
struct BusyRange {
  Range range;
  /// If not, the work only reads it, and so may the host.
  bool written = false;
};
struct BusyMemory {
  std::vector<BusyRange> ranges;
  /// If not, work is still running, and may yet touch anything.
  bool is_complete = true;
  /// The ranges add to those of the last reply, and share no page with them.
  bool is_addition = false;
  WARPSTEP_FIELDS(ranges, is_complete, is_addition)
};
/// The host-visible memory that work has used and the host has not waited for.
struct FindBusyMemory {
  using Reply = BusyMemory;
  /// Otherwise long work, which may be endless, is not waited for.
  bool must_be_complete = false;
  /// If not, the next reply is no addition.
  bool holds_last_reply = false;
};
struct HostAccess {
  /// Whether it races.
  using Reply = bool;
  Range range;
  SiteId site = 0;
  bool is_write = false;
};

struct DebuggerOrder {
  Bytes image;
  bool trap = false;
  WARPSTEP_FIELDS(image, trap)
};
/// The host's stand-in for a device variable.
struct Shadow {
  Address host = 0;
  Range variable;
};
struct DebugPoint {
  using Reply = DebuggerOrder;
  enum class Kind : std::uint8_t { reached_main, loaded, unloading, call_failed };
  Kind kind = Kind::reached_main;
  ModuleId module = 0;
  std::string call;
  std::string error;
  std::vector<Shadow> shadows;
  Address main = 0;
  bool is_before_main = false;
  /// At `main`: a library has registered PTX that is not loaded yet.
  bool has_deferred_code = false;
  WARPSTEP_FIELDS(kind, module, call, error, shadows, main, is_before_main, has_deferred_code)
};

struct Report {
  using Reply = bool;
  enum class Kind : std::uint8_t {
    trace,           // `text` is a call and its result
    note,            // `text` is for the user
    unchecked,       // `text` says what `check` cannot see
    unsupported,     // `text` is a call or a feature
    hidden_runtime,  // `text` is a file whose static runtime has no symbols
  };
  Kind kind = Kind::trace;
  std::string text;
  WARPSTEP_FIELDS(kind, text)
};
/// The text of the findings that have been made or repeated since this was last asked.
struct TakeFindings {
  using Reply = std::string;
};
/// The program is exiting in good order.
struct Exiting {
  using Reply = bool;
};
/// Asks for the next part of a reply that is larger than a mailbox.
struct More {};

using Request =
    std::variant<Submit, Wait, SawTrigger, Mirrored, Flush, NewExport, ExportMemory, PublishRecord,
                 FindRecord, NextHostCall, HostCallDone, NanosecondsBetween, Allocate, Permit,
                 Initialize, Free, Misuse, Mistake, SettleLaunches, Load, Vet, Unload, FindKernel,
                 FindUsage, ListKernels, SetHeapSize, Recover, DefineSite, FindBusyMemory,
                 HostAccess, DebugPoint, Report, TakeFindings, DescribePool, Exiting, More>;

struct Envelope {
  std::uint32_t mailbox = 0;
  Request request;
  WARPSTEP_FIELDS(mailbox, request)
};

}  // namespace warpstep::wire
