#include "gdbstub/target/frames.hpp"

#include <algorithm>
#include <cstring>

#include "interpreter/execution/inspection.hpp"

namespace warpstep::gdb {
namespace {

namespace layout = frame_layout;

unsigned bytes_in(Register reg) {
  return reg.width == Width::wide ? sizeof(std::uint64_t) : sizeof(std::uint32_t);
}

/// One call in progress.
class Frame {
 public:
  Frame(const CodeMap& code, const Viewer& viewer, unsigned depth)
      : code_(code), viewer_(viewer), depth_(depth), at_(instruction_at(depth)) {}

  [[nodiscard]] std::optional<Cell> cell(std::uint64_t offset) const {
    if (offset >= layout::kSlots) return slot(offset - layout::kSlots);
    if (offset >= layout::kResult) return result(offset - layout::kResult);
    if (offset >= layout::kParameters) return parameter(offset - layout::kParameters);
    if (offset >= layout::kSymbols) return symbol(offset - layout::kSymbols);
    return link(offset);
  }

  /// The first result of the call that the lane has just come back from, if it has.
  [[nodiscard]] const ptx::Operand* returned() const {
    const ptx::Instruction* statement = at_->info->origin.statement;
    if (statement == nullptr || statement == info().body->instructions.data()) return nullptr;
    const ptx::Instruction& call = statement[-1];
    if (call.opcode() != "call" || call.operands.empty()) return nullptr;
    const ptx::Operand& results = call.operands.front();
    const bool has_result = results.kind == ptx::Operand::Kind::list && !results.elements.empty();
    return has_result ? &results.elements.front() : nullptr;
  }

  [[nodiscard]] const ptx::Variable* variable_of(const ptx::Operand& operand) const {
    const bool in_body = operand.kind == ptx::Operand::Kind::symbol &&
                         operand.symbol.kind == ptx::Symbol::Kind::body_variable;
    return in_body ? &info().body->variables[operand.symbol.index] : nullptr;
  }

  /// The function that the lane has just come back from gives a pointer.
  [[nodiscard]] bool returned_pointer() const {
    const auto& operands = at_->info->origin.statement[-1].operands;
    if (operands.size() < 2 || operands[1].symbol.kind != ptx::Symbol::Kind::function) return false;
    const FunctionRef callee = info().definition.unit->functions.at(operands[1].symbol.index);
    const FunctionCode* code =
        callee.function().is_defined ? code_.find(callee.body(), *callee.unit) : nullptr;
    if (code == nullptr || !code->entry) return false;
    const TypeClass kind = code->tree->classify(code->tree->type_of(*code->entry));
    return kind == TypeClass::pointer || kind == TypeClass::reference;
  }

