// Turns declarations into variables: their types, sizes and initial values.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ptx/module.hpp"
#include "ptx/resolve/deferred.hpp"
#include "ptx/resolve/expression.hpp"

namespace warpstep::ptx {

/// What the words before a name say.
struct Attributes {
  Linkage linkage = Linkage::internal;
  std::optional<Space> space;
  bool is_register = false;
  std::optional<Type> type;
  std::uint32_t vector_length = 1;
  std::uint32_t alignment = 0;
  bool managed = false;
  bool is_kernel = false;
};

/// One name of a declaration.
struct Declarator {
  /// Complete but for its initial value.
  Variable variable;
  /// `%r<5>` stands for five names.
  std::optional<std::uint32_t> count;
  /// Outermost first; a vector is the last. 0 where the text gives none.
  std::vector<std::uint64_t> dimensions;
  const Node* initializer = nullptr;

  /// The variable's name, or one of those that its count stands for.
  [[nodiscard]] std::string_view name(std::uint32_t number, NameStore& names) const;
};

class DeclarationReader {
 public:
  DeclarationReader(Source& source, Names& names) : source_(source), evaluator_(source, names) {}

  /// Takes the leading attribute nodes.
  [[nodiscard]] Attributes attributes(Children& nodes) const;
  [[nodiscard]] Declarator declarator(const Attributes& attributes, const Node& node);
  /// Separate from `declarator`, since an initial value may hold the variable's own address.
  void initialize(Variable& variable, const Declarator& declarator);

 private:
  void apply(const Node& attribute, Attributes& attributes) const;
  std::uint64_t fill(Variable& variable, const Node& initializer, std::uint64_t offset,
                     std::span<const std::uint64_t> dimensions);
  std::uint64_t fill_from_table(Variable& variable, const Node& table,
                                std::span<const std::uint64_t> dimensions);
  void grow(Variable& variable, std::uint64_t size, const Node& cause);
  void store(Variable& variable, const Node& expression, std::uint64_t offset);

  Source& source_;
  Evaluator evaluator_;
  std::uint64_t initialized_bytes_ = 0;
};

}  // namespace warpstep::ptx
