// What an operation does, declared once by its decoder. The optimiser and the checkers know nothing
// else of it: they never look at a statement's opcode, nor at which handler runs it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ptx/types.hpp"

namespace warpstep {

/// Where the lanes go next.
enum class Control : std::uint8_t {
  next,
  branch,  // to the one target, or on to the next instruction
  jump,    // to one of the targets
  call,
  ret,
  exit,  // the lanes end
  trap,  // the kernel ends with a fault
};

/// What the results depend on.
enum class Inputs : std::uint8_t {
  lane,    // the lane's own sources, and nothing else
  warp,    // the sources of other lanes too
  place,   // the thread's index in its block
  clock,   // the time, so they differ each time
  device,  // memory, or other state outside the registers
};

/// What a source is for. Undefined bits in an address or a control are a finding at once; those in
/// data are passed on.
enum class Role : std::uint8_t {
  address,  // it chooses the memory that is touched, or the function that is called
  data,
  control,  // it steers the operation: a condition, a member mask, a barrier's number
};

/// How undefined bits pass from the data sources and the memory that is read, to the results and
/// the memory that is written. Where a rule says "by trial", a checker runs the handler aside with
/// other values in those bits, and sees what changes.
enum class UndefinedBits : std::uint8_t {
  none,  // whatever it gives is defined

  // Between registers.
  copied,   // the result is the source, unchanged
  moved,    // by trial; the results are still copies, as after packing, masking or selecting
  shifted,  // as `moved` if the last source is a multiple of 8, and else as `mixed`
  mixed,    // by trial; the results count as computed
  spread,   // one undefined bit spoils all of the lane's results
  pooled,   // one spoils the results of every lane whose mask, the last source, names its lane
  matched,  // as `pooled`, but in other lanes' results only the bit that stands for its lane

  // Between a lane's registers and its own bytes of memory, which they share equally.
  transferred,  // a load, a store or an exchange
  masked,       // an atomic that may keep some bytes as they are: and, or, xor, cas
  accumulated,  // any other atomic

  // Between any lanes' registers and any memory, by trial.
  rearranged,  // bytes that arrive unchanged are still copies: matrix moves and texture lookups
  multiplied,  // the results count as computed

  carried,  // an asynchronous copy takes its data, or the bytes that it reads, to where it lands
  printed,  // the memory that it reads is shown to the user
  tensor,   // to, from or within tensor memory, as its TensorEvent says

  // From the votes of all threads at a barrier.
  vote_count,
  vote_all,
  vote_any,
};

/// The path by which an access reaches memory, in the PTX memory model's sense. Accesses by two
/// proxies are ordered only with a proxy fence between them.
enum class Proxy : std::uint8_t {
  generic,
  async,
  tensormap,
  texture,
  surface,
  alias,
  read_only,  // ld.global.nc, whose cache sees no write while the launch lasts
};

enum class MemoryUse : std::uint8_t {
  none,
  load,
  store,
  reduce,  // an atomic that gives nothing back, and so can acquire nothing
  update,  // an atomic that gives back the old value
  any,     // a copy or a library function, which reads some places and writes others
};

/// What an operation synchronises.
enum class Sync : std::uint8_t {
  none,
  warp,           // the lanes of a member mask
  some_lanes,     // a barrier for lanes, which may be fewer than the warp's
  block,          // a barrier for all the block's threads
  named_barrier,  // one for a given number of threads
  cluster,
  strong_access,  // a volatile or relaxed access
  acquire,        // an access that also acquires
  release,        // one that releases, and may acquire; or a launch from device code
  fence,
  proxy_fence,
  mbarrier,
  async,   // it starts, commits or waits for asynchronous operations
  grids,   // it lets dependent grids start, or waits for prerequisite ones
  tensor,  // it works on tensor memory, or orders such work
};

/// It has no default, so no operation can be made without one. Start from one of the named
/// constructors, and add what else holds.
struct Effects {
  /// Nothing but each lane's results from its own sources. It may be moved, merged or dropped.
  static constexpr Effects pure(UndefinedBits rule) { return {Inputs::lane, rule}; }
  static constexpr Effects collective(UndefinedBits rule) { return {Inputs::warp, rule}; }
  static constexpr Effects place() { return {Inputs::place, UndefinedBits::none}; }
  static constexpr Effects clock() { return {Inputs::clock, UndefinedBits::none}; }
  /// It must stay where it is, but changes nothing that a thread can see except its results.
  static constexpr Effects query(UndefinedBits rule) { return {Inputs::device, rule}; }
  /// It changes state that is in no register or memory: a barrier, a queue of copies, the heap.
  static constexpr Effects action(UndefinedBits rule) {
    Effects effects = query(rule);
    effects.changes_device = true;
    return effects;
  }
  static constexpr Effects transfer_of_control(Control where) {
    Effects effects = query(UndefinedBits::none);
    effects.control = where;
    return effects;
  }

