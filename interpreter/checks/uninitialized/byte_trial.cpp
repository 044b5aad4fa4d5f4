#include "interpreter/checks/uninitialized/byte_trial.hpp"

#include <set>

namespace warpstep::checks {
namespace {

constexpr unsigned kCellBytes = sizeof(std::uint64_t);
constexpr std::size_t kResultBytes = std::size_t{kWarpSize} * kCellBytes;

/// All ones make any float a NaN, which no product hides. Noise shows what integers would cancel.
std::uint8_t noise_of(std::size_t input) { return static_cast<std::uint8_t>(mix_bits(input + 1)); }

}  // namespace

void ByteTrial::add_register_inputs(const RegisterTaints& taints) {
  const bool takes_bits = in_->info->effects.undefined == UndefinedBits::multiplied;
  for (const Register reg : in_->info->sources(Role::data)) {
    const Taint* taint = taints.find(reg, lanes_);
    for (const unsigned lane : EachLane{taint != nullptr ? taint->lanes & lanes_ : 0}) {
      const std::uint64_t bits =
          takes_bits ? taint->bits[lane]
                     : bits_of_bytes(undefined_bytes(*taint, lane, kCellBytes), kCellBytes);
      for (std::uint16_t byte = 0; byte < kCellBytes; ++byte) {
        const auto own = static_cast<std::uint8_t>(bits >> 8 * byte);
        if (own == 0) continue;
        inputs_.push_back({taint->blames[lane], reg, static_cast<std::uint8_t>(lane), own, byte});
      }
    }
  }
}

void ByteTrial::add_memory_inputs(AccessMode mode, const Block& owner, unsigned lane,
                                  Address address) {
  const bool is_shared = mode.space == ptx::Space::shared;
  const Region* region =
      is_shared ? shared_.region_at(owner.slot, address) : allocations_.global_at(address);
  if (region == nullptr || !region->object->holds(address, mode.size)) return;
  const std::uint64_t start = address - region->object->address;
  if (region->defined.all(start, mode.size)) return;
  for (std::uint16_t byte = 0; byte < mode.size; ++byte) {
    if (region->defined.undefined(start + byte, 1) == 0) continue;
    const Blame* earlier =
        is_shared ? shadow_[owner.slot].shared_blames.find(address + byte, 0) : nullptr;
    const Blame own{site_, thread_of(warp_->warp->index, lane), mode.size, address + byte,
                    mode.space};
    inputs_.push_back({.blame = earlier != nullptr ? *earlier : own,
                       .lane = static_cast<std::uint8_t>(lane),
                       .offset = byte});
  }
}

std::byte* ByteTrial::substitute(AccessMode mode, const Block& owner, unsigned lane,
                                 Address address, std::byte* real) {
  if (next_piece_ == pieces_.size()) {
    Piece& piece =
        pieces_.emplace_back(Piece{address, mode.kind != AccessKind::load, inputs_.size()});
    if (!piece.is_stored) add_memory_inputs(mode, owner, lane, address);
    piece.end_input = inputs_.size();
  }
  Piece& piece = pieces_[next_piece_++];
  if (mode.kind == AccessKind::load && piece.first_input == piece.end_input) return real;
  piece.bytes.assign(real, real + mode.size);
  for (std::size_t input = piece.first_input; input < piece.end_input; ++input) {
    piece.bytes.at(inputs_[input].offset) = std::byte{fill_(input)};
  }
  return piece.bytes.data();
}

ByteTrial::Outputs ByteTrial::attempt(Fill fill) {
  fill_ = std::move(fill);
  next_piece_ = 0;
  trial_.prepare(*warp_, *in_, lanes_);
  for (std::size_t number = 0; number < inputs_.size() && inputs_[number].reg; ++number) {
    const Input& input = inputs_[number];
    const unsigned shift = 8 * input.offset;
    trial_.force(*input.reg, input.lane, std::uint64_t{input.bits} << shift,
                 std::uint64_t{fill_(number)} << shift);
  }
  if (!trial_.execute(*in_)) return {};
  Outputs outputs(in_->info->result_count * kResultBytes);
  for (std::size_t result = 0; result < in_->info->result_count; ++result) {
    for (const unsigned lane : EachLane{lanes_}) {
      const std::uint64_t value = trial_.warp().get(in_->info->operands[result], lane);
      std::memcpy(&outputs[result * kResultBytes + std::size_t{lane} * kCellBytes], &value,
                  kCellBytes);
    }
  }
  stored_addresses_.clear();
  for (const Piece& piece : pieces_) {
    for (std::size_t byte = 0; piece.is_stored && byte < piece.bytes.size(); ++byte) {
      outputs.push_back(std::to_integer<std::uint8_t>(piece.bytes[byte]));
      stored_addresses_.push_back(piece.address + byte);
    }
  }
  return outputs;
}

void ByteTrial::blame(std::size_t output, Blame blame) {
  WarpValues& values = shadow_[warp_->block->slot].warps[warp_->warp->index];
  const std::size_t first_stored = in_->info->result_count * kResultBytes;
  if (output >= first_stored) {
    values.stored_bytes[stored_addresses_[output - first_stored]] = blame;
    return;
  }
  const Register reg = in_->info->operands[output / kResultBytes];
  const unsigned lane = output / kCellBytes % kWarpSize;
  std::uint64_t bits = std::uint64_t{0xff} << 8 * (output % kCellBytes);
  if (const Taint* known = values.registers.find(reg, lane_bit(lane))) {
    bits |= known->bits[lane];
    if (known->blames[lane].computed || !blame.computed) blame = known->blames[lane];
  }
  values.registers.set(reg, lane, bits, blame);
}

void ByteTrial::blame_copies(const Outputs& zeros, const Outputs& ones, const Outputs& noise) {
  const Outputs low = attempt([](std::size_t input) { return input; });
  const Outputs high = attempt([](std::size_t input) { return input >> 8; });
  if (low.size() != zeros.size() || high.size() != zeros.size()) return;
  std::erase_if(open_, [&](std::size_t output) {
    const std::size_t input = low[output] + (std::size_t{high[output]} << 8);
    const bool is_copy = zeros[output] == 0 && ones[output] == 0xff && input < inputs_.size() &&
                         noise[output] == noise_of(input);
    if (is_copy) blame(output, inputs_[input].blame);
    return is_copy;
  });
}

/// A finding names the load that its value came from, so the inputs are tried one load at a time.
void ByteTrial::blame_computed(const Outputs& zeros) {
  std::set<std::uint32_t> sites;
  for (const Input& input : inputs_) sites.insert(input.blame.site);
  for (auto site = sites.begin(); site != sites.end() && !open_.empty(); ++site) {
    // Of that load's bytes, one in the output's own lane is the likeliest.
    Lanes<const Input*> nearest{};
    const Input* first = nullptr;
    for (const Input& input : inputs_) {
      if (input.blame.site != *site) continue;
      if (first == nullptr) first = &input;
      if (nearest[input.lane] == nullptr) nearest[input.lane] = &input;
    }
    // The last load gets what is left, which may need several loads' bytes at once.
    const bool is_last = std::next(site) == sites.end();
    const auto is_own = [&](std::size_t input) { return inputs_[input].blame.site == *site; };
    const Outputs ones =
        is_last ? Outputs{} : attempt([&](std::size_t input) { return is_own(input) ? 0xff : 0; });
    const Outputs noise =
        is_last ? Outputs{}
                : attempt([&](std::size_t input) { return is_own(input) ? noise_of(input) : 0; });
    const bool has_trials = ones.size() == zeros.size() && noise.size() == zeros.size();
    std::erase_if(open_, [&](std::size_t output) {
      if (has_trials && ones[output] == zeros[output] && noise[output] == zeros[output])
        return false;
      const Input* near = nearest[output / kCellBytes % kWarpSize];
      Blame cause = (near != nullptr ? near : first)->blame;
      cause.computed = true;
      blame(output, cause);
      return true;
    });
  }
}

void ByteTrial::run(const WarpContext& warp, const Instruction& in, LaneMask lanes,
                    std::uint32_t site) {
  warp_ = &warp;
  in_ = &in;
  lanes_ = lanes;
  site_ = site;
  inputs_.clear();
  pieces_.clear();
  WarpValues& values = shadow_[warp.block->slot].warps[warp.warp->index];
  values.has_had_trial = true;
  add_register_inputs(values.registers);
  for (const Register reg : in.info->results()) values.registers.clear(reg, lanes);

  const Outputs zeros = attempt([](std::size_t /*input*/) { return 0; });
  if (inputs_.empty()) return;
  const Outputs ones = attempt([](std::size_t /*input*/) { return 0xff; });
  const Outputs noise = attempt(noise_of);
  if (ones.size() != zeros.size() || noise.size() != zeros.size()) return;
  open_.clear();
  for (std::size_t output = 0; output < zeros.size(); ++output) {
    if (ones[output] != zeros[output] || noise[output] != zeros[output]) open_.push_back(output);
  }
  if (!open_.empty() && in.info->effects.undefined == UndefinedBits::rearranged) {
    blame_copies(zeros, ones, noise);
  }
  blame_computed(zeros);
}

}  // namespace warpstep::checks
