#include "interpreter/checks/uninitialized/tensor_values.hpp"

#include "interpreter/instructions/tensor_memory/event.hpp"

namespace warpstep::checks {

using tmem::Area;
using tmem::Place;

struct TensorValues::Memory {
  tmem::Cells undefined{~0U};
  /// For an undefined word: 0 if nothing has written it, and else 1 + an index in `blames`.
  tmem::CellsOf<std::uint32_t> causes;
  /// The first for each site that read something undefined.
  std::vector<Blame> blames;

  std::uint32_t cause_for(const Blame& blame) {
    auto found = std::ranges::find_if(blames, [&](const Blame& each) {
      return each.site == blame.site && each.computed == blame.computed;
    });
    if (found == blames.end()) found = blames.insert(found, blame);
    return static_cast<std::uint32_t>(found - blames.begin()) + 1;
  }

  /// No struct has padding there, so even a mere copy of an unwritten word is a mistake.
  [[nodiscard]] Blame blame_at(Place place, const Blame& reader) const {
    if (const std::uint32_t cause = causes.at(place.lane, place.column)) return blames[cause - 1];
    Blame own = reader;
    own.address = place.address();
    own.computed = own.is_in_tensor_memory = true;
    return own;
  }

  [[nodiscard]] std::optional<Place> first_undefined(const Area& area) const {
    std::optional<Place> first;
    area.for_each_lane([&](unsigned lane) {
      const std::span words(&undefined.at(lane, area.column), area.columns);
      std::uint32_t any = 0;
      for (const std::uint32_t word : words) any |= word;
      if (any == 0 || first) return;
      const auto found = std::ranges::find_if(words, [](std::uint32_t word) { return word != 0; });
      first = {lane, area.column + static_cast<std::uint32_t>(found - words.begin())};
    });
    return first;
  }

