#include <algorithm>

#include "interpreter/access/routes.hpp"
#include "interpreter/access/studied_access.hpp"
#include "interpreter/instructions/arithmetic/f32_variants.hpp"
#include "interpreter/instructions/arithmetic/integer_variants.hpp"
#include "interpreter/instructions/core/control.hpp"
#include "interpreter/instructions/core/moves.hpp"
#include "interpreter/lowering/optimizer/optimizer.hpp"

namespace warpstep {
namespace {

/// Each takes a register in every warp, and time at every launch.
constexpr std::size_t kMostHoisted = 192;
/// These take time in every block, whether it needs them or not.
constexpr std::size_t kMostForBlock = 32;

void become_copy(Operation& operation, VectorIsa isa, Value from) {
  const Origin origin = operation.origin;
  operation = copy_operation(isa, operation.results.front(), from);
  operation.origin = origin;
}

}  // namespace

void Simplifier::simplify(FunctionDraft& function, const Usage& usage) {
  usage_ = &usage;
  definitions_.resize(draft_.values.size());
  function_start_ = last_label_ = ++now_;
  computed_.clear();
  for (Operation& operation : function.code) {
    ++now_;
    if (is_label(operation)) {
      last_label_ = now_;
      computed_.clear();
    }
    for (Value& source : operation.sources) source = original_of(source);
    if (operation.guard) operation.guard = original_of(*operation.guard);
    if (operation.idiom == Idiom::branch) fold_condition(operation);
    if (operation.idiom == Idiom::f32_multiply_add) fold_negation(operation);
    if (operation.idiom == Idiom::multiply_add32) hoist_product(operation);
    if (operation.idiom == Idiom::add64) fold_scaling(operation);
    if (operation.idiom == Idiom::add32 || operation.idiom == Idiom::add64) fold_shift(operation);
    if (operation.idiom == Idiom::load_or_store) fold_address(operation);
    const bool is_plain =
        operation.effects.is_pure() && !operation.guard && operation.results.size() == 1;
    if (is_plain && !operation.effects.is_copy()) reuse_or_hoist(operation);
    for (const Value result : operation.results)
      definitions_[result.id] = {is_plain ? &operation : nullptr, now_};
  }
}

/// A value that is written once is written before every read, so whatever was computed from it is
/// still in step with it wherever that can be read.
bool Simplifier::is_fixed(Value value) const {
  const Storage storage = draft_[value].storage;
  return storage == Storage::variable ? usage_->writes(value) == 1 : storage != Storage::global;
}

bool Simplifier::is_unchanged_since(Value value, std::uint64_t time) const {
  return is_fixed(value) || (time > last_label_ && draft_[value].storage == Storage::variable &&
                             definitions_[value.id].time < time);
}

const Operation* Simplifier::definition_of(Value value) const {
  if (draft_[value].storage != Storage::variable) return nullptr;
  const auto [operation, time] = definitions_[value.id];
  if (operation == nullptr || time < (is_fixed(value) ? function_start_ : last_label_))
    return nullptr;
  for (const Value source : operation->sources) {
    if (!is_unchanged_since(source, time)) return nullptr;
  }
  return operation;
}

Value Simplifier::original_of(Value value) const {
  const Operation* definition = definition_of(value);
  return definition != nullptr && definition->effects.is_copy() ? definition->sources.front()
                                                                : value;
}

std::optional<Value> Simplifier::hoist(const Operation& operation, const ValueKey& key) {
  ValueInfo info{operation.results.front().width, Storage::launch, true};
  for (const Value source : operation.sources) {
    const Storage storage = draft_[source].storage;
    if (storage == Storage::variable || storage == Storage::global) return std::nullopt;
    if (storage == Storage::block) info.storage = storage;
    info.uniform &= draft_[source].uniform;
  }
  if (const auto found = hoisted_.find(key); found != hoisted_.end()) return found->second;
  const bool by_block = info.storage == Storage::block;
  std::vector<Operation>& prologue = by_block ? draft_.block_prologue : draft_.launch_prologue;
  if (by_block ? !info.uniform || prologue.size() >= kMostForBlock
               : hoisted_.size() >= kMostHoisted) {
    return std::nullopt;
  }
  const Value value = hoisted_[key] = draft_.add_value(info);
  prologue.emplace_back(operation).results = {value};
  return value;
}

void Simplifier::reuse_or_hoist(Operation& operation) {
  const Values& sources = operation.sources;
  ValueKey key{operation.run, operation.immediate, operation.detail.get(), {}};
  for (const Value source : sources) std::get<3>(key).push_back(source.id);
  if (const std::optional<Value> hoisted = hoist(operation, key)) {
    return become_copy(operation, draft_.isa, *hoisted);
  }
  const Value result = operation.results.front();
  auto& [earlier, time] = computed_[key];
  const auto is_unchanged = [this, since = time](Value source) {
    return is_unchanged_since(source, since);
  };
  if (time != 0 && definitions_[earlier.id].time == time &&
      draft_[earlier].storage == Storage::variable &&
      std::all_of(sources.begin(), sources.end(), is_unchanged)) {
    return become_copy(operation, draft_.isa, earlier);
  }
  earlier = result;
  time = now_;
}

void Simplifier::fold_condition(Operation& branch) const {
  const Operation* negation = definition_of(branch.sources.front());
  if (negation == nullptr || negation->idiom != Idiom::negate) return;
  branch.sources = negation->sources;
  auto mode = mode_of<BranchMode>(branch);
  mode.inversion = ~mode.inversion;
  branch.with_mode(mode);
}

std::optional<std::uint64_t> Simplifier::constant_of(Value value) const {
  return draft_[value].storage == Storage::constant ? std::optional(draft_[value].bits)
                                                    : std::nullopt;
}

std::optional<std::pair<Value, Scaling>> Simplifier::index_of(Value scaled) const {
  const Operation* step = definition_of(scaled);
  std::uint64_t shift = 0;
  if (step != nullptr && step->idiom == Idiom::shift_left64) {
    shift = constant_of(step->sources[1]).value_or(64);
    step = definition_of(step->sources[0]);
  }
  if (step == nullptr) return std::nullopt;
  const Idiom idiom = step->idiom;
  if (idiom == Idiom::multiply_wide_signed || idiom == Idiom::multiply_wide_unsigned) {
    const std::uint64_t factor = constant_of(step->sources[1]).value_or(0);
    shift += std::has_single_bit(factor) ? std::countr_zero(factor) : 64;
  } else if (idiom != Idiom::widen_signed && idiom != Idiom::widen_unsigned) {
    return std::nullopt;
  }
  if (shift > 30) return std::nullopt;
  const bool is_signed = idiom == Idiom::multiply_wide_signed || idiom == Idiom::widen_signed;
  return std::pair(step->sources[0], Scaling{static_cast<std::uint8_t>(shift), is_signed});
}

void Simplifier::fold_scaling(Operation& sum) const {
  for (const unsigned scaled : {1, 0}) {
    const auto index = index_of(sum.sources[scaled]);
    if (!index) continue;
    sum.run = element_address_handler(draft_.isa, index->second.is_signed);
    sum.sources = {sum.sources[1 - scaled], index->first};
    sum.with_mode(index->second).idiom = Idiom::element_address;
    return;
  }
}

void Simplifier::hoist_product(Operation& sum) {
  const Value a = sum.sources[0];
  const Value b = sum.sources[1];
  if (!draft_[a].uniform || !draft_[b].uniform) return;
  const Operation product{.run = arithmetic::product32_handler(draft_.isa),
                          .effects = sum.effects,
                          .results = {{.width = Width::word}},
                          .sources = {a, b}};
  if (const std::optional<Value> result = hoist(product, {product.run, 0, nullptr, {a.id, b.id}})) {
    sum.run = arithmetic::sum32_handler(draft_.isa);
    sum.sources = {*result, sum.sources[2]};
    sum.idiom = Idiom::add32;
  }
}

void Simplifier::fold_negation(Operation& sum) const {
  for (unsigned factor = 0; factor < 2; ++factor) {
    const Operation* step = definition_of(sum.sources[factor]);
    if (step == nullptr || step->idiom != Idiom::f32_negate) continue;
    sum.run = arithmetic::negated_multiply_add_handler(draft_.isa);
    sum.idiom = Idiom::f32_negated_multiply_add;
    sum.sources[factor] = step->sources[0];
    return;
  }
}

void Simplifier::fold_shift(Operation& sum) const {
  const Width width = sum.results.front().width;
  const Idiom shifting = width == Width::wide ? Idiom::shift_left64 : Idiom::shift_left32;
  for (const unsigned shifted : {1, 0}) {
    const Operation* step = definition_of(sum.sources[shifted]);
    if (step == nullptr || step->idiom != shifting) continue;
    const std::uint64_t shift = constant_of(step->sources[1]).value_or(32);
    if (shift >= 32) continue;
    sum.run = shifted_sum_handler(draft_.isa, width);
    sum.sources = {sum.sources[1 - shifted], step->sources[0]};
    sum.with_mode(Scaling{static_cast<std::uint8_t>(shift)}).idiom = Idiom::shifted_sum;
    return;
  }
}

void Simplifier::study_address(Operation& access) {
  Value& keys = access.sources.front();
  const Storage storage = draft_[keys].storage;
  auto addressing = mode_of<Addressing>(access);
  if (!can_be_studied(draft_.isa, access.detail_as<AccessDetail>(), addressing) ||
      (storage != Storage::launch && storage != Storage::constant)) {
    return;
  }
  const Operation study{.run = study_handler(),
                        .effects = Effects::pure(UndefinedBits::spread),
                        .results = {{.width = Width::wide}},
                        .sources = {keys}};
  if (const std::optional<Value> result = hoist(study, {study.run, 0, nullptr, {keys.id}})) {
    keys = *result;
    addressing.is_studied = true;
    access.with_mode(addressing);
  }
}

void Simplifier::fold_address(Operation& access) {
  auto addressing = mode_of<Addressing>(access);
  if (addressing.form == AddressForm::word) return study_address(access);
  if (addressing.form != AddressForm::wide) return;
  const Operation* sum = definition_of(access.sources.front());
  for (; sum != nullptr && sum->idiom == Idiom::add64;
       sum = definition_of(access.sources.front())) {
    const std::uint64_t offset =
        addressing.offset + constant_of(sum->sources[1]).value_or(std::uint64_t{1} << 32);
    if (static_cast<std::int64_t>(offset) != static_cast<std::int32_t>(offset)) return;
    addressing.offset = static_cast<std::int32_t>(offset);
    access.with_mode(addressing).sources.front() = sum->sources[0];
  }
  if (sum == nullptr || sum->idiom != Idiom::element_address || !draft_[sum->sources[0]].uniform)
    return;
  const auto scaling = mode_of<Scaling>(*sum);
  addressing.form = scaling.is_signed ? AddressForm::signed_index : AddressForm::unsigned_index;
  if (scaling.shift != addressing.size_shift) return;
  access.with_mode(addressing).effects.address_count = 2;
  access.sources.front() = sum->sources[1];
  access.sources.insert(access.sources.begin(), sum->sources[0]);
}

}  // namespace warpstep
