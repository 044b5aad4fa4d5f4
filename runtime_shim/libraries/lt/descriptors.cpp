#include "runtime_shim/libraries/lt/descriptors.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runtime_shim/libraries/families.hpp"

namespace warpstep::libraries {
namespace {

struct Field {
  int attribute;
  std::size_t offset;
  std::size_t size;
};

struct Kind {
  /// Null where there is no mark.
  const char* mark;
  /// That of the header's opaque type.
  std::size_t size;
  std::span<const Field> fields;
};

#define FIELD(attribute, member) \
  Field { attribute, offsetof(Described, member), sizeof(Described::member) }

template <class Described = Layout>
constexpr std::array kLayoutFields = {
    FIELD(0, type),         FIELD(1, order),        FIELD(2, rows),
    FIELD(3, columns),      FIELD(4, leading),      FIELD(5, batch),
    FIELD(6, batch_stride), FIELD(7, plane_offset), FIELD(8, batch_mode)};

template <class Described = Matmul>
constexpr std::array kMatmulFields = {FIELD(0, compute),
                                      FIELD(1, scale_type),
                                      FIELD(2, pointer_mode),
                                      FIELD(3, on_a),
                                      FIELD(4, on_b),
                                      FIELD(5, on_c),
                                      FIELD(6, fill),
                                      FIELD(7, epilogue),
                                      FIELD(8, bias),
                                      FIELD(10, bias_stride),
                                      FIELD(11, aux),
                                      FIELD(12, aux_leading),
                                      FIELD(13, aux_stride),
                                      FIELD(14, alpha_vector_stride),
                                      FIELD(15, multiprocessors),
                                      FIELD(17, a_scale),
                                      FIELD(18, b_scale),
                                      FIELD(19, c_scale),
                                      FIELD(20, d_scale),
                                      FIELD(21, d_largest),
                                      FIELD(22, aux_type),
                                      FIELD(23, aux_scale),
                                      FIELD(24, aux_largest),
                                      FIELD(25, sums_fast),
                                      FIELD(26, bias_type),
                                      FIELD(31, a_mode),
                                      FIELD(32, b_mode),
                                      FIELD(33, c_mode),
                                      FIELD(34, d_mode),
                                      FIELD(35, aux_mode),
                                      FIELD(36, d_out_scale),
                                      FIELD(37, d_out_mode),
                                      FIELD(38, emulation),
                                      FIELD(39, alpha_stride),
                                      FIELD(40, beta_stride)};

template <class Described = Transform>
constexpr std::array kTransformFields = {FIELD(0, scale_type), FIELD(1, pointer_mode),
                                         FIELD(2, on_a), FIELD(3, on_b)};

template <class Described = Preference>
constexpr std::array kPreferenceFields = {
    FIELD(0, search_mode), FIELD(1, workspace_bytes), FIELD(3, reductions),
    FIELD(5, a_alignment), FIELD(6, b_alignment),     FIELD(7, c_alignment),
    FIELD(8, d_alignment), FIELD(9, most_waves),      FIELD(12, implementations)};

template <class Described = Algorithm>
constexpr std::array kAlgorithmFields = {
    FIELD(0, id),        FIELD(1, tile),        FIELD(2, splits),
    FIELD(3, reduction), FIELD(4, swizzling),   FIELD(5, option),
    FIELD(6, stages),    FIELD(7, inner_shape), FIELD(8, cluster_shape)};

constexpr Kind kLayout{Layout::kKind, 112, kLayoutFields<>};
constexpr Kind kMatmul{Matmul::kKind, 256, kMatmulFields<>};
constexpr Kind kTransform{Transform::kKind, 64, kTransformFields<>};
constexpr Kind kPreference{Preference::kKind, 96, kPreferenceFields<>};
constexpr Kind kAlgorithm{nullptr, 64, kAlgorithmFields<>};

const Field& field_of(const Kind* kind, const void* descriptor, int attribute) {
  require(descriptor != nullptr);
  if (kind->mark != nullptr) check_descriptor(descriptor, kind->mark);
  for (const Field& field : kind->fields) {
    if (field.attribute == attribute) return field;
  }
  refuse();
}

void check_size(int attribute, std::size_t given, std::size_t size) {
  if (given == size) return;
  mistake("Pass a variable of the type that the attribute is documented to have.",
          "is given %zu bytes for attribute %d, which has %zu", given, attribute, size);
}

void set_attribute(const Kind* kind, std::byte* descriptor, int attribute, const std::byte& value,
                   std::size_t size) {
  const Field& field = field_of(kind, descriptor, attribute);
  check_size(attribute, size, field.size);
  std::memcpy(descriptor + field.offset, &value, size);
}

/// With a size of 0, the caller only asks for the right one.
void give(int attribute, std::span<const std::byte> value, void* to, std::size_t size,
          std::size_t* needed) {
  require(size == 0 ? needed != nullptr : to != nullptr);
  if (needed != nullptr) *needed = value.size();
  if (size == 0) return;
  check_size(attribute, size, value.size());
  std::memcpy(to, value.data(), size);
}

void get_attribute(const Kind* kind, const std::byte* descriptor, int attribute, void* to,
                   std::size_t size, std::size_t* needed) {
  const Field& field = field_of(kind, descriptor, attribute);
  give(attribute, {descriptor + field.offset, field.size}, to, size, needed);
}

void get_capability(const Algorithm& /*algorithm*/, int attribute, void* to, std::size_t size,
                    std::size_t* needed) {
  constexpr int kTiles = 6, kStages = 13, kNumerics = 15;
  // By attribute. It does batches, three pointer modes, every epilogue, and any alignment.
  constexpr std::array<Index, 24> kValues = {0,    0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 19,
                                             1023, 0, 0, 1, 1, 1, 1, 1, 0, 1, 0, 0};
  require(attribute >= 0 && attribute < std::ssize(kValues));
  if (attribute == kTiles || attribute == kStages) {  // empty lists
    if (needed != nullptr) *needed = 0;
    return;
  }
  const auto value = std::as_bytes(std::span(kValues).subspan(attribute, 1));
  give(attribute, value.first(attribute == kNumerics ? 8 : 4), to, size, needed);
}

template <class T>
void place(T& descriptor, std::size_t size, const T& initial) {
  if (size < sizeof(T)) unsupported("a descriptor from headers older than CUDA 12.2");
  descriptor = initial;
}

void init_layout(Layout& layout, std::size_t size, Type type, Index rows, Index columns,
                 Index leading) {
  place(layout, size, {.rows = rows, .columns = columns, .leading = leading, .type = type});
}

void init_matmul(Matmul& matmul, std::size_t size, Compute compute, Type scale_type) {
  place(matmul, size, {.compute = compute, .scale_type = scale_type});
}

void init_transform(Transform& transform, std::size_t size, Type scale_type) {
  place(transform, size, {.scale_type = scale_type});
}

void init_preference(Preference& preference, std::size_t size) { place(preference, size, {}); }

/// The Create form of an Init call.
template <auto init>
struct Creation;

template <class T, class... Rest, void (*init)(T&, std::size_t, Rest...)>
struct Creation<init> {
  static void create(const Kind* kind, T*& made, Rest... rest) {
    made = static_cast<T*>(std::calloc(1, kind->size));
    require(made != nullptr, statuses().out_of_memory);
    init(*made, kind->size, rest...);
  }
};

void destroy_descriptor(const Kind* kind, const char** descriptor) {
  if (descriptor == nullptr) return;
  check_descriptor(descriptor, kind->mark);
  explicit_bzero(descriptor, sizeof *descriptor);
  std::free(descriptor);
}

void create_handle(LtHandle*& handle) {
  ensure_context();
  handle = create(LtHandle());
}

}  // namespace

void check_descriptor(const void* descriptor, const char* kind) {
  if (descriptor == nullptr || *static_cast<const char* const*>(descriptor) != kind) {
    mistake("Create it first, and destroy it only after its last use.",
            "is given a %s that was destroyed or never created", kind);
  }
}

Batched Layout::at(const char* name, Address address, Operation operation) const {
  constexpr int kRowMajor = 1, kListed = 1;
  if (order != 0 && order != kRowMajor) unsupported("a tiled order");
  if (plane_offset != 0) unsupported("planar complex numbers");
  if (batch_mode != 0 && batch_mode != kListed) unsupported("grouped matrices");
  const Operand stored = matrix(name, 0, type, rows, columns, leading,
                                order == kRowMajor ? Operation::transpose : Operation::none);
  return batched(stored.after(operation), address, batch_stride, batch_mode == kListed);
}

Calls lt_descriptor_calls() {
  return {
      call<create_handle>("Create"),
      call<init_layout>("MatrixLayoutInit_internal"),
      call<init_matmul>("MatmulDescInit_internal"),
      call<init_transform>("MatrixTransformDescInit_internal"),
      call<init_preference>("MatmulPreferenceInit_internal"),
      call<Creation<init_layout>::create, &kLayout>("MatrixLayoutCreate"),
      call<Creation<init_matmul>::create, &kMatmul>("MatmulDescCreate"),
      call<Creation<init_transform>::create, &kTransform>("MatrixTransformDescCreate"),
      call<Creation<init_preference>::create, &kPreference>("MatmulPreferenceCreate"),
      call<destroy<LtHandle>>("Destroy"),
      call<destroy_descriptor, &kLayout>("MatrixLayoutDestroy"),
      call<destroy_descriptor, &kMatmul>("MatmulDescDestroy"),
      call<destroy_descriptor, &kTransform>("MatrixTransformDescDestroy"),
      call<destroy_descriptor, &kPreference>("MatmulPreferenceDestroy"),
      call<set_attribute, &kLayout>("MatrixLayoutSetAttribute"),
      call<set_attribute, &kMatmul>("MatmulDescSetAttribute"),
      call<set_attribute, &kTransform>("MatrixTransformDescSetAttribute"),
      call<set_attribute, &kPreference>("MatmulPreferenceSetAttribute"),
      call<set_attribute, &kAlgorithm>("MatmulAlgoConfigSetAttribute"),
      call<get_attribute, &kLayout>("MatrixLayoutGetAttribute"),
      call<get_attribute, &kMatmul>("MatmulDescGetAttribute"),
      call<get_attribute, &kTransform>("MatrixTransformDescGetAttribute"),
      call<get_attribute, &kPreference>("MatmulPreferenceGetAttribute"),
      call<get_attribute, &kAlgorithm>("MatmulAlgoConfigGetAttribute"),
      call<get_capability>("MatmulAlgoCapGetAttribute"),
  };
}

}  // namespace warpstep::libraries
