// A product into tensor memory, and where its matrices lie.
//
// Each quarter of each block works alone. It has 16 or 32 rows of D, one to a lane, and all of D's
// columns or a part of them. Whatever it needs from tensor memory, it reads in its own lanes: that
// is why scales, and A in some shapes, must be there several times.
#pragma once

#include <variant>

#include "interpreter/instructions/tensor_memory/memory.hpp"
#include "interpreter/instructions/tensor_memory/shared_rows.hpp"

namespace warpstep::tmem {

/// One block's share of what a task works on.
struct Member {
  Cells* cells = nullptr;
  /// What lies at the task's addresses in shared memory.
  std::vector<Line> lines;
};

/// What the statement's modifiers and constants say.
struct ProductForm {
  ProductKind kind = ProductKind::f16;
  std::uint8_t members = 1;
  bool is_sparse = false;
  bool is_weight_stationary = false;
  bool shifts_a = false;
  /// How many scales a row has for each 32 bytes; 0 without block scaling.
  std::uint8_t scales = 0;
  /// D is first divided by this power of two.
  std::uint8_t d_shift = 0;
  VectorIsa isa = VectorIsa::portable;
};

struct Product {
  ProductForm form;
  InstructionDescriptor shape;
  Place d;
  std::variant<SharedRows, Place> a;
  /// In a pair, each block has half of the columns.
  SharedRows b;
  Place metadata;
  Place a_scales;
  Place b_scales;
  bool accumulates = false;
  /// By block, the lanes of D that stay as they are.
  std::array<LaneSet, 2> disabled{};
  std::bitset<kMaxN> zero_columns;

  /// Into how many parts D's columns are cut, for different quarters.
  [[nodiscard]] unsigned parts() const;
  /// The rows in each quarter. With 16, they start at D's lane, which may be 16.
  [[nodiscard]] unsigned quarter_rows() const;

  /// For one of its blocks.
  void add_areas(std::uint32_t rank, unsigned member, std::vector<Area>& areas) const;
  void multiply(std::span<const Member> blocks) const;
  /// One undefined bit spoils its whole row or column of D.
  void spread_undefined(std::span<const Member> blocks) const;
};

}  // namespace warpstep::tmem
