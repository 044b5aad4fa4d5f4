#include "gdbstub/values/step.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "interpreter/access/updates.hpp"
#include "interpreter/checks/nan/computation.hpp"
#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/inspection.hpp"

namespace warpstep::gdb {
namespace {

void read_rows(const Warp& warp, std::span<const Register> registers,
               std::vector<Step::Row>& rows) {
  rows.resize(registers.size());
  for (std::size_t index = 0; index < registers.size(); ++index) {
    rows[index].reg = registers[index];
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      rows[index].cells[lane] = warp.get(registers[index], lane);
    }
  }
}

std::optional<std::uint64_t> bits_in(const std::vector<Step::Row>& rows, const Spot& spot) {
  const auto row = std::ranges::find(rows, spot.reg, &Step::Row::reg);
  if (row == rows.end()) return std::nullopt;
  return row->cells[spot.lane] >> 8 * spot.offset & spot.mask();
}

std::optional<std::uint64_t> bits_in(const std::vector<std::byte>& bytes, const Spot& spot) {
  if (spot.offset + spot.size > bytes.size()) return std::nullopt;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes[spot.offset], spot.size);
  return bits;
}

}  // namespace

unsigned size_of(Register reg) {
  return reg.width == Width::wide ? 8 : reg.width == Width::word ? 4 : 1;
}

const std::byte* bytes_of(const WarpContext& warp, const MemoryAccess& access, unsigned lane) {
  const Address address = access.address(lane);
  std::span<const std::byte> space = warp.launch().arguments;
  if (access.mode.space == ptx::Space::global) {
    return warp.environment->memory->bytes_at(address, access.mode.size);
  }
  if (access.mode.space == ptx::Space::shared)
    space = (*warp.environment->blocks)[access.block].shared;
  if (access.mode.space == ptx::Space::local) {
    const std::size_t stride = warp.warp->local_stride;
    space = std::span(warp.warp->local).subspan(lane * stride, stride);
  }
  const bool fits = address < space.size() && access.mode.size <= space.size() - address;
  return fits ? &space[address] : nullptr;
}

Step::Step(const WarpContext& warp, const Instruction& instruction, std::uint64_t at)
    : in(&instruction),
      position(at),
      lanes(warp.active),
      depth(warp.warp->paths.back().depth),
      computes_floats(checks::computes_floats(instruction)) {
  const InstructionInfo& info = *instruction.info;
  if (info.guard) lanes &= warp.predicate(info.guard->slot) ^ (info.guard_negated ? kAllLanes : 0);
  read_rows(*warp.warp, info.sources(), sources);
  if (depth == 0) return;
  callers = call_stack(*warp.warp, lowest_lane(warp.active), in);
  callers.erase(callers.begin());
}

std::vector<const Instruction*> Step::stack() const {
  std::vector<const Instruction*> all = callers;
  all.insert(all.begin(), in);
  return all;
}

void Step::add(const WarpContext& warp, const MemoryAccess& access) {
  const Block& owner = (*warp.environment->blocks)[access.block];
  const bool is_shared = access.mode.space == ptx::Space::shared;
  const ptx::Instruction* statement = in->info->origin.statement;
  const bool takes_turns =
      access.mode.kind == AccessKind::atomic && statement != nullptr &&
      (statement->name.starts_with("atom.") || statement->name.starts_with("red."));
  std::optional<Random> random;
  if (takes_turns && warp.random() != nullptr) random = *warp.random();
  const LaneMask all = takes_turns ? warp.active : access.lanes;
  const Lanes<std::uint8_t> order = order_of_updates(all, random ? &*random : nullptr);
  for (const unsigned lane : std::span(order).first(lane_count(all))) {
    const std::byte* bytes = has_lane(access.lanes, lane) ? bytes_of(warp, access, lane) : nullptr;
    if (bytes == nullptr) continue;
    Piece piece{.space = access.mode.space,
                .kind = access.mode.kind,
                .block = is_shared ? warp.launch().grid.place_of(owner.index) : 0,
                .lane = lane,
                .address = access.address(lane),
                .before = {bytes, bytes + access.mode.size}};
    if (takes_turns) {
      for (const Piece& earlier : pieces) {
        if (earlier.is_at(piece)) piece.before = earlier.after;
      }
      piece.after = piece.before;
      preview_update(warp, lane, piece.after.data());
    } else if (piece.kind != AccessKind::load) {
      piece.place = bytes;
    }
    pieces.push_back(std::move(piece));
  }
}

void Step::finish(const Warp& warp) {
  read_rows(warp, in->info->results(), results);
  for (Piece& piece : pieces) {
    const std::byte* bytes = std::exchange(piece.place, nullptr);
    if (bytes != nullptr) piece.after.assign(bytes, bytes + piece.before.size());
  }
}

void Step::absorb(const Step& next) {
  computes_floats = computes_floats || next.computes_floats;
  if (next.computes_floats) in = next.in;
  lanes |= next.lanes;
  // The first row of a register counts, so its first read and its last write.
  sources.insert(sources.end(), next.sources.begin(), next.sources.end());
  results.insert(results.begin(), next.results.begin(), next.results.end());
  pieces.insert(pieces.end(), next.pieces.begin(), next.pieces.end());
}

std::optional<std::uint64_t> Step::before(const Spot& spot) const {
  return spot.reg ? bits_in(sources, spot) : bits_in(pieces[spot.piece].before, spot);
}

std::optional<std::uint64_t> Step::after(const Spot& spot) const {
  return spot.reg ? bits_in(results, spot) : bits_in(pieces[spot.piece].after, spot);
}

}  // namespace warpstep::gdb
