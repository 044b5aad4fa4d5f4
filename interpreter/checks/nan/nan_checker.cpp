// Follows NaNs and overflowed infinities from where they are made, and reports those that reach
// global memory. It hears every instruction, and looks at its results when the next one comes. It
// reads statements' own registers, and so needs exact code.
#include <utility>

#include "interpreter/checks/nan/computation.hpp"
#include "interpreter/checks/nan/nan_reports.hpp"
#include "interpreter/checks/nan/tensor_marks.hpp"
#include "interpreter/execution/async_event.hpp"

namespace warpstep::checks {
namespace {

using ptx::Space;

/// The math library returns these for an argument outside a function's domain. The NaN of NAN and
/// of numeric_limits is another, and whoever stores that means to.
constexpr std::uint64_t kLibraryNan32 = 0x7fff'ffff;
constexpr std::uint64_t kLibraryNan64 = 0xfff8'0000'0000'0000;

const ptx::Operand* library_nan_in(const Instruction& in) {
  if (in.info->origin.statement == nullptr) return nullptr;
  for (const ptx::Operand& operand : in.info->origin.statement->operands) {
    if ((operand.kind == ptx::Operand::Kind::float32 && operand.bits == kLibraryNan32) ||
        (operand.kind == ptx::Operand::Kind::float64 && operand.bits == kLibraryNan64)) {
      return &operand;
    }
  }
  return nullptr;
}

/// Finds where marked values have gone.
struct Matcher {
  const LaneMarks& marks;
  bool crosses_lanes = false;
  /// Code flips signs by their bit. But what selects between two infinities must tell them apart.
  bool minds_sign = true;

  /// Calls `found(offset, mark)` for the first `size` bytes of what a lane now holds.
  template <class Found>
  void search(std::uint64_t bits, unsigned size, unsigned lane, Found found) const {
    for (unsigned offset = 0; offset < size; ++offset) {
      const LaneMark* best = nullptr;
      for (const LaneMark& each : marks) {
        const Mark& mark = each.mark;
        const unsigned sign = minds_sign ? 0 : 1U << (8 * mark.size - 1);
        if ((each.lane != lane && (!crosses_lanes || best != nullptr)) || offset % mark.size != 0 ||
            offset + mark.size > size || ((mark.bytes_at(bits, offset) ^ mark.top) & ~sign) != 0) {
          continue;
        }
        best = &each;
        if (each.lane == lane && each.offset == offset) break;
      }
      if (best == nullptr) continue;
      Mark moved = best->mark;
      moved.top = moved.bytes_at(bits, offset);
      found(offset, std::move(moved));
    }
  }
};

class NanChecker final : public Observer {
 public:
  explicit NanChecker(const CheckerContext& context) : context_(context) {}

  [[nodiscard]] Interest interest() const override { return {.sync = true, .memory = true}; }

  void on_block_begin(const Grid& /*grid*/, Block& block) override {
    if (block.slot >= blocks_.size()) blocks_.resize(block.slot + 1);
    blocks_[block.slot] = {std::vector<WarpMarks>(block.warps.size())};
    for (Warp& warp : block.warps) trace_bit().set(warp);
  }
  void on_block_end(const Grid& /*grid*/, Block& /*block*/) override { settle(); }
  void on_fault(const Fault& /*fault*/) override { step_.in = nullptr; }

  void before_instruction(WarpContext& warp, const Instruction& in) override {
    settle();
    const BlockMarks& block = blocks_[warp.block->slot];
    const WarpMarks& marks = block.warps[warp.warp->index];
    const InstructionInfo& info = *in.info;
    step_.computes = computes_floats(in);
    const ptx::Operand* literal = step_.computes ? nullptr : library_nan_in(in);
    const bool may_meet_marks =
        !marks.registers.empty() ||
        (info.effects.memory != MemoryUse::none &&
         (!block.shared.empty() || !marks.local.empty() || warp.block->cluster.size() > 1));
    if (!step_.computes && literal == nullptr && !may_meet_marks) return;

    step_.in = &in;
    step_.warp = warp.ref();
    step_.work = warp.grid->id;
    step_.site = context_.sites.id_at(warp);
    step_.lanes = warp.active;
    if (info.guard)
      step_.lanes &= warp.predicate(info.guard->slot) ^ (info.guard_negated ? kAllLanes : 0);
    step_.carried.clear();
    step_.reads.clear();
    step_.writes.clear();
    step_.old_bytes.clear();
    step_.computes ? save_results(*warp.warp) : gather_sources(*warp.warp, marks);
    if (literal != nullptr) carry_literal(*literal);
  }

