// Where the registers of one PTX function are written, read and live.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/control_flow.hpp"
#include "ptx/module.hpp"

namespace warpstep::gdb {

/// The statements [begin, end) of a body. What holds at a statement holds just before it runs.
struct StatementRange {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  [[nodiscard]] bool holds(std::uint32_t statement) const {
    return statement >= begin && statement < end;
  }
};

/// Registers and statements are indices into the body's lists.
class RegisterFlow {
 public:
  using Indices = std::vector<std::uint32_t>;

  RegisterFlow(const ptx::Module& module, std::uint32_t function);

  [[nodiscard]] std::optional<std::uint32_t> find(std::string_view name) const;
  /// In ascending order.
  [[nodiscard]] const Indices& writers(std::uint32_t reg) const { return writers_[reg]; }
  [[nodiscard]] const Indices& readers(std::uint32_t reg) const { return readers_[reg]; }

  /// Every way from the function's entry to the statement writes the register.
  [[nodiscard]] bool is_written(std::uint32_t reg, std::uint32_t statement) const;
  [[nodiscard]] std::vector<StatementRange> written_spans(std::uint32_t reg) const;
  /// Some way to the statement does.
  [[nodiscard]] bool may_be_written(std::uint32_t reg, std::uint32_t statement) const;
  /// Some way onwards reads it before it is written again.
  [[nodiscard]] bool is_live(std::uint32_t reg, std::uint32_t statement) const;
  /// Whether each statement is such a place.
  [[nodiscard]] std::vector<bool> liveness(std::uint32_t reg) const;

  /// For `mov r, s` of two registers: r, and s.
  [[nodiscard]] std::optional<std::uint32_t> copied_to(std::uint32_t statement) const;
  [[nodiscard]] std::optional<std::uint32_t> copied_from(std::uint32_t statement) const;
  /// Unoptimised code is in SSA form but for its phi nodes. Each has a carrier: a register that the
  /// predecessors copy into, and that the join copies out of. For a carrier, this is that last
  /// copy.
  [[nodiscard]] std::optional<std::uint32_t> phi_of(std::uint32_t reg) const;

  /// A phi's copy has the line of whatever assigns its variable, which may come much later. This is
  /// the statement whose line counts: for those, the first after them.
  [[nodiscard]] std::uint32_t past_phis(std::uint32_t statement) const;

  [[nodiscard]] const ptx::BasicBlock& block_at(std::uint32_t statement) const {
    return graph.blocks[graph.block_of[statement]];
  }

  const ptx::Body& body;
  const ptx::ControlFlow graph;

 private:
  [[nodiscard]] bool is_move(std::uint32_t statement) const;
  [[nodiscard]] bool is_carrier(std::uint32_t reg) const;
  /// The writers that have no guard.
  [[nodiscard]] Indices sure_writers(std::uint32_t reg) const;
  /// By block: some way from the entry gets to its start without passing one of the statements.
  [[nodiscard]] const std::vector<bool>& reached_without(const Indices& statements) const;

  std::unordered_map<std::string_view, std::uint32_t> by_name_;
  std::vector<Indices> writers_;
  std::vector<Indices> readers_;
  /// The registers of the signature, which the caller has written.
  std::vector<bool> is_argument_;
  std::vector<bool> is_carrier_;
  /// By the blocks to avoid. Most registers of a block share an entry.
  mutable std::map<Indices, std::vector<bool>> reached_;
};

}  // namespace warpstep::gdb
