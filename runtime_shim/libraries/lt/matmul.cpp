// cuBLASLt's product, its heuristics, and its transform.
#include "runtime_shim/libraries/families.hpp"
#include "runtime_shim/libraries/lt/epilogue.hpp"

namespace warpstep::libraries {
namespace {

constexpr Index kScaleBlock = 128;

Index blocks_in(Index size) { return (size + kScaleBlock - 1) / kScaleBlock; }

/// The rows of `values` are those of A, or the columns of B.
void apply_scales(const Run& run, const char* name, Address address, ScaleMode mode,
                  Matrix& values) {
  if (address == 0) return;
  const Index lines = values.rows();
  const Index depth = blocks_in(values.columns());
  const bool by_line = mode == ScaleMode::lines || mode == ScaleMode::pieces_of_lines;
  Operand where{name, address, Type::f32, by_line ? lines : 1, 1, 1, lines};
  if (mode == ScaleMode::pieces_of_lines) where.columns = depth;
  if (mode == ScaleMode::blocks)
    where = {name, address, Type::f32, blocks_in(lines), depth, (depth + 3) / 4 * 4, 1};
  const Matrix scales = run.fetch(where, Type::f32);
  for (Index i = 0; i < lines; ++i) {
    const Index row = by_line ? i : where.rows == 1 ? 0 : i / kScaleBlock;
    for (Index k = 0; k < values.columns(); ++k) {
      values.set(i, k, values.at(i, k) * scales.at(row, where.columns == 1 ? 0 : k / kScaleBlock));
    }
  }
}

void check_same_batch(const Layout& layout, const Layout& output) {
  if (layout.batch == output.batch && output.batch >= 0) return;
  mistake("Give every layout the same batch count; a stride of 0 repeats one matrix.",
          "is given batch counts of %d and %d", layout.batch, output.batch);
}

bool can_multiply_fp8(Type a, Type b, Type c, Type d) {
  const bool has_e5m2 = a == Type::e5m2 || b == Type::e5m2;
  if (!is_fp8(b) || (a == Type::e5m2 && b == a)) return false;
  if (c == Type::f32) return d == c;
  return is_among(c, {Type::f16, Type::bf16}) &&
         (d == c || d == Type::e4m3 || (d == Type::e5m2 && has_e5m2));
}

/// D = epilogue(alpha A B + beta C), checked as far as the descriptors tell.
struct Problem {
  Matmul matmul;
  Batched a, b, c, d;
  Index count;

  void check_types() const {
    const Type inputs = a.first.type;
    const Type output = d.first.type;
    const Type accumulator = accumulator_of(matmul.compute, is_complex(output));
    if (is_fp8(inputs)) {
      require(
          accumulator == Type::f32 && can_multiply_fp8(inputs, b.first.type, c.first.type, output),
          statuses().not_supported);
    } else {
      const bool is_quantized = accumulator == Type::i32 && output == Type::i8;
      require(inputs == b.first.type);
      require(can_multiply(inputs, is_quantized ? Type::i32 : output, accumulator),
              statuses().not_supported);
      require(c.first.type == output && (matmul.a_scale | matmul.b_scale | matmul.c_scale) == 0);
      if (is_quantized) return require(matmul.scale_type == Type::f32);
    }
    require(matmul.scale_type == accumulator);
  }

  void check_inputs() const {
    if (accumulator_of(matmul.compute, false) == Type::i32)
      check_alignment(a.first), check_alignment(b.first);
    if (!is_fp8(a.first.type)) return;
    // The tensor cores before Blackwell take 8-bit floats only along k.
    constexpr Index kAlignedBytes = 16;
    const bool is_along_k = a.first.column_stride == 1 && b.first.row_stride == 1;
    require(is_along_k || major_capability() >= 10, statuses().not_supported);
    for (const Operand& each : {a.first, b.first, d.first}) {
      require(each.row_stride * each.column_stride * size_of(each.type) % kAlignedBytes == 0,
              statuses().not_supported);
    }
  }

