// Follows NaNs and overflowed infinities into, within and out of tensor memory.
#pragma once

#include "interpreter/checks/nan/float_inputs.hpp"
#include "interpreter/checks/nan/marked_memory.hpp"
#include "interpreter/instructions/tensor_memory/event.hpp"

namespace warpstep::checks {

/// For the running warp's tcgen05.ld and tcgen05.st.
void load_marks(const WarpContext& warp, const TensorEvent& event, BlockMarks& block);
void store_marks(const WarpContext& warp, const TensorEvent& event, BlockMarks& block);

/// Keeps what a task reads, until its results can be looked at.
class MarkedTask {
 public:
  MarkedTask(const WarpContext& warp, const tmem::Task& task, const MarkedMemory& memory,
             std::vector<BlockMarks>& blocks);

  /// `made` is the birth of what the task itself makes.
  void mark_results(const WarpContext& warp, const Birth& made) const;

 private:
  void read_lines(const Block& owner, const MarkedMemory& memory);
  void read_area(const WarpContext& warp, const tmem::Area& area);
  void add_input(std::uint32_t word, const MemoryMarks& marks, Address address,
                 std::optional<FloatLayout> layout);

  const tmem::Task& task_;
  const tmem::Product* product_;
  std::vector<BlockMarks>& blocks_;
  /// Which row and column each is in is not kept, so all count for every result.
  FloatInputs factors_;
  /// The sums that were not finite, by their block's rank and their address.
  std::map<std::pair<std::uint32_t, Address>, FloatInputs> sums_;
  /// What a copy or a shift may move, by its bytes.
  std::map<std::uint16_t, Mark> moved_;
};

}  // namespace warpstep::checks
