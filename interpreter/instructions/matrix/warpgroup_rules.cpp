#include "interpreter/instructions/matrix/warpgroup_rules.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "interpreter/execution/convoy.hpp"
#include "interpreter/execution/misuse.hpp"
#include "interpreter/instructions/function_builder.hpp"
#include "interpreter/instructions/matrix/product_registers.hpp"

namespace warpstep::matrix {
namespace {

using Kind = Misuse::Kind;

constexpr unsigned kOperandRegisters = 4;

/// A debugger silences the checkers while it replays, and they must find the state up to date.
bool is_followed(const WarpContext& warp) {
  return warp.reports_sync || warp.grid->program->fidelity == Fidelity::exact;
}

const ptx::Body& body_of(const Instruction& in) { return *in.info->origin.function->body; }

/// The steps that some warps of a warpgroup have taken, and others not yet.
struct Sequence {
  std::deque<Party> steps;
  /// How many of them each warp has taken.
  std::array<std::size_t, kWarpgroupWarps> taken{};
  bool is_broken = false;
};

struct Sequences : std::array<Sequence, kWarpSize / kWarpgroupWarps> {};

void break_sequence(WarpContext& warp, Sequence& sequence, const Misuse& misuse) {
  sequence = {.is_broken = true};
  report(warp, misuse);
}

void check_for_ended_warps(WarpContext& warp, Sequence& sequence) {
  for (unsigned member = 0; member < kWarpgroupWarps; ++member) {
    if (sequence.taken[member] == sequence.steps.size()) continue;
    const Party& missed = sequence.steps[sequence.taken[member]];
    const unsigned index = missed.thread / kWarpSize / kWarpgroupWarps * kWarpgroupWarps + member;
    if (has_lane(warp.block->live_warps, index)) continue;
    return break_sequence(warp, sequence, {Kind::warpgroup_lacks_warp, missed, {}, index});
  }
}

void check_block_end(WarpContext& warp) {
  if (auto* sequences = warp.block->attachments.find<Sequences>()) {
    for (Sequence& sequence : *sequences) check_for_ended_warps(warp, sequence);
  }
}

void follow_sequence(WarpContext& warp, const Party& party) {
  disband_convoy(warp);
  Sequence& sequence = warp.block->attachments.get<Sequences>()[warp.warp->index / kWarpgroupWarps];
  if (sequence.is_broken) return;
  if (warp.active != kAllLanes) {
    return break_sequence(warp, sequence, {Kind::warp_lacks_lanes, party});
  }
  const std::size_t number = sequence.taken[warp.warp->index % kWarpgroupWarps]++;
  if (number == sequence.steps.size()) sequence.steps.push_back(party);
  const Party& first = sequence.steps[number];
  if (first.instruction->info->origin.statement != party.instruction->info->origin.statement) {
    return break_sequence(warp, sequence, {Kind::warpgroup_diverges, party, first});
  }
  if (*std::min_element(sequence.taken.begin(), sequence.taken.end()) != 0) {
    sequence.steps.pop_front();
    for (std::size_t& count : sequence.taken) --count;
  }
  check_for_ended_warps(warp, sequence);
}

/// The detail of a step.
struct StepDetail {
  Step step = Step::fence;
  /// For a wait.
  std::uint32_t spared = 0;
  Registers accumulators;
  /// In the order of the operation's sources; empty if A is in shared memory.
  Registers operands;
};

/// A register of one function's text.
using Name = const ptx::Register*;

Name name_of(const Instruction& in, std::uint32_t reg) { return &body_of(in).registers[reg]; }

struct Product {
  Party party;
  std::uint32_t group = 0;
  std::array<Lanes<std::uint32_t>, kOperandRegisters> operand_values{};

  [[nodiscard]] const StepDetail& detail() const { return party.instruction->detail<StepDetail>(); }
};

/// Follows one warp's products, and the accesses to their registers.
class Products {
 public:
  void take_step(WarpContext& warp, const Party& party) {
    const auto& detail = party.instruction->detail<StepDetail>();
    if (detail.step == Step::product) return issue(warp, party, detail);
    if (detail.step == Step::commit) {
      ++committed_;
    } else if (detail.step == Step::fence) {
      has_fenced_ = true;
      unfenced_.clear();
    } else {
      for (; !under_way_.empty() && committed_ - under_way_.front().group > detail.spared; ++ended_)
        under_way_.pop_front();
    }
  }

