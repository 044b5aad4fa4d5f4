// How work begins, and how blocks come and go.
#pragma once

#include "interpreter/device/machine.hpp"

namespace warpstep {

/// Whether ready work can begin now.
[[nodiscard]] bool can_begin(const Machine& machine, WorkId id);
/// Runs a transfer to its end, or makes a launch's grid. Throws FaultRaised.
void begin_work(Machine& machine, WorkId id);

/// Whether the grid has blocks that have not started, and a GPU would have room for more.
[[nodiscard]] bool can_start_cluster(const Machine& machine, Grid& grid);
void start_next_cluster(Machine& machine, Grid& grid);
/// Counts a cluster that has not started as finished, and gives its linear index. Under seed 0 it
/// takes none that the GPU would have started at once. The cluster `asker` gets only rising
/// indices, as CUB's scan expects.
std::optional<std::uint64_t> cancel_next_cluster(Grid& grid, std::uint64_t asker, Random* random);
/// Makes the blocks of the cluster with this linear index resident.
void start_cluster(Machine& machine, Grid& grid, std::uint64_t cluster);

/// Call when the block's last thread has ended. It leaves once the rest of its cluster has ended
/// too, and the grid ends with its last block. Throws FaultRaised.
void retire(Machine& machine, Block& block);
/// Does what retire and start_next_cluster would, in the block's own slot, if that is what seed 0
/// does next. Returns whether it did.
bool replace_by_next_block(Machine& machine, Grid& grid, Block& block);
/// Notes that the grid's next blocks have run to their end elsewhere.
void skip_blocks(Machine& machine, Grid& grid, std::uint64_t count);
void end_grid(Machine& machine, Grid& grid);

/// After a fault.
void drop_all_work(Machine& machine);

}  // namespace warpstep