  void on_access(WarpContext& warp, MemoryAccess& access) override {
    if (step_.in == nullptr && !access.mode.is_copy()) return;
    for (const unsigned lane : EachLane{access.lanes}) {
      const Piece piece{access.mode.space, access.block, lane, access.address(lane),
                        access.mode.size};
      if (access.mode.is_copy()) {
        follow_copy(piece, access.mode.kind);
        continue;
      }
      if (access.mode.kind != AccessKind::store) step_.reads.push_back(piece);
      if (access.mode.kind == AccessKind::load) continue;
      step_.writes.push_back(piece);
      if (step_.computes) save_bytes(memory_of(warp.ref()), piece);
    }
  }

  void on_async(WarpContext& warp, const AsyncEvent& event) override {
    const std::pair key{event.issuer.block, event.operation};
    if (event.kind == AsyncEvent::Kind::issue) {
      copies_[key] = {event.issuer, warp.grid->id, context_.sites.id_at(warp),
                      step_.in != nullptr ? step_.carried : LaneMarks{}};
    } else if (event.kind == AsyncEvent::Kind::land_begin) {
      landing_ = copies_[key];
    } else if (event.kind == AsyncEvent::Kind::land_end && task_) {
      const Doer issuer = memory_of(landing_.warp).doer(landing_.site, lowest_lane(event.lanes));
      task_->mark_results(warp, {issuer, event.instruction});
      task_.reset();
    } else if (event.kind == AsyncEvent::Kind::forget) {
      copies_.erase(key);
    }
  }

  void on_tensor(WarpContext& warp, const TensorEvent& event) override {
    BlockMarks& block = blocks_[warp.block->slot];
    if (event.kind == TensorEvent::Kind::load) {
      step_.in = nullptr;
      load_marks(warp, event, block);
    } else if (event.kind == TensorEvent::Kind::store) {
      store_marks(warp, event, block);
    } else if (event.kind == TensorEvent::Kind::land) {
      task_.emplace(warp, *event.task, memory_of(warp.ref()), blocks_);
    }
  }

 private:
  /// Who writes some bytes, and the marks that may be among them.
  struct Writer {
    WarpRef warp;
    WorkId work = 0;
    std::uint32_t site = 0;
    LaneMarks marks;
  };

  MarkedMemory memory_of(WarpRef warp) { return {context_.device, blocks_, warp}; }

  /// A debugger may have gone back to a time when it was not.
  [[nodiscard]] bool is_resident(WarpRef warp, WorkId work) const {
    const BlockTable& blocks = context_.device.blocks();
    return warp.block < blocks.size() && blocks[warp.block].grid == work &&
           context_.device.grids().contains(work);
  }

  void save_results(const Warp& warp) {
    const std::span<const Register> results = step_.in->info->results();
    if (step_.old_results.size() < results.size()) step_.old_results.resize(results.size());
    for (std::size_t index = 0; index < results.size(); ++index) {
      const Register reg = results[index];
      std::uint64_t* saved = step_.old_results[index].data();
      if (reg.width == Width::word)
        std::copy_n(warp.row<std::uint32_t>(reg.slot), kWarpSize, saved);
      if (reg.width == Width::wide)
        std::copy_n(warp.row<std::uint64_t>(reg.slot), kWarpSize, saved);
    }
  }

  void save_bytes(const MarkedMemory& memory, const Piece& piece) {
    const std::array words{memory.bits(piece, 0), piece.size > 8 ? memory.bits(piece, 8) : 0};
    step_.old_bytes.push_back(std::bit_cast<std::array<std::byte, sizeof words>>(words));
  }

  void gather_sources(const Warp& warp, const WarpMarks& marks) {
    for (const Register reg : step_.in->info->sources(Role::data)) {
      const auto found = marks.registers.find(reg.slot);
      if (found == marks.registers.end()) continue;
      std::ranges::copy_if(
          found->second, std::back_inserter(step_.carried), [&](const LaneMark& each) {
            return has_lane(step_.lanes, each.lane) &&
                   each.mark.bytes_at(warp.get(reg, each.lane), each.offset) == each.mark.top;
          });
    }
  }

  void carry_literal(const ptx::Operand& literal) {
    const FloatLayout layout =
        literal.kind == ptx::Operand::Kind::float32 ? kF32Layout : kF64Layout;
    for (const unsigned lane : EachLane{step_.lanes}) {
      const Birth birth{.maker = memory_of(step_.warp).doer(step_.site, lane), .is_nan = true};
      step_.carried.push_back({lane, Mark::offset_of(layout, 0),
                               Mark::on(literal.bits, layout, 0, std::make_shared<Birth>(birth))});
    }
  }

