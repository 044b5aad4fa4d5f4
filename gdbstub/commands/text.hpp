// The words and layout that the views share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gdbstub/target/lane.hpp"
#include "interpreter/execution/party.hpp"

namespace warpstep::gdb {

using Row = std::vector<std::string>;

/// The rows in columns, the first of them as the heading.
[[nodiscard]] std::string tabulate(const std::vector<Row>& rows);
/// The same, with only as many rows as a person reads.
[[nodiscard]] std::string cut_short(std::vector<Row> rows,
                                    std::string_view hint = "`monitor dump FILE` has them all");

/// "tour.cu:22", or a line of PTX.
[[nodiscard]] std::string place_text(const Instruction& in);
/// The user's line and, if a helper holds that, the kernel's own.
[[nodiscard]] std::string place_text(const Party& party);
[[nodiscard]] std::string mask_text(LaneMask lanes);
/// "active", "diverged", "waiting at barrier 0", ...
[[nodiscard]] std::string state_text(const WarpView& view, unsigned lane);
/// As its type suggests: a float, a decimal number or, for 64 bits, a hexadecimal one.
[[nodiscard]] std::string value_text(std::uint64_t bits, ptx::Type type);

}  // namespace warpstep::gdb
