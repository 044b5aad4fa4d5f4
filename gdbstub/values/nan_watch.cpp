#include "gdbstub/values/nan_watch.hpp"

#include <cmath>
#include <utility>

#include "gdbstub/values/arithmetic.hpp"

namespace warpstep::gdb {

std::optional<NanWatch::Made> NanWatch::before_instruction(const Device& device,
                                                           const WarpContext& warp,
                                                           const Instruction& in) {
  const bool goes_on = !in.starts_statement && warp.ref() == warp_;
  if (goes_on) end_step(device);
  std::optional<Made> made = goes_on ? std::nullopt : conclude(device);
  const Origin& origin = in.info->origin;
  if (origin.statement == nullptr) return made;
  const auto& types = origin.function->effects_of(*origin.statement).float_types;
  if (!ptx::is_float(types[0]) && !ptx::is_float(types[1])) return made;
  warp_ = warp.ref();
  grid_ = warp.grid->id;
  step_.emplace(warp, in, device.position() + (in.starts_statement ? 1 : 0));
  return made;
}

void NanWatch::on_access(const WarpContext& warp, const MemoryAccess& access) {
  if (step_ && step_->computes_floats && !access.mode.is_copy()) step_->add(warp, access);
}

void NanWatch::end_step(const Device& device) {
  if (step_ && device.blocks()[warp_.block].grid == grid_) {
    step_->finish(device.blocks()[warp_.block].warps[warp_.warp]);
    statement_ ? statement_->absorb(*step_) : (void)statement_.emplace(std::move(*step_));
  }
  step_.reset();
}

std::optional<NanWatch::Made> NanWatch::conclude(const Device& device) {
  end_step(device);
  const std::optional<Step> statement = std::exchange(statement_, std::nullopt);
  if (!statement) return std::nullopt;
  for (const Float& result : odd_results(*statement)) {
    if (!odd_inputs(*statement, result).empty()) continue;
    const unsigned lane = result.spot->lane;
    return Made{warp_, lane, statement->in, statement->position,
                std::string(std::isnan(result.value) ? "A NaN" : "An infinity") + " is made by\n" +
                    describe(*statement, lane)};
  }
  return std::nullopt;
}

}  // namespace warpstep::gdb
