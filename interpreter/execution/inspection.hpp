// Reads a halted warp in the terms of its PTX. None of this is quick, and observers hear nothing.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "interpreter/code/source_place.hpp"
#include "interpreter/state/block.hpp"

namespace warpstep {

/// The innermost entry of the divergence stack that holds the lane; null once the lane has ended.
[[nodiscard]] const Path* path_of(const Warp& warp, unsigned lane);

/// Where the lane stands, then each call in progress, from the inside out. While the warp runs,
/// pass the running instruction, which the stack does not hold yet.
[[nodiscard]] std::vector<const Instruction*> call_stack(const Warp& warp, unsigned lane,
                                                         const Instruction* running = nullptr);

/// The source lines of such a stack, inlined calls included.
[[nodiscard]] std::vector<SourcePlace> source_places(std::span<const Instruction* const> stack);

/// A register of call_stack()[frame], even where recursion has put it aside. Exact code only.
[[nodiscard]] std::uint64_t read_register(const Warp& warp, unsigned lane, std::size_t frame,
                                          Register reg);
void write_register(Warp& warp, unsigned lane, std::size_t frame, Register reg,
                    std::uint64_t value);

/// Of a .b128, whose entry in FunctionInfo::registers is its lower half.
[[nodiscard]] inline Register upper_half(Register lower) {
  return {static_cast<Slot>(lower.slot + sizeof(Lanes<std::uint64_t>)), Width::wide};
}
/// The registers of the function's markers: see waypoints.hpp.
[[nodiscard]] inline std::span<const Register> markers_of(const FunctionInfo& function) {
  return std::span(function.registers).subspan(function.body->registers.size());
}

/// The names that special_register knows: "%tid.x", "%laneid", ...
[[nodiscard]] std::vector<std::string_view> special_register_names();
[[nodiscard]] std::optional<std::uint64_t> special_register(std::string_view name, const Grid& grid,
                                                            const Block& block, unsigned warp,
                                                            unsigned lane);

}  // namespace warpstep
