#include "runtime_shim/libraries/base/run.hpp"

#include <algorithm>
#include <cstring>

namespace warpstep::libraries {
namespace {

Grid grid_of(const Operand& of) {
  if (of.is_row_major()) {
    return {of.name, of.address, of.type, {of.rows, of.columns}, {of.row_stride, of.column_stride}};
  }
  return {of.name, of.address, of.type, {of.columns, of.rows}, {of.column_stride, of.row_stride}};
}

bool compute(StandInRun* run, void* closure, bool is_repetition) {
  const Work& work = *static_cast<const Work*>(closure);
  this_call() = work.call;
  try {
    work.compute(Run(run, is_repetition));
    if (work.call.workspace_bytes != 0)
      warpstep_use_workspace(run, work.call.workspace, work.call.workspace_bytes);
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

void use_workspace(Address address, std::size_t size) {
  this_call().workspace = address;
  this_call().workspace_bytes =
      address != 0 ? static_cast<Index>(std::min<std::size_t>(size, INT64_MAX)) : 0;
}

void submit(Stream stream, Work* work) {
  const StandIn stand_in{this_call().name, compute,
                         [](void* closure) { delete static_cast<Work*>(closure); }, work};
  require(warpstep_stand_in(stream, &stand_in) == 0, statuses().failed);
}

void Run::expect(bool condition, const char* name, const char* problem) const {
  if (condition) return;
  if (is_repetition_) refuse();
  mistake("Check how it is made.", "is given %s, which %s", name, problem);
}

StandInView Run::view_of(const Grid& grid) const {
  expect(grid.address % size_of(real_type(grid.type)) == 0, grid.name,
         "is not aligned for its type");
  return {grid.address,
          static_cast<std::uint64_t>(size_of(grid.type)),
          grid.sizes.size(),
          grid.sizes.data(),
          grid.strides.data(),
          grid.name,
          grid.offsets.empty() ? nullptr : grid.offsets.data()};
}

/// A wild size must be a finding, and not take all of the host's memory first.
void Run::check_before_allocating(const Grid& grid) const {
  constexpr double kHarmlessCount = 1 << 26;
  double count = 1;
  Address last = grid.address;
  for (std::size_t axis = 0; axis < grid.sizes.size(); ++axis) {
    count *= static_cast<double>(grid.sizes[axis]);
    last += static_cast<Address>(grid.sizes[axis] - 1) * grid.strides[axis] * size_of(grid.type);
  }
  if (count > kHarmlessCount && grid.offsets.empty()) {
    expect(reach_of(last) != Reach::host_only, grid.name,
           "has sizes that end outside any allocation");
  }
}

void Run::read(const Operand& operand, std::byte* packed) const {
  if (operand.is_empty()) return;
  if (operand.is_on_host) {
    std::memcpy(packed, reinterpret_cast<void*>(operand.address),
                operand.rows * size_of(operand.type));
    return;
  }
  const Grid grid = grid_of(operand);
  const StandInView view = view_of(grid);
  require(warpstep_fetch(run_, &view, packed));
}

void Run::write(const Operand& operand, const std::byte* packed) const {
  if (operand.is_empty()) return;
  if (operand.is_on_host) {
    const std::size_t size = operand.rows * size_of(operand.type);
    if (run_ != nullptr) warpstep_give(run_, packed, size);
    if (!is_repetition_) std::memcpy(reinterpret_cast<void*>(operand.address), packed, size);
    return;
  }
  const Grid grid = grid_of(operand);
  const StandInView view = view_of(grid);
  warpstep_store(run_, &view, packed);
}

Matrix Run::room_for(const Operand& operand, Type type) const {
  if (!operand.is_on_host) check_before_allocating(grid_of(operand));
  return {type, operand.rows, operand.columns, operand.is_row_major()};
}

Matrix Run::fetch(const Operand& operand, Type type) const {
  Matrix values = room_for(operand, operand.type);
  read(operand, values.data());
  if (type != operand.type) values = values.converted(type);
  if (operand.is_conjugated) values.conjugate();
  return values;
}

Matrix Run::fetch_unless_zero(Number factor, const Operand& operand, Type type) const {
  return factor == 0 ? room_for(operand, type) : fetch(operand, type);
}

Matrix Run::fetch(const Factor& factor, Type type) const {
  Operand operand = factor.operand;
  if (operand.is_on_host) operand.address = reinterpret_cast<Address>(factor.copy.data());
  return fetch(operand, type);
}

Number Run::value(const Factor& factor) const { return fetch(factor, Type::c64).at(0); }

std::vector<Index> Run::integers(const Operand& operand) const {
  const Matrix values = fetch(operand, Type::i64);
  const auto* first = reinterpret_cast<const Index*>(values.data());
  return {first, first + values.size()};
}

Operand Run::item(const Batched& batch, Index index) const {
  if (!batch.list) return batch.first.moved(batch.stride * index);
  Operand result = batch.first;
  if (result.is_empty()) return result;
  result.address += integers(Operand{result.name, *batch.list, Type::i64}.moved(index))[0];
  return result;
}

void Run::store(const Operand& operand, const Matrix& values) const {
  if (values.type() != operand.type) return store(operand, values.converted(operand.type));
  const bool is_in_order = values.is_row_major() == operand.is_row_major() || values.rows() == 1 ||
                           values.columns() == 1;
  write(operand, is_in_order ? values.data() : values.in_order(operand.is_row_major()).data());
}

void Run::store_value(const Operand& operand, Number value) const {
  Matrix one(Type::c64, 1);
  one.set(0, 0, value);
  store(operand, one);
}

void Run::store_integers(const Operand& operand, std::span<const Index> values) const {
  const Matrix packed(Type::i64, static_cast<Index>(values.size()));
  if (!values.empty()) std::memcpy(packed.data(), values.data(), values.size_bytes());
  store(operand, packed);
}

Matrix Run::fetch(const Grid& grid, Type type) const {
  check_before_allocating(grid);
  Index count = 1;
  for (const Index size : grid.sizes) require(!__builtin_mul_overflow(count, size, &count));
  Matrix values(grid.type, grid.sizes[0], count / std::max<Index>(grid.sizes[0], 1), true);
  const StandInView view = view_of(grid);
  require(warpstep_fetch(run_, &view, values.data()));
  return type == grid.type ? values : values.converted(type);
}

void Run::store(const Grid& grid, const Matrix& values) const {
  const StandInView view = view_of(grid);
  warpstep_store(run_, &view,
                 values.type() == grid.type ? values.data() : values.converted(grid.type).data());
}

void Run::spoil(const Grid& grid, const Matrix& values) const {
  const StandInView view = view_of(grid);
  warpstep_spoil(run_, &view, values.converted(grid.type).data());
}

}  // namespace warpstep::libraries