  void fill(const Area& area, std::uint32_t bits) {
    area.for_each_lane(
        [&](unsigned lane) { std::fill_n(&undefined.at(lane, area.column), area.columns, bits); });
  }
  void set_cause(const Area& area, std::uint32_t cause) {
    area.for_each_lane(
        [&](unsigned lane) { std::fill_n(&causes.at(lane, area.column), area.columns, cause); });
  }
};

namespace {

Blame reader_at(CodeSites& sites, const WarpContext& warp, unsigned lane) {
  return {.site = sites.id_at(warp),
          .thread = thread_of(warp.warp->index, lane),
          .space = ptx::Space::shared};
}

}  // namespace

TensorValues::TensorValues(SharedRegions& shared, CodeSites& sites, ValueShadow& shadow)
    : shared_(shared), sites_(sites), shadow_(shadow) {}

TensorValues::~TensorValues() = default;

void TensorValues::begin_block(const Block& block) {
  if (block.slot < memories_.size()) memories_[block.slot].reset();
}

TensorValues::Memory& TensorValues::memory_of(const Block& block) {
  if (block.slot >= memories_.size()) memories_.resize(block.slot + 1);
  std::unique_ptr<Memory>& memory = memories_[block.slot];
  if (!memory) memory = std::make_unique<Memory>();
  return *memory;
}

bool TensorValues::load(const WarpContext& warp, const TensorEvent& event) {
  const Memory& memory = memory_of(*warp.block);
  if (std::ranges::none_of(event.areas, [&](const Area& area) {
        return memory.first_undefined(area).has_value();
      })) {
    return false;
  }
  const tmem::Transfer& transfer = *event.transfer;
  const std::span<const Register> results = warp.current->info->results();
  RegisterTaints& taints = shadow_[warp.block->slot].warps[warp.warp->index].registers;
  for (const unsigned thread : EachLane{warp.active}) {
    const Blame reader = reader_at(sites_, warp, thread);
    for (unsigned reg = 0; reg < transfer.registers; ++reg) {
      const std::uint32_t bits = transfer.read(memory.undefined, thread, reg);
      if (bits == 0) continue;
      Place place = transfer.place_of(thread, reg);
      if (transfer.is_packed && (bits & 0xffff) == 0) ++place.column;
      Blame blame = memory.blame_at(place, reader);
      taints.set(results[reg], thread, bits, blame);
      blame.computed = true;
      if (results.size() > transfer.registers) taints.set(results.back(), thread, ~0U, blame);
    }
  }
  return !taints.empty();
}

void TensorValues::store(const WarpContext& warp, const TensorEvent& event) {
  Memory& memory = memory_of(*warp.block);
  const tmem::Transfer& transfer = *event.transfer;
  const std::span<const Register> data = warp.current->info->sources(Role::data);
  const RegisterTaints& taints = shadow_[warp.block->slot].warps[warp.warp->index].registers;
  for (unsigned reg = 0; reg < transfer.registers; ++reg) {
    const Taint* taint = taints.find(data[reg], warp.active);
    for (const unsigned thread : EachLane{warp.active}) {
      const bool is_tainted = taint != nullptr && has_lane(taint->lanes, thread);
      transfer.write(memory.undefined, thread, reg,
                     is_tainted ? static_cast<std::uint32_t>(taint->bits[thread]) : 0);
      if (!is_tainted) continue;
      const Place place = transfer.place_of(thread, reg);
      std::fill_n(&memory.causes.at(place.lane, place.column), transfer.is_packed ? 2 : 1,
                  memory.cause_for(taint->blames[thread]));
    }
  }
}

tmem::Line TensorValues::line_at(const Block& owner, Address address, const Blame& own,
                                 std::optional<Blame>& cause) {
  tmem::Line line{};
  const Region* region = shared_.region_at(owner.slot, address);
  if (region == nullptr || !region->object->holds(address, line.size())) return line;
  const std::uint64_t bytes =
      region->defined.undefined(address - region->object->address, tmem::kLineBytes);
  if (bytes == 0) return line;
  for (unsigned byte = 0; byte < line.size(); ++byte) line[byte] = (bytes >> byte & 1) * 0xff;
  if (cause) return line;
  const Address first = address + std::countr_zero(bytes);
  const Blame* earlier = shadow_[owner.slot].shared_blames.find(first, 0);
  cause = earlier != nullptr ? *earlier : Blame{own.site, own.thread, 1, first, own.space};
  return line;
}

void TensorValues::follow_task(const WarpContext& warp, const TensorEvent& event) {
  const tmem::Task& task = *event.task;
  const Blame reader = reader_at(sites_, warp, event.lane);
  std::optional<Blame> cause;
  for (const Area& area : event.areas) {
    if (area.writes || cause) continue;
    const Memory& memory = memory_of(warp.cluster_block(area.rank));
    if (const auto place = memory.first_undefined(area)) cause = memory.blame_at(*place, reader);
  }
  std::vector<tmem::Member> blocks;
  for (std::uint32_t rank = task.first_rank; blocks.size() < task.members; ++rank) {
    const Block& owner = warp.cluster_block(rank);
    tmem::Member& block = blocks.emplace_back(tmem::Member{&memory_of(owner).undefined});
    block.lines.reserve(task.lines.size());
    for (const Address address : task.lines)
      block.lines.push_back(line_at(owner, address, reader, cause));
  }
  if (cause) {
    task.spread_undefined(blocks);
    cause->computed |= std::holds_alternative<tmem::Product>(task.action);
  }
  for (const Area& area : event.areas) {
    if (!area.writes) continue;
    Memory& memory = memory_of(warp.cluster_block(area.rank));
    if (cause) {
      memory.set_cause(area, memory.cause_for(*cause));
    } else {
      memory.fill(area, 0);
    }
  }
}

bool TensorValues::on_tensor(const WarpContext& warp, const TensorEvent& event) {
  using Event = TensorEvent::Kind;
  if (event.kind == Event::store) store(warp, event);
  if (event.kind == Event::issue) follow_task(warp, event);
  if (event.kind == Event::free) {
    memory_of(*warp.block).fill(event.areas.front(), ~0U);
    memory_of(*warp.block).set_cause(event.areas.front(), 0);
  }
  return event.kind == Event::load && load(warp, event);
}

}  // namespace warpstep::checks
