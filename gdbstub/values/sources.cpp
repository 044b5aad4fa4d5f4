#include "gdbstub/values/sources.hpp"

#include <algorithm>
#include <cstring>

#include "interpreter/access/general.hpp"
#include "interpreter/execution/environment.hpp"

namespace warpstep::gdb {
namespace {

using Rule = UndefinedBits;

struct Change {
  Spot spot;
  std::uint64_t bits = 0;
};

class Trial final : private MemorySubstitute {
 public:
  Trial(const Surroundings& around, const Step& step) : around_(around), step_(step) {
    environment_.memory = &around.device.memory();
    environment_.blocks = &blocks_;
    environment_.substitute = this;
    warp_.registers.resize(around.grid.program->register_bytes / sizeof(CacheLine) + 1);
    warp_.index = around.warp;
    blocks_.emplace_back().cluster = {0};
    for (const Piece& piece : step.pieces) {
      const std::size_t end = piece.address + piece.before.size();
      if (piece.space == ptx::Space::shared && end > shared().size()) shared().resize(end);
    }
  }

  /// Nothing if the instruction faults.
  std::optional<std::uint64_t> run(const std::vector<Change>& changes, const Spot& output) {
    for (const Step::Row& row : step_.sources) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane) warp_.set(row.reg, lane, row.cells[lane]);
    }
    bytes_.clear();
    for (const Piece& piece : step_.pieces) bytes_.push_back(piece.before);
    for (const auto& [spot, bits] : changes) {
      if (!spot.reg) {
        std::memcpy(&bytes_[spot.piece][spot.offset], &bits, spot.size);
        continue;
      }
      const std::uint64_t rest =
          warp_.get(*spot.reg, spot.lane) & ~(spot.mask() << 8 * spot.offset);
      warp_.set(*spot.reg, spot.lane, rest | bits << 8 * spot.offset);
    }
    warp_.live = context_->active = step_.lanes;
    warp_.paths.assign(1, {.next = step_.in, .lanes = step_.lanes});
    warp_.attachments.clear();
    context_->enter(around_.grid, blocks_.front(), warp_);
    context_->current = step_.in;
    // An access that nobody hears of may take a shortcut, with other pieces.
    context_->reports_loads = context_->reports_writes = true;
    next_piece_ = 0;
    try {
      step_.in->info->unguarded(*context_, *step_.in);
    } catch (const FaultRaised&) {
      return std::nullopt;
    }
    if (output.reg) return warp_.get(*output.reg, output.lane) >> 8 * output.offset & output.mask();
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes_[output.piece][output.offset], output.size);
    return bits;
  }

 private:
  SharedBytes& shared() { return blocks_.front().shared; }

  std::byte* substitute(AccessMode mode, const Block& /*owner*/, unsigned lane, Address address,
                        std::byte* real) override {
    for (std::size_t tried = 0; tried < bytes_.size(); ++tried) {
      const std::size_t index = next_piece_++ % bytes_.size();
      const Piece& piece = step_.pieces[index];
      if (piece.lane == lane && piece.address == address && piece.before.size() == mode.size) {
        return bytes_[index].data();
      }
    }
    spare_.resize(UINT16_MAX);
    std::copy_n(real, mode.size, spare_.begin());
    return spare_.data();
  }

  const Surroundings& around_;
  const Step& step_;
  Environment environment_;
  std::unique_ptr<WarpContext> context_ = std::make_unique<WarpContext>(environment_);
  BlockTable blocks_;
  Warp warp_;
  /// For each piece.
  std::vector<std::vector<std::byte>> bytes_;
  std::vector<std::byte> spare_;
  std::size_t next_piece_ = 0;
};

/// The inputs that hold these bits, where those in `ignored` do not count. The lane's own come
/// first.
std::vector<Spot> inputs_with(const Step& step, const Spot& like, std::uint64_t bits,
                              std::uint64_t ignored) {
  const bool crosses = step.in->info->effects.crosses_lanes();
  std::vector<Spot> spots;
  const auto add_all = [&](Spot spot, std::size_t size) {
    for (spot.size = like.size; spot.offset + spot.size <= size; ++spot.offset) {
      if (((step.before(spot).value_or(~bits) ^ bits) & ~ignored) == 0) spots.push_back(spot);
    }
  };
  for (const Register reg : step.in->info->sources(Role::data)) {
    for (const unsigned lane : EachLane{crosses ? kAllLanes : lane_bit(like.lane)}) {
      add_all({reg, 0, lane}, size_of(reg));
    }
  }
  for (std::size_t index = 0; index < step.pieces.size(); ++index) {
    const Piece& piece = step.pieces[index];
    if (piece.kind != AccessKind::store) add_all({{}, index, piece.lane}, piece.before.size());
  }
  std::ranges::stable_partition(spots, [&](const Spot& spot) { return spot.lane == like.lane; });
  return spots;
}