  void touch(WarpContext& warp, const Party& party, const RegisterAccess& access) {
    if (access.renames) return rename(warp, party, access.writes.front(), access.reads.front());
    for (const std::uint32_t reg : access.reads) {
      check_accumulator(warp, party, reg);
      unfenced_[name_of(*party.instruction, reg)] = party;
    }
    for (const std::uint32_t reg : access.writes) {
      check_operand(warp, party, reg);
      later_names_.erase(name_of(*party.instruction, reg));
      check_accumulator(warp, party, reg);
      unfenced_[name_of(*party.instruction, reg)] = party;
    }
  }

  [[nodiscard]] std::vector<ProductUnderWay> list() const {
    std::vector<ProductUnderWay> all;
    for (const Product& each : under_way_) all.push_back({each.party, committed_ - each.group});
    return all;
  }

 private:
  /// A kernel that never waits must not make each access slower than the last.
  static constexpr std::size_t kMostUnderWay = 256;

  void issue(WarpContext& warp, const Party& party, const StepDetail& detail) {
    const Instruction& in = *party.instruction;
    check_is_fenced(warp, party, detail);
    for (const std::uint32_t reg : detail.operands) check_accumulator(warp, party, reg);
    if (under_way_.size() == kMostUnderWay) {
      under_way_.pop_front();
      ++ended_;
    }
    Product& product = under_way_.emplace_back(Product{party, committed_});
    for (std::size_t i = 0; i < detail.operands.size(); ++i) {
      product.operand_values[i] = *warp.row<Lanes<std::uint32_t>>(in.slot(i));
    }
  }

  void check_is_fenced(WarpContext& warp, const Party& party, const StepDetail& detail) {
    if (!has_fenced_) return report(warp, {Kind::first_product_unfenced, party});
    if (unfenced_.empty()) return;
    for (const Registers* registers : {&detail.accumulators, &detail.operands}) {
      for (const std::uint32_t reg : *registers) {
        const auto found = unfenced_.find(name_of(*party.instruction, reg));
        if (found == unfenced_.end()) continue;
        report(warp, {Kind::product_unfenced, party, found->second, 0, found->first->name});
        return unfenced_.clear();
      }
    }
  }

  /// The source of a move is the operation's, if it is as wide as an operand's register.
  void rename(WarpContext& warp, const Party& party, std::uint32_t to, std::uint32_t from) {
    const Instruction& in = *party.instruction;
    check_operand(warp, party, to,
                  in.info->operands.empty() ? nullptr : warp.row<Lanes<std::uint32_t>>(in.slot(0)));
    if (const std::optional<std::uint64_t> product = accumulating_in(in, from)) {
      later_names_[name_of(in, to)] = *product;
    } else {
      later_names_.erase(name_of(in, to));
    }
    if (const auto found = unfenced_.find(name_of(in, from)); found != unfenced_.end()) {
      unfenced_[name_of(in, to)] = found->second;
    } else {
      unfenced_.erase(name_of(in, to));
    }
  }

  /// The number of the newest product under way whose result the register is to hold.
  [[nodiscard]] std::optional<std::uint64_t> accumulating_in(const Instruction& in,
                                                             std::uint32_t reg) const {
    for (std::size_t index = under_way_.size(); index-- > 0;) {
      const Product& product = under_way_[index];
      const Registers& accumulators = product.detail().accumulators;
      if (&body_of(*product.party.instruction) == &body_of(in) &&
          std::binary_search(accumulators.begin(), accumulators.end(), reg)) {
        return ended_ + index;
      }
    }
    const auto found = later_names_.find(name_of(in, reg));
    const bool is_under_way = found != later_names_.end() && found->second >= ended_;
    return is_under_way ? std::optional(found->second) : std::nullopt;
  }