  [[nodiscard]] std::optional<std::uint64_t> next_pointer(std::uint64_t address) const {
    const FunctionCode* function = code_.function_of(*at_);
    if (function == nullptr || function->variables.pointers.empty()) return std::nullopt;
    const auto& pointers = function->variables.pointers;
    const std::uint64_t frame = frame_start();
    // Variables lie in the order of their indices.
    for (auto next = pointers.begin(); next != pointers.end();
         next = pointers.lower_bound({next->first + 1, 0})) {
      const std::uint64_t start = frame + info().variables[next->first].offset;
      const auto found = pointers.lower_bound({next->first, address - std::min(address, start)});
      if (found != pointers.end() && found->first == next->first) return start + found->second;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::uint64_t frame_start() const {
    const auto& base = info().frame_base;
    return base ? value_of(*base) : 0;
  }
  [[nodiscard]] const FunctionInfo& info() const { return *at_->info->origin.function; }
  [[nodiscard]] std::size_t outwards() const { return viewer_.depth - depth_; }

  [[nodiscard]] const Instruction* instruction_at(unsigned depth) const {
    if (depth == viewer_.depth) return viewer_.at;
    return call_stack(*viewer_.view.warp, viewer_.lane).at(viewer_.depth - depth);
  }

  /// Bytes past the register's end read as zero.
  [[nodiscard]] Cell register_cell(Register reg, std::uint64_t offset) const {
    Cell cell = constant_cell(0, offset);
    if (offset >= sizeof(std::uint64_t)) return cell;
    cell.kind = Cell::Kind::reg;
    cell.reg = reg;
    cell.frame = outwards();
    return cell;
  }

  [[nodiscard]] std::uint64_t value_of(Register reg) const {
    return register_cell(reg, 0).word(viewer_.view, viewer_.lane);
  }

  [[nodiscard]] Cell ptx_register(std::size_t index, std::uint64_t offset) const {
    const Register reg = info().registers.at(index);
    const bool is_upper =
        info().body->registers[index].type == ptx::Type::b128 && offset >= sizeof(std::uint64_t);
    return is_upper ? register_cell(upper_half(reg), offset - sizeof(std::uint64_t))
                    : register_cell(reg, offset);
  }

  /// Where the lane has the variable now.
  [[nodiscard]] const Home* home_of(const LocationTrack& track, const Stay* stay) const {
    if (stay == nullptr) return nullptr;
    if (stay->is_certain()) return &track.homes[stay->home.value_or(0)];
    if (!track.marker || *track.marker >= markers_of(info()).size()) return nullptr;
    const std::uint64_t home = value_of(markers_of(info())[*track.marker]) - 1;
    return home < track.homes.size() && home == stay->home.value_or(home) ? &track.homes[home]
                                                                          : nullptr;
  }

  [[nodiscard]] std::optional<Cell> argument(const Home& home, std::uint64_t offset) const {
    const Place& place = info().parameters.at(home.index);
    if (place.chunks.empty())
      return argument_cell(*viewer_.view.grid, place.offset + home.value + offset);
    // A call that has only just begun has yet to take its arguments.
    const bool is_entering =
        !at_->starts_statement && at_->info->origin.statement == info().body->instructions.data();
    return is_entering ? std::nullopt : chunk(place, home.value + offset);
  }

  [[nodiscard]] std::optional<Cell> at_home(const RovingVariable& variable, const Home& home,
                                            std::uint64_t offset) const {
    if (home.kind == Home::Kind::constant)
      return constant_cell(offset < sizeof home.value ? home.value : 0, offset);
    if (home.kind == Home::Kind::parameter) return argument(home, offset);
    if (home.kind != Home::Kind::reg) return std::nullopt;
    Cell cell = ptx_register(home.index, offset);
    cell.variable = &variable;
    cell.function = &info();
    cell.is_read_only = variable.shared_homes.contains(home.index);
    return cell;
  }

  [[nodiscard]] std::optional<Cell> slot(std::uint64_t offset) const {
    const std::uint64_t index = offset / layout::kSlotSize;
    const std::uint64_t within = offset % layout::kSlotSize;
    const std::size_t count = info().body->registers.size();
    if (index < count) return ptx_register(index, within);

    const FunctionCode* function = code_.function_of(*at_);
    const std::size_t roving = (index - count) / 2;
    if (function == nullptr || roving >= function->variables.roving.size()) return std::nullopt;
    const RovingVariable& variable = function->variables.roving[roving];
    const Stay* stay = variable.track.stay_at(function->index_at(function->address_of(*at_)));
    const Home* home = home_of(variable.track, stay);
    std::optional<Cell> cell;
    if (index != function->slot_of(roving)) {
      cell = constant_cell(home != nullptr ? 1 : 0, within);
    } else if (home != nullptr && (cell = at_home(variable, *home, within))) {
      cell->is_pointer = within == 0 && (variable.kind == TypeClass::pointer ||
                                         variable.kind == TypeClass::reference);
    }
    if (cell) cell->varies = stay != nullptr && !stay->is_certain();
    return cell;
  }

  [[nodiscard]] std::optional<Cell> chunk(const Place& place, std::uint64_t offset) const {
    for (const Register reg : place.chunks) {
      if (offset < bytes_in(reg)) {
        Cell cell = register_cell(reg, offset);
        cell.size = bytes_in(reg) - offset;
        return cell;
      }
      offset -= bytes_in(reg);
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Cell> parameter(std::uint64_t offset) const {
    const std::uint64_t index = offset / layout::kParameterSize;
    if (index >= info().parameters.size()) return std::nullopt;
    return chunk(info().parameters[index], offset % layout::kParameterSize);
  }

  [[nodiscard]] std::optional<Cell> result(std::uint64_t offset) const {
    const ptx::Operand* operand = returned();
    if (operand == nullptr) return std::nullopt;
    if (operand->kind == ptx::Operand::Kind::reg) {
      return ptx_register(operand->index, offset);
    }
    if (variable_of(*operand) == nullptr) return std::nullopt;
    return chunk(info().variables.at(operand->symbol.index), offset);
  }

  [[nodiscard]] Address address_of(const Place& place, std::uint64_t index) const {
    if (place.space == ptx::Space::local) {
      return viewer_.shown_pointer(kLocalWindow + frame_start() + place.offset);
    }
    if (!place.chunks.empty()) {
      return viewer_.frame_address(depth_) + layout::kParameters + index * layout::kParameterSize;
    }
    if (place.space == ptx::Space::param) {
      return PrivateAddress{PrivateAddress::Kind::param, viewer_.number, place.offset}.address();
    }
    return viewer_.shown_pointer(window_of(place.space) + place.offset);
  }

  [[nodiscard]] std::optional<Cell> symbol(std::uint64_t offset) const {
    const std::uint64_t index = offset / sizeof(Address);
    const std::size_t parameters = info().parameters.size();
    if (index >= parameters + info().variables.size()) return std::nullopt;
    const Place& place =
        index < parameters ? info().parameters[index] : info().variables[index - parameters];
    return constant_cell(address_of(place, index), offset);
  }

  [[nodiscard]] Cell link(std::uint64_t offset) const {
    if (depth_ == 0 || offset >= layout::kLinkSize) return constant_cell(0, offset);
    if (offset < sizeof(Address)) return constant_cell(viewer_.frame_address(depth_ - 1), offset);
    return constant_cell(code_.address_of(*instruction_at(depth_ - 1)) + kStatementSize, offset);
  }

  const CodeMap& code_;
  const Viewer& viewer_;
  unsigned depth_;
  const Instruction* at_;
};

std::uint64_t returned_value(const CodeMap& code, const Viewer& viewer) {
  const Frame frame(code, viewer, viewer.depth);
  const ptx::Operand* operand = frame.returned();
  if (operand == nullptr) return 0;
  const ptx::Variable* variable = frame.variable_of(*operand);
  if (variable != nullptr && variable->type == ptx::Type::b8) {
    return viewer.frame_address(viewer.depth) + layout::kResult;
  }
  std::uint64_t value = 0;
  for (std::uint64_t offset = 0; offset < sizeof value;) {
    const auto cell = frame.cell(layout::kResult + offset);
    if (!cell) break;
    value |= cell->word(viewer.view, viewer.lane) << (offset * 8);
    offset += cell->size;
  }
  return frame.returned_pointer() ? viewer.shown_pointer(value) : value;
}

}  // namespace

std::optional<Cell> frame_cell(const CodeMap& code, const Viewer& viewer, std::uint64_t offset) {
  const std::uint64_t depth = layout::depth_of(offset);
  if (depth > viewer.depth) return std::nullopt;
  return Frame(code, viewer, static_cast<unsigned>(depth)).cell(offset % layout::kSize);
}

std::optional<std::uint64_t> next_local_pointer(const CodeMap& code, const Viewer& viewer,
                                                std::uint64_t address) {
  // Outer frames lie lower.
  for (unsigned depth = 0; viewer.at != nullptr && depth <= viewer.depth; ++depth) {
    if (const auto found = Frame(code, viewer, depth).next_pointer(address)) return found;
  }
  return std::nullopt;
}

std::string ThreadRegisters::bytes(std::size_t size) const {
  std::string all(std::max(size, kXmm0Offset + sizeof result), '\0');
  const auto put = [&](std::size_t offset, std::uint64_t value) {
    std::memcpy(&all[offset], &value, sizeof value);
  };
  put(kRax * sizeof result, result);
  put(kRbp * sizeof frame, frame);
  put(kRsp * sizeof frame, frame);
  put(kRip * sizeof pc, pc);
  put(kXmm0Offset, result);
  return all;
}

Address shown_pc(const CodeMap& code, const WarpView& view, unsigned lane) {
  const Path& path = *path_of(*view.warp, lane);
  return code.address_of(*path.next) + (path.wait == Wait::none ? 0 : 1);
}

ThreadRegisters thread_registers(const CodeMap& code, const Viewer& viewer) {
  return {shown_pc(code, viewer.view, viewer.lane), viewer.frame_address(viewer.depth),
          returned_value(code, viewer)};
}

}  // namespace warpstep::gdb
