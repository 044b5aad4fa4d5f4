#include "gdbstub/target/memory_view.hpp"

#include <algorithm>
#include <cstring>

#include "gdbstub/target/frames.hpp"
#include "interpreter/execution/inspection.hpp"

namespace warpstep::gdb {
namespace {

constexpr std::uint64_t kWordSize = sizeof(std::uint64_t);
/// x86 `nop`s, so that gdb's code analysis finds nothing in device code.
constexpr std::uint64_t kFiller = 0x9090'9090'9090'9090;

/// Replaces the pointer that `bytes` start with, if they hold all of it.
template <class Function>
void map_pointer(std::string& bytes, Function function) {
  if (bytes.size() < kWordSize) return;
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data(), kWordSize);
  word = function(word);
  std::memcpy(bytes.data(), &word, kWordSize);
}

/// Later code may count on a narrow variable being extended.
void assign_variable(const Cell& cell, const Viewer& owner, std::uint64_t value) {
  const RovingVariable& variable = *cell.variable;
  Warp& warp = *owner.view.warp;
  const unsigned spare = 8 * (kWordSize - std::clamp<std::uint64_t>(variable.size, 1, kWordSize));
  const bool is_signed = variable.kind == TypeClass::signed_integer;
  value = is_signed ? static_cast<std::int64_t>(value << spare) >> spare : value << spare >> spare;
  for (const std::uint32_t index : cell.copies(owner)) {
    const Register reg = cell.function->registers[index];
    const unsigned unused =
        64 -
        8 * std::min<unsigned>(ptx::size_of(cell.function->body->registers[index].type), kWordSize);
    write_register(warp, owner.lane, cell.frame, reg, value << unused >> unused);
  }
}

bool is_common(Address address) {
  return is_code(address) ||
         (!PrivateAddress::holds(address) && (address < kSharedWindow || address >= kCodeEnd));
}

}  // namespace

class MemoryView::WarpAgent : public AgentContext {
 public:
  WarpAgent(const MemoryView& memory, const Viewer& viewer) : memory_(memory), viewer_(viewer) {}

  [[nodiscard]] std::uint64_t read_register(unsigned number) const override {
    if (number == kRbp || number == kRsp) return viewer_->frame_address(viewer_->depth);
    return number == kRip ? memory_.code_.address_of(*viewer_->at) : 0;
  }

  bool load(Address address, unsigned size, LaneMask lanes, LaneValues& values) const override {
    const auto found = memory_.find(address, viewer_);
    // A variable may have no value in the viewer, and still have one in its companions.
    if (!found) return load_slowly(address, size, lanes, values);
    const bool has_other_owner = found->owner && found->owner->number != 0;
    if (found->cell.size < size || found->cell.varies || has_other_owner) {
      return load_slowly(address, size, lanes, values);
    }

    const Cell& cell = found->cell;
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - size * 8);
    if (cell.kind == Cell::Kind::reg && cell.frame == 0 && cell.reg.width == Width::word) {
      const auto* row = viewer_->view.warp->row<std::uint32_t>(cell.reg.slot);
      for (const unsigned lane : EachLane{lanes}) {
        values[lane] = std::uint64_t{row[lane]} >> (cell.skip * 8) & mask;
      }
      return true;
    }
    for (const unsigned lane : EachLane{lanes}) {
      std::uint64_t value = 0;
      if (cell.kind == Cell::Kind::memory) {
        std::memcpy(&value, cell.bytes + lane * cell.lane_stride, size);
      } else {
        value = cell.word(viewer_->view, lane) >> (cell.skip * 8) & mask;
      }
      values[lane] = cell.is_pointer && size == kWordSize ? viewer_->shown_pointer(value) : value;
    }
    return true;
  }

 private:
  bool load_slowly(Address address, unsigned size, LaneMask lanes, LaneValues& values) const {
    Viewer viewer = *viewer_;
    for (const unsigned lane : EachLane{lanes}) {
      viewer.lane = lane;
      const std::string bytes = memory_.read({address, size}, viewer);
      if (bytes.size() != size) return false;
      values[lane] = 0;
      std::memcpy(&values[lane], bytes.data(), size);
    }
    return true;
  }

  const MemoryView& memory_;
  std::optional<Viewer> viewer_;
};

std::optional<Viewer> MemoryView::viewer(const std::optional<LaneId>& lane) const {
  const auto view = lane ? find_live(device_, *lane) : std::nullopt;
  if (!view) return std::nullopt;
  return Viewer::of(*view, lane->lane(), numbers_.number_of(device_, *lane));
}