  void check_accumulator(WarpContext& warp, const Party& party, std::uint32_t reg) const {
    if (const std::optional<std::uint64_t> product = accumulating_in(*party.instruction, reg)) {
      report(warp, {Kind::accumulator_touched, party, under_way_[*product - ended_].party, 0,
                    name_of(*party.instruction, reg)->name});
    }
  }

  /// A move that brings the `values` which are there already changes nothing.
  void check_operand(WarpContext& warp, const Party& party, std::uint32_t reg,
                     const Lanes<std::uint32_t>* values = nullptr) const {
    for (const Product& product : under_way_) {
      const Registers& operands = product.detail().operands;
      const auto found = std::find(operands.begin(), operands.end(), reg);
      if (found == operands.end() ||
          &body_of(*product.party.instruction) != &body_of(*party.instruction) ||
          (values != nullptr && *values == product.operand_values[found - operands.begin()])) {
        continue;
      }
      return report(warp, {Kind::operand_overwritten, party, product.party, 0,
                           name_of(*party.instruction, reg)->name});
    }
  }

  /// Oldest first. They are numbered from `ended_`.
  std::deque<Product> under_way_;
  std::uint64_t ended_ = 0;
  std::uint32_t committed_ = 0;
  bool has_fenced_ = false;
  /// Registers that an accumulator was moved to, with the number of its product.
  std::map<Name, std::uint64_t> later_names_;
  /// The last access to each register since the last fence.
  std::map<Name, Party> unfenced_;
};

void take_step(WarpContext& warp, const Instruction& in) {
  if (!is_followed(warp)) return;
  const Party party = Party::at(warp, in, lowest_lane(warp.active));
  follow_sequence(warp, party);
  warp.warp->attachments.get<Products>().take_step(warp, party);
}

void probe(WarpContext& warp, const Instruction& in) {
  if (!is_followed(warp)) return;
  warp.warp->attachments.get<Products>().touch(warp, Party::at(warp, in, lowest_lane(warp.active)),
                                               in.detail<RegisterAccess>());
}

constexpr Effects kWatching = Effects::query(UndefinedBits::none);

bool is_word(const FunctionBuilder& function, std::uint32_t reg) {
  return function.reg(reg).width == Width::word;
}

}  // namespace

void emit_step(Decoder& decoder, Step step) {
  StepDetail detail{step};
  Values sources;
  if (step == Step::wait) {
    detail.spared = static_cast<std::uint32_t>(decoder.integer(decoder.operand(0)));
  } else if (step == Step::product) {
    detail.accumulators = registers_in(decoder.operand(0));
    for (const std::uint32_t reg : registers_in(decoder.operand(1))) {
      if (!is_word(decoder.function(), reg) || sources.size() == kOperandRegisters) continue;
      detail.operands.push_back(reg);
      sources.push_back(decoder.function().reg(reg));
    }
  }
  decoder.at_block_exit(check_block_end);
  decoder.emit(straight<take_step>, kWatching, {}, std::move(sources))
      .with_detail(std::move(detail));
}

std::optional<Operation> register_probe(FunctionBuilder& function, std::uint32_t statement) {
  // Debug code keeps its arrays in memory, and ptxas has each of its products finish at once.
  if (function.unit().ptx->is_debug) return std::nullopt;
  auto& analysis = function.state.get<std::optional<ProductRegisters>>();
  if (!analysis) analysis.emplace(function.body(), function.flow);
  std::optional<RegisterAccess> access = analysis->suspect(statement);
  if (!access) return std::nullopt;
  Operation operation{.run = straight<probe>, .effects = kWatching};
  if (access->renames && is_word(function, access->reads.front())) {
    operation.sources = {function.reg(access->reads.front())};
  }
  if (const ptx::Instruction& text = function.body().instructions[statement]; text.guard) {
    operation.guard = function.guard(text);
    operation.guard_negated = text.guard->negated;
  }
  return operation.with_detail(std::move(*access));
}

std::vector<ProductUnderWay> products_under_way(Warp& warp) {
  const Products* products = warp.attachments.find<Products>();
  return products != nullptr ? products->list() : std::vector<ProductUnderWay>{};
}

}  // namespace warpstep::matrix