  void check_modes() const {
    check_enumerator("the pointer mode", static_cast<int>(matmul.pointer_mode), 0, 4);
    // Of the modes with vectors, GPUs have kernels for one, and for one type.
    require(matmul.pointer_mode <= PointerMode::device ||
                (matmul.pointer_mode == PointerMode::alpha_vector && d.first.type == Type::i8),
            statuses().not_supported);
    check_enumerator("the fill mode", matmul.fill, 2, 2);
    require(matmul.on_c == Operation::none, statuses().not_supported);
    require(is_fp8(d.first.type) || (matmul.d_scale | matmul.d_largest) == 0);
    const auto is_known = [](ScaleMode mode) {
      return mode == ScaleMode::scalar || (mode >= ScaleMode::lines && mode <= ScaleMode::blocks);
    };
    const ScaleMode plain = ScaleMode::scalar;
    if (!is_known(matmul.a_mode) || !is_known(matmul.b_mode) || matmul.c_mode != plain ||
        matmul.d_mode != plain || matmul.aux_mode != plain || matmul.d_out_scale != 0) {
      unsupported("this scaling mode");
    }
    if (matmul.alpha_stride != 0 || matmul.beta_stride != 0)
      unsupported("a batch of alphas or betas");
    if (count > 1 && (matmul.a_mode != plain || matmul.b_mode != plain || matmul.d_largest != 0)) {
      unsupported("a batch with block scales or amax");
    }
  }

  [[nodiscard]] Epilogue checked_epilogue() const {
    check_shape(a.first, d.first.rows, a.first.columns);
    check_shape(b.first, a.first.columns, d.first.columns);
    check_shape(c.first, d.first.rows, d.first.columns);
    check_modes(), check_types(), check_inputs();
    return {matmul, a.first.type, c.first.type, d.first};
  }
};

struct Given {
  Address address;
  const Layout* layout;
};

Problem problem_of(const Matmul* given, Given a, Given b, Given c, Given d) {
  const Matmul& matmul = described(given);
  for (const Given& each : {a, b, c}) check_same_batch(described(each.layout), described(d.layout));
  if (c.layout->order != d.layout->order)
    mistake("Give them the same one.", "is given C and D in different orders");
  return {matmul,
          a.layout->at("A", a.address, matmul.on_a),
          b.layout->at("B", b.address, matmul.on_b),
          c.layout->at("C", c.address),
          d.layout->at("D", d.address),
          d.layout->batch};
}

void scale_rows(Matrix& values, const Matrix& weights) {
  for (Index j = 0; j < values.columns(); ++j) {
    for (Index i = 0; i < values.rows(); ++i) values.set(i, j, values.at(i, j) * weights.at(i));
  }
}

struct Product {
  Problem problem;
  Epilogue epilogue;
  /// One value, or one for each row of D.
  Factor alpha;
  Factor beta;

  void compute(const Run& run, Index item) const {
    const Matmul& matmul = problem.matmul;
    const Type type = host_type(accumulator_of(matmul.compute, is_complex(problem.d.first.type)));
    Matrix a = run.fetch(run.item(problem.a, item), type);
    Matrix b = run.fetch(run.item(problem.b, item), type);
    apply_scales(run, "A's scale", matmul.a_scale, matmul.a_mode, a);
    b.transpose();
    apply_scales(run, "B's scale", matmul.b_scale, matmul.b_mode, b);
    b.transpose();
    epilogue.sum_inputs(run, item, a, b);

    Number by = 1;
    if (matmul.pointer_mode == PointerMode::alpha_vector) {
      scale_rows(a, run.fetch(alpha.operand.moved(item * matmul.alpha_vector_stride), type));
    } else {
      by = run.value(alpha);
    }
    Number keep = run.value(beta);
    const Operand out = run.item(problem.d, item);
    Matrix values =
        keep == 0 ? run.room_for(out, type) : run.fetch(run.item(problem.c, item), type);
    if (keep != 0) keep = keep * scale_at(run, "C's scale", matmul.c_scale);
    multiply(by, a, b, keep, values);
    epilogue.apply(run, item, values);
    run.store(out, values);
  }