std::optional<Viewer> MemoryView::owner_of(PrivateAddress address) const {
  const auto lane = numbers_.lane_of(address.number);
  const auto view = lane ? find_warp(device_, *lane) : std::nullopt;
  if (!view) return std::nullopt;
  const auto live = Viewer::of(*view, lane->lane(), address.number);
  // A block's memory outlives its first thread.
  if (live || address.kind == PrivateAddress::Kind::frames) return live;
  return Viewer{*view, lane->lane(), address.number};
}

std::optional<Cell> MemoryView::common_cell(Address address) const {
  if (is_code(address)) return constant_cell(kFiller, address);
  const MappedRange range = device_.memory().mapped_range(address);
  if (range.size == 0) return std::nullopt;
  const std::uint64_t offset = address - range.address;
  return Cell{
      .kind = Cell::Kind::memory, .size = range.size - offset, .bytes = range.bytes + offset};
}

std::optional<MemoryView::Found> MemoryView::find(Address address,
                                                  const std::optional<Viewer>& looking) const {
  if (is_common(address)) {
    const auto cell = common_cell(address);
    return cell ? std::optional(Found{*cell}) : std::nullopt;
  }
  const PrivateAddress own = PrivateAddress::of(address);
  const bool names_another = PrivateAddress::holds(address) && own.number != 0 &&
                             !(looking && looking->number == own.number);
  const std::optional<Viewer> owner = names_another ? owner_of(own) : looking;
  const auto cell = owner ? lane_cell(device_, code_, *owner, address) : std::nullopt;
  return cell ? std::optional(Found{*cell, owner}) : std::nullopt;
}

std::string MemoryView::read(MemoryRange range, const std::optional<Viewer>& looking) const {
  std::string bytes;
  while (bytes.size() < range.size) {
    const Address address = range.address + bytes.size();
    const auto found = find(address, looking);
    if (!found) break;
    const Cell& cell = found->cell;
    const Viewer owner = found->owner.value_or(Viewer{});
    std::string piece(std::min(cell.size, range.size - bytes.size()), '\0');
    if (cell.kind == Cell::Kind::memory) {
      std::memcpy(piece.data(), cell.bytes + owner.lane * cell.lane_stride, piece.size());
    } else {
      const std::uint64_t word = cell.word(owner.view, owner.lane) >> (cell.skip * 8);
      std::memcpy(piece.data(), &word, piece.size());
    }
    if (cell.is_pointer)
      map_pointer(piece, [&](Address word) { return owner.shown_pointer(word); });
    bytes += piece;
  }
  return bytes;
}

bool MemoryView::is_writable(MemoryRange range, const std::optional<Viewer>& looking) const {
  for (std::uint64_t done = 0; done < range.size;) {
    const auto found = find(range.address + done, looking);
    if (!found || found->cell.is_read_only) return false;
    if (found->cell.kind != Cell::Kind::memory && found->cell.kind != Cell::Kind::reg) return false;
    done += found->cell.size;
  }
  return true;
}

void MemoryView::write(Address address, std::string_view bytes,
                       const std::optional<Viewer>& looking) const {
  while (const auto found = bytes.empty() ? std::nullopt : find(address, looking)) {
    const Cell& cell = found->cell;
    const Viewer owner = found->owner.value_or(Viewer{});
    std::string piece(bytes.substr(0, cell.size));
    if (cell.is_pointer) map_pointer(piece, Viewer::device_pointer);
    if (cell.kind == Cell::Kind::memory) {
      std::memcpy(cell.bytes + owner.lane * cell.lane_stride, piece.data(), piece.size());
    } else if (cell.kind == Cell::Kind::reg) {
      std::uint64_t word = cell.word(owner.view, owner.lane);
      std::memcpy(reinterpret_cast<char*>(&word) + cell.skip, piece.data(), piece.size());
      if (cell.is_scalar_variable()) {
        assign_variable(cell, owner, word);
      } else {
        write_register(*owner.view.warp, owner.lane, cell.frame, cell.reg, word);
      }
    }
    address += piece.size();
    bytes.remove_prefix(piece.size());
  }
}

LaneMask MemoryView::test(const AgentExpression& condition, const Viewer& viewer,
                          LaneMask lanes) const {
  return condition.holds(WarpAgent(*this, viewer), lanes);
}

}  // namespace warpstep::gdb