  /// A lane's read comes just before its write.
  void follow_copy(const Piece& piece, AccessKind kind) {
    const MarkedMemory memory = memory_of(landing_.warp);
    const auto is_own = [&](const LaneMark& each) { return each.lane == piece.lane; };
    if (kind == AccessKind::load) {
      std::erase_if(landing_.marks, is_own);
      return memory.gather(piece, landing_.marks);
    }
    if (kind == AccessKind::store) memory.clear(piece);
    Writer writer{landing_.warp, landing_.work, landing_.site};
    std::ranges::copy_if(landing_.marks, std::back_inserter(writer.marks), is_own);
    if (!writer.marks.empty()) landed_.emplace_back(std::move(writer), piece);
  }

  void settle() {
    ++instructions_;
    if (step_.in != nullptr && is_resident(step_.warp, step_.work)) settle_step();
    step_.in = nullptr;
    for (const auto& [writer, piece] : landed_) {
      if (is_resident(writer.warp, writer.work)) find_in(piece, writer, {writer.marks});
    }
    landed_.clear();
  }

  void settle_step() {
    const MarkedMemory memory = memory_of(step_.warp);
    const InstructionInfo& info = *step_.in->info;
    if (step_.computes && !info.effects.writes_memory()) return mark_results(step_, memory);

    const Writer writer{step_.warp, step_.work, step_.site};
    for (const Piece& piece : step_.reads) memory.gather(piece, step_.carried);
    const Origin& origin = info.origin;
    const bool is_bitwise =
        info.effects.is_pure() && origin.statement != nullptr &&
        origin.function->effects_of(*origin.statement).pointers != PointerFlow::selected;
    const Matcher matcher{step_.carried, info.effects.crosses_lanes(), !is_bitwise};
    std::vector<LaneMarks> updated;
    for (std::size_t write = 0; step_.computes && write < step_.writes.size(); ++write) {
      updated.push_back(marks_after_update(step_, write, memory));
    }
    find_in_results(memory, matcher);
    for (const Piece& piece : step_.writes) memory.clear(piece);
    for (std::size_t write = 0; write < step_.writes.size(); ++write) {
      const Piece& piece = step_.writes[write];
      if (!step_.computes) {
        find_in(piece, writer, matcher);
        continue;
      }
      for (LaneMark& each : updated[write]) place(piece, each.offset, std::move(each.mark), writer);
    }
  }

  void find_in_results(const MarkedMemory& memory, const Matcher& matcher) const {
    WarpMarks& marks = memory.warp_marks();
    for (const Register reg : step_.in->info->results()) {
      marks.clear(reg, step_.lanes);
      if (matcher.marks.empty() || reg.width == Width::predicate) continue;
      for (const unsigned lane : EachLane{step_.lanes}) {
        matcher.search(memory.warp().get(reg, lane), reg.width == Width::wide ? 8 : 4, lane,
                       [&](unsigned offset, Mark mark) {
                         marks.registers[reg.slot].push_back({lane, offset, std::move(mark)});
                       });
      }
    }
  }

  void find_in(const Piece& piece, const Writer& writer, const Matcher& matcher) {
    const MarkedMemory memory = memory_of(writer.warp);
    for (unsigned first = 0; !matcher.marks.empty() && first < piece.size; first += 8) {
      matcher.search(memory.bits(piece, first), std::min(piece.size - first, 8U), piece.lane,
                     [&](unsigned offset, Mark mark) {
                       place(piece, first + offset, std::move(mark), writer);
                     });
    }
  }

  void place(const Piece& piece, unsigned offset, Mark mark, const Writer& writer) {
    const MarkedMemory memory = memory_of(writer.warp);
    if (piece.space != Space::global) return memory.set(piece, offset, std::move(mark));
    // An instruction counts once, however many of its lanes store such a value.
    const std::pair incident{instructions_, mark.birth->maker.site};
    if (std::exchange(last_incident_, incident) == incident) return;
    report_stored(context_, mark, memory.doer(writer.site, piece.lane), {writer.warp, piece.lane},
                  piece.address + offset, context_.device.grids().at(writer.work).launch());
  }

  CheckerContext context_;
  /// By slot.
  std::vector<BlockMarks> blocks_;
  Step step_;
  /// The asynchronous operations, by their block's slot and their number.
  std::map<std::pair<std::uint32_t, std::uint64_t>, Writer> copies_;
  Writer landing_;
  std::optional<MarkedTask> task_;
  std::vector<std::pair<Writer, Piece>> landed_;
  std::uint64_t instructions_ = 0;
  std::pair<std::uint64_t, std::uint32_t> last_incident_;
};

}  // namespace

std::unique_ptr<Observer> make_nan_checker(const CheckerContext& context) {
  return std::make_unique<NanChecker>(context);
}

}  // namespace warpstep::checks
