// Finds the statements that may touch a wgmma's registers while it is under way, or with no
// wgmma.fence between them and it. Correct code has few, so that little must be watched as it runs.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ptx/control_flow.hpp"

namespace warpstep::matrix {

/// Sorted indices into Body::registers.
using Registers = std::vector<std::uint32_t>;

[[nodiscard]] Registers registers_in(const ptx::Operand& operand);

/// What one statement does to the registers that matter.
struct RegisterAccess {
  Registers reads;
  Registers writes;
  /// It moves one register to another. The compiler adds such moves around inline PTX and ptxas
  /// takes them out again, so the new register is only another name for the old.
  bool renames = false;
};

class ProductRegisters {
 public:
  ProductRegisters(const ptx::Body& body, const ptx::ControlFlow& flow);

  /// Empty if the statement can break no rule.
  [[nodiscard]] std::optional<RegisterAccess> suspect(std::uint32_t statement) const;

 private:
  void find_registers();
  void find_products_under_way(const ptx::ControlFlow& flow);
  void find_unfenced_products(const ptx::ControlFlow& flow);

  const ptx::Body& body_;
  // By register; empty if the function has no product.
  /// A product's accumulator, or a later name of one.
  std::vector<bool> is_result_;
  /// A product's accumulator or A operand, or an earlier name of one.
  std::vector<bool> is_input_;
  // By statement.
  std::vector<bool> may_follow_product_;
  std::vector<bool> may_precede_product_;
};

}  // namespace warpstep::matrix