  void operator()(const Run& run) const {
    for (Index item = 0; item < problem.count; ++item) compute(run, item);
  }
};

/// A handle of cuBLAS is one of cuBLASLt too.
void check_handle(const void* handle) {
  if (!is_alive(handle, BlasHandle::kKind)) check_object(handle, LtHandle::kKind);
}

void matmul(const void* handle, const Matmul* description, Address alpha, Address a,
            const Layout* a_layout, Address b, const Layout* b_layout, Address beta, Address c,
            const Layout* c_layout, Address d, const Layout* d_layout, const void* /*algorithm*/,
            Address workspace, std::size_t workspace_size, Stream stream) {
  check_handle(handle);
  const Problem problem = problem_of(description, {a, a_layout}, {b, b_layout},
                                     {c, c_layout != nullptr ? c_layout : d_layout}, {d, d_layout});
  const Epilogue epilogue = problem.checked_epilogue();
  epilogue.check_pointers();
  if (c == d && c_layout != nullptr && c_layout->leading != d_layout->leading) {
    mistake("Give them the same layout.",
            "is given one matrix as C and D, with two leading dimensions");
  }
  if (problem.d.first.is_empty()) return;

  using enum PointerMode;
  const PointerMode mode = description->pointer_mode;
  const Type type = description->scale_type;
  const Index count = mode == alpha_vector ? problem.d.first.rows : 1;
  const Factor by = scalar("alpha", alpha, type, mode != host, count);
  const Factor keep = scalar("beta", beta, type, mode == device);
  if (mode != device && Run().value(keep) != 0) check_given("C", reinterpret_cast<void*>(c));
  use_workspace(workspace, workspace_size);
  enqueue(stream, Product{problem, epilogue, by, keep});
}

struct Choice {
  alignas(8) Algorithm algorithm;
  std::array<std::byte, 64 - sizeof(Algorithm)> rest{};
  std::size_t workspace_bytes = 0;
  int status = 0;
  float waves = 1;
  std::array<int, 4> reserved{};
};

void check_algorithm(const void* handle, const Matmul* description, const Layout* a,
                     const Layout* b, const Layout* c, const Layout* d, const Algorithm& algorithm,
                     Choice& choice) {
  check_handle(handle);
  (void)problem_of(description, {0, a}, {0, b}, {0, c}, {0, d}).checked_epilogue();
  choice = {algorithm};
}

void choose(const void* handle, const Matmul* description, const Layout* a, const Layout* b,
            const Layout* c, const Layout* d, const Preference* preference, int wanted,
            Choice& first, int& found) {
  found = 0;
  described(preference);
  require(wanted > 0);
  check_algorithm(handle, description, a, b, c, d, {}, first);
  found = 1;
}

void list_algorithms(const void* handle, Compute, Type, Type, Type, Type, Type, int wanted,
                     int& first, int& found) {
  check_handle(handle);
  require(wanted > 0);
  first = 0;
  found = 1;
}

void init_algorithm(const void* handle, Compute, Type, Type, Type, Type, Type, int id,
                    Algorithm& algorithm) {
  check_handle(handle);
  algorithm = {.id = id};
}

void transform(const void* handle, const Transform* description, Address alpha, Address a,
               const Layout* a_layout, Address beta, Address b, const Layout* b_layout, Address c,
               const Layout* c_layout, Stream stream) {
  check_handle(handle);
  const Transform& how = described(description);
  const Batched out = described(c_layout).at("C", c);
  // A term that has no layout or no factor is left out.
  const auto factor = [&](const char* name, Address address, const Layout* layout) -> Factor {
    if (address == 0 || layout == nullptr) return Number(0);
    return scalar(name, address, how.scale_type, how.pointer_mode == PointerMode::device);
  };
  const auto term = [&](const char* name, Address address, const Layout* layout,
                        Operation operation) {
    if (layout == nullptr) return out;
    const Batched operands = described(layout).at(name, address, operation);
    check_same_batch(*layout, *c_layout);
    check_shape(operands.first, out.first.rows, out.first.columns);
    return operands;
  };
  add_matrices(stream, factor("alpha", alpha, a_layout), term("A", a, a_layout, how.on_a),
               factor("beta", beta, b_layout), term("B", b, b_layout, how.on_b), out,
               c_layout->batch);
}

}  // namespace

Calls lt_product_calls() {
  return {
      call<matmul>("Matmul"),
      call<choose>("MatmulAlgoGetHeuristic"),
      call<check_algorithm>("MatmulAlgoCheck"),
      call<list_algorithms>("MatmulAlgoGetIds"),
      call<init_algorithm>("MatmulAlgoInit"),
      call<transform>("MatrixTransform"),
  };
}

}  // namespace warpstep::libraries