std::optional<Spot> source_by_trial(const Surroundings& around, const Step& step,
                                    const Spot& output, std::uint64_t ignored) {
  const std::optional<std::uint64_t> bits = step.after(output);
  const std::vector<Spot> candidates =
      bits ? inputs_with(step, output, *bits, ignored) : std::vector<Spot>{};
  if (candidates.empty()) return std::nullopt;
  Trial trial(around, step);
  for (const Spot& candidate : candidates) {
    const auto follows = [&](std::uint64_t other) {
      const std::optional<std::uint64_t> result =
          trial.run({{candidate, other & output.mask()}}, output);
      return result && ((*result ^ other) & output.mask() & ~ignored) == 0;
    };
    if (follows(~*bits) && follows(*bits ^ 0x5a3c'96e1'7d24'b8c3)) return candidate;
  }
  return std::nullopt;
}

/// A lane's registers share its bytes of memory equally.
std::optional<Spot> source_by_transfer(const Step& step, const Spot& output) {
  const InstructionInfo& info = *step.in->info;
  if (!output.reg) {
    const std::span<const Register> data = stored_registers(step);
    if (data.empty()) return std::nullopt;
    const auto share = static_cast<unsigned>(step.pieces[output.piece].before.size() / data.size());
    const unsigned offset = output.offset % share;
    return Spot{data[output.offset / share], 0, output.lane, offset,
                std::min(output.size, share - offset)};
  }
  const auto piece = std::ranges::find(step.pieces, output.lane, &Piece::lane);
  if (piece == step.pieces.end()) return std::nullopt;
  const auto share = static_cast<unsigned>(piece->before.size() / info.result_count);
  const auto index = static_cast<unsigned>(std::ranges::find(info.results(), *output.reg) -
                                           info.results().begin());
  if (output.offset >= share) return std::nullopt;
  Spot kept = output;
  kept.size = std::min(output.size, share - output.offset);
  const Spot source{{},
                    static_cast<std::size_t>(piece - step.pieces.begin()),
                    output.lane,
                    index * share + output.offset,
                    kept.size};
  return step.before(source) == step.after(kept) ? std::optional(source) : std::nullopt;
}

}  // namespace

std::span<const Register> stored_registers(const Step& step) {
  const std::span<const Register> data = step.in->info->sources(Role::data);
  const Rule rule = step.in->info->effects.undefined;
  // Of the atomics that may keep bytes, only compare-and-swap has two operands.
  if (rule == Rule::masked) return data.last(data.size() / 2);
  return data.first(rule == Rule::transferred ? data.size() : 0);
}

std::optional<Spot> source_of(const Surroundings& around, const Step& step, const Spot& output) {
  switch (step.in->info->effects.undefined) {
    case Rule::copied: {
      Spot source = output;
      source.reg = step.in->info->sources().front();
      return source;
    }
    case Rule::transferred:
    case Rule::masked:
    case Rule::accumulated:
      return source_by_transfer(step, output);
    case Rule::moved:
    case Rule::shifted:
    case Rule::rearranged:
      return source_by_trial(around, step, output, 0);
    default:
      return std::nullopt;
  }
}

std::optional<Spot> source_of_odd(const Surroundings& around, const Step& step,
                                  const Spot& output) {
  if (std::optional<Spot> source = source_of(around, step, output)) return source;
  // Floats' maxima are kept by atomics on integers.
  if (!output.reg && step.pieces[output.piece].kind == AccessKind::atomic) {
    const std::vector<Spot> operands = inputs_with(step, output, step.after(output).value_or(0), 0);
    if (!operands.empty() && operands.front().reg) return operands.front();
  }
  if (!step.in->info->effects.is_pure()) return std::nullopt;
  // The exponent lies at the top.
  for (Spot top = output; top.size >= 2; top.size /= 2, top.offset += top.size) {
    const std::uint64_t sign = std::uint64_t{1} << (8 * top.size - 1);
    if (std::optional<Spot> source = source_by_trial(around, step, top, sign)) return source;
  }
  return std::nullopt;
}

Float culprit_among(const Surroundings& around, const Step& statement,
                    const std::vector<Float>& inputs, const Float& result) {
  if (inputs.size() == 1 || statement.in->info->effects.undefined != Rule::multiplied) {
    return inputs.front();
  }
  // With all but half of the suspects made zeros, the result either heals or does not.
  Trial trial(around, statement);
  std::size_t first = 0;
  for (std::size_t end = inputs.size(); end - first > 1;) {
    const std::size_t middle = first + (end - first) / 2;
    std::vector<Change> zeros;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if ((index < first || index >= middle) && inputs[index].spot)
        zeros.push_back({*inputs[index].spot});
    }
    const std::optional<std::uint64_t> bits = trial.run(zeros, *result.spot);
    (!bits || bits == statement.after(*result.spot) ? end : first) = middle;
  }
  return inputs[first];
}

}  // namespace warpstep::gdb
