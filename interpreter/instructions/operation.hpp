// An instruction before its registers have slots.
#pragma once

#include <cstring>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "interpreter/code/instruction.hpp"

namespace warpstep {

/// A PTX register, a temporary, a constant or a special register.
struct Value {
  std::uint32_t id = 0;
  Width width = Width::word;

  friend bool operator==(const Value&, const Value&) = default;
};

using Values = std::vector<Value>;

/// Marks a place among operations that branches can go to.
using Label = std::uint32_t;

/// The few operations that the optimiser knows by what they compute.
enum class Idiom : std::uint8_t {
  none,
  label,  // no operation: it marks the place of the label in `immediate`
  jump,
  branch,
  removed,  // no operation: a pass is about to erase it
  // These two get their handlers last, from access/routes.hpp.
  load_or_store,
  atomic,
  negate,
  add32,
  add64,
  multiply_add32,
  shift_left32,
  shift_left64,
  widen_signed,
  widen_unsigned,
  multiply_wide_signed,
  multiply_wide_unsigned,
  shifted_sum,      // a base plus a scaled index of the same width
  element_address,  // a wide base plus a scaled 32-bit index
  // The rest take f32 sources, and give the same results whichever NaN a source holds.
  f32_add,
  f32_subtract,
  f32_multiply,
  f32_multiply_add,
  f32_negated_multiply_add,  // -a * b + c
  f32_negate,
  f32_other,
};

constexpr bool ignores_nan_payloads(Idiom idiom) { return idiom >= Idiom::f32_add; }

struct Operation {
  Handler run = nullptr;
  Effects effects;
  /// A result may share its slot with a source, so a handler reads a lane's sources (for a
  /// collective, every lane's) before it writes. It writes each result in every active lane.
  Values results;
  Values sources;
  std::uint64_t immediate = 0;
  std::shared_ptr<const void> detail;

  std::optional<Value> guard;
  bool guard_negated = false;
  std::vector<Label> targets;
  std::optional<Label> reconvergence;
  /// For a call: the functions that it may reach, in Draft::functions.
  std::vector<std::uint32_t> callees;
  Origin origin;
  bool starts_statement = false;
  /// The lanes may have to wait in it, while the warp's other paths run.
  bool may_wait = false;
  Idiom idiom = Idiom::none;

  /// Up to 8 bytes of settings, which the handler gets from Instruction::mode.
  template <class Mode>
  Operation& with_mode(const Mode& mode) {
    static_assert(sizeof(Mode) <= sizeof immediate && std::is_trivially_copyable_v<Mode>);
    std::memcpy(&immediate, &mode, sizeof(Mode));
    return *this;
  }

  /// Settings of any size, which the handler gets from Instruction::detail.
  template <class Detail>
  Operation& with_detail(Detail value) {
    detail = std::make_shared<const Detail>(std::move(value));
    return *this;
  }
  template <class Detail>
  [[nodiscard]] const Detail& detail_as() const {
    return *static_cast<const Detail*>(detail.get());
  }
};

}  // namespace warpstep