  [[nodiscard]] constexpr Effects touching(MemoryUse use, Proxy by = Proxy::generic) const {
    Effects effects = *this;
    effects.memory = use;
    effects.proxy = by;
    return effects;
  }
  [[nodiscard]] constexpr Effects synchronizing(Sync what) const {
    Effects effects = *this;
    effects.sync = what;
    return effects;
  }
  /// The first so many sources are addresses, and the last so many are controls. The rest are data.
  [[nodiscard]] constexpr Effects with_roles(std::size_t addresses,
                                             std::size_t controls = 0) const {
    Effects effects = *this;
    effects.address_count = static_cast<std::uint8_t>(addresses);
    effects.control_count = static_cast<std::uint8_t>(controls);
    return effects;
  }

  [[nodiscard]] constexpr bool is_pure() const { return inputs == Inputs::lane; }
  [[nodiscard]] constexpr bool is_copy() const { return undefined == UndefinedBits::copied; }
  [[nodiscard]] constexpr bool is_branch() const {
    return control == Control::branch || control == Control::jump;
  }
  [[nodiscard]] constexpr bool ends_lanes() const {
    return control == Control::exit || control == Control::trap;
  }
  [[nodiscard]] constexpr bool writes_memory() const {
    return memory != MemoryUse::none && memory != MemoryUse::load;
  }
  /// Bytes may pass between one lane's registers and the memory that another lane names.
  [[nodiscard]] constexpr bool regroups_bytes() const {
    return undefined == UndefinedBits::rearranged || undefined == UndefinedBits::multiplied;
  }
  [[nodiscard]] constexpr bool crosses_lanes() const {
    return inputs == Inputs::warp || regroups_bytes();
  }

  friend bool operator==(const Effects&, const Effects&) = default;

  Inputs inputs;
  UndefinedBits undefined;
  Control control = Control::next;
  MemoryUse memory = MemoryUse::none;
  Proxy proxy = Proxy::generic;
  Sync sync = Sync::none;
  std::uint8_t address_count = 0;
  std::uint8_t control_count = 0;
  /// For ld, st and atom: the size of the scalars, each of which is one memory operation.
  std::uint8_t element_bytes = 0;
  /// It touches only the thread's own local memory.
  bool is_private = false;
  bool changes_device = false;
  /// It is the library call that a failed assert makes.
  bool fails_assertion = false;
  /// It is no part of the program, and only counts. That it reads a value is no use of that value.
  bool is_probe = false;

 private:
  constexpr Effects(Inputs of_inputs, UndefinedBits rule) : inputs(of_inputs), undefined(rule) {}
};

/// How a statement passes on a pointer, so that an access can be traced to the variable or argument
/// that its address was made from. The operands are numbered as in the text.
enum class PointerFlow : std::uint8_t {
  unknown,     // a 64-bit result may be made from any operand
  scaled,      // the result is a number, such as an index
  copied,      // operand 1, perhaps in another space
  to_shared,   // the same, as an address in the shared window
  converted,   // operand 1, in another width
  sum,         // operand 1 plus operand 2
  difference,  // operand 1 less operand 2
  addend,      // operand 3 plus a product
  selected,    // operand 1 or operand 2
  loaded,      // 8 bytes from the address in operand 1
  stored,      // the last operand goes to the address in operand 0, by a store that is not volatile
  allocated,   // the start of new room on the stack
};

/// What a PTX statement does as a whole, for analyses of a function's text. Optimised code has no
/// instructions left for many statements.
struct StatementEffects {
  /// Those of its last operation that is not pure, if it has one.
  Effects effects = Effects::pure(UndefinedBits::none);
  PointerFlow pointers = PointerFlow::unknown;
  bool writes_first_operand = false;
  /// The floats that its first operands hold; `pred` for one that holds none.
  std::array<ptx::Type, 4> float_types{};
  /// It gives an infinity that is no overflow where its last operand is zero.
  bool has_pole = false;
};

}  // namespace warpstep
