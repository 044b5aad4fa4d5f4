// cuFFT's plans, and their execution.
#include <bit>
#include <map>
#include <mutex>

#include "runtime_shim/libraries/base/run.hpp"
#include "runtime_shim/libraries/families.hpp"
#include "runtime_shim/libraries/fft/transform.hpp"

namespace warpstep::libraries {
namespace {

constexpr int kInvalidType = 3;
constexpr int kInvalidSize = 8;

/// cufftType.
enum class Form : int { c2c = 0x29, r2c = 0x2a, c2r = 0x2c, z2z = 0x69, d2z = 0x6a, z2d = 0x6c };

struct Types {
  Type input;
  Type output;
  friend bool operator==(Types, Types) = default;
};

Types types_of(Form form) {
  switch (form) {
    case Form::c2c:
      return {Type::c32, Type::c32};
    case Form::r2c:
      return {Type::f32, Type::c32};
    case Form::c2r:
      return {Type::c32, Type::f32};
    case Form::z2z:
      return {Type::c64, Type::c64};
    case Form::d2z:
      return {Type::f64, Type::c64};
    case Form::z2d:
      return {Type::c64, Type::f64};
  }
  refuse(kInvalidType);
}

/// Where one side's elements lie. With no `embed` they are packed.
struct Spacing {
  std::vector<Index> embed;
  Index stride = 1;
  Index distance = 0;
};

struct Shape {
  std::vector<Index> sizes;
  Index batch = 1;
  Types types{};
  Spacing input;
  Spacing output;

  [[nodiscard]] bool is_real() const { return types.input != types.output; }

  void check() const {
    const Type real = real_type(types.input);
    require(real == real_type(types.output) &&
                (is_complex(types.input) || is_complex(types.output)) &&
                is_among(real, {Type::f16, Type::bf16, Type::f32, Type::f64}),
            kInvalidType);
    require(batch > 0, kInvalidSize);
    for (const Index size : sizes) {
      require(size > 0, kInvalidSize);
      require(size_of(real) > 2 || std::has_single_bit(std::uint64_t(size)),
              statuses().not_supported);
    }
  }

  [[nodiscard]] Grid grid(const char* name, Address address, Type type, const Spacing& spacing,
                          bool is_in_place) const {
    Grid result{name, address, type, sizes, sizes};
    const Index half = sizes.back() / 2 + 1;
    if (is_real() && is_complex(type)) result.sizes.back() = half;
    std::vector<Index> embed = spacing.embed.empty() ? result.sizes : spacing.embed;
    // In place, a real row is padded to hold its spectrum.
    if (spacing.embed.empty() && is_in_place && !is_complex(type)) embed.back() = 2 * half;
    Index stride = spacing.stride;
    for (std::size_t axis = sizes.size(); axis-- > 0; stride *= embed[axis])
      result.strides[axis] = stride;
    result.sizes.insert(result.sizes.begin(), batch);
    result.strides.insert(result.strides.begin(),
                          spacing.embed.empty() ? stride : spacing.distance);
    return result;
  }
};

struct Plan {
  /// It has no sizes until the plan is made.
  Shape shape;
  Stream stream = nullptr;
};

struct Plans {
  std::mutex mutex;
  std::map<int, Plan> by_handle;
  int last_handle = 0;
};

Plans& plans() {
  static auto* const all = new Plans;
  return *all;
}

Plan& plan_for(int handle) {
  std::unique_lock lock(plans().mutex);
  if (plans().by_handle.contains(handle)) return plans().by_handle[handle];
  lock.unlock();
  if (handle > 0) {
    report_mistake("Create it first, and destroy it only after its last use.",
                   "is given a plan that was destroyed or never created");
  }
  refuse(statuses().no_handle);
}

const Plan& made_plan(int handle) {
  const Plan& plan = plan_for(handle);
  require(!plan.shape.sizes.empty(), statuses().no_handle);
  return plan;
}

void create_plan(int& handle) {
  ensure_context();
  const std::lock_guard lock(plans().mutex);
  plans().by_handle[handle = ++plans().last_handle] = {};
}

void destroy_plan(int handle) {
  plan_for(handle);
  const std::lock_guard lock(plans().mutex);
  plans().by_handle.erase(handle);
}

Shape shape_1d(int n, Form form, int batch) { return {{n}, batch, types_of(form)}; }
Shape shape_2d(int nx, int ny, Form form) { return {{nx, ny}, 1, types_of(form)}; }
Shape shape_3d(int nx, int ny, int nz, Form form) { return {{nx, ny, nz}, 1, types_of(form)}; }

Shape typed_shape(int rank, Ints n, Ints inembed, Index istride, Index idist, Ints onembed,
                  Index ostride, Index odist, Types types, Index batch) {
  check_enumerator("the rank", rank, 1, 3);
  check_given("n", n.data);
  Shape shape{{}, batch, types};
  for (int i = 0; i < rank; ++i) shape.sizes.push_back(n[i]);
  if (inembed.data == nullptr && onembed.data == nullptr) return shape;
  check_given("inembed", inembed.data), check_given("onembed", onembed.data);
  if (istride <= 0 || ostride <= 0 || (batch > 1 && (idist <= 0 || odist <= 0))) {
    mistake("Strides and distances count elements.",
            "is given a stride or a distance that is not positive");
  }
  shape.input = {{}, istride, idist};
  shape.output = {{}, ostride, odist};
  for (int i = 0; i < rank; ++i) {
    shape.input.embed.push_back(inembed[i]);
    shape.output.embed.push_back(onembed[i]);
  }
  return shape;
}

Shape shape_many(int rank, Ints n, Ints inembed, Int istride, Int idist, Ints onembed, Int ostride,
                 Int odist, Form form, Int batch) {
  return typed_shape(rank, n, inembed, istride, idist, onembed, ostride, odist, types_of(form),
                     batch);
}

/// No plan needs a work area.
void estimate(const Shape& shape, std::size_t* work_size) {
  shape.check();
  if (work_size != nullptr) *work_size = 0;
}

void make(int handle, const Shape& shape, std::size_t* work_size) {
  Plan& plan = plan_for(handle);
  require(plan.shape.sizes.empty(), statuses().no_handle);
  estimate(shape, work_size);
  plan.shape = shape;
}

/// The four calls that take the arguments of `describe`.
template <auto describe>
struct Planning;

template <class... Arguments, Shape (*describe)(Arguments...)>
struct Planning<describe> {
  static void estimate(Arguments... arguments, std::size_t* work_size) {
    libraries::estimate(describe(arguments...), work_size);
  }
  static void get_size(int /*handle*/, Arguments... arguments, std::size_t* work_size) {
    estimate(arguments..., work_size);
  }
  static void make(int handle, Arguments... arguments, std::size_t* work_size) {
    libraries::make(handle, describe(arguments...), work_size);
  }
  static void plan(int& handle, Arguments... arguments) {
    estimate(arguments..., nullptr);
    create_plan(handle);
    make(handle, arguments..., nullptr);
  }
};

void plan_typed(bool makes, int handle, int rank, Ints n, Ints inembed, Index istride, Index idist,
                Type input, Ints onembed, Index ostride, Index odist, Type output, Index batch,
                std::size_t* work_size) {
  this_call().is_wide = true;
  const Shape shape = typed_shape(rank, n, inembed, istride, idist, onembed, ostride, odist,
                                  {input, output}, batch);
  makes ? make(handle, shape, work_size) : estimate(shape, work_size);
}

void get_size(int handle, std::size_t& work_size) { estimate(made_plan(handle).shape, &work_size); }
void set_stream(int handle, Stream stream) { plan_for(handle).stream = stream; }
void tune(int handle) { plan_for(handle); }

/// Calls for real signals pass no `direction`.
void execute(int handle, Address input, Address output, int direction) {
  using enum FourierKind;
  const Plan& plan = made_plan(handle);
  const Shape& shape = plan.shape;
  if (!shape.is_real() && direction != -1 && direction != 1) {
    mistake("Pass CUFFT_FORWARD or CUFFT_INVERSE.", "is given %d for the direction", direction);
  }
  const FourierKind kind = !shape.is_real()                ? (direction < 0 ? forward : inverse)
                           : is_complex(shape.types.input) ? to_real
                                                           : from_real;
  if ((input | output) % (2 * size_of(real_type(shape.types.input))) != 0) {
    mistake("Even a real signal must be aligned as a complex number is.",
            "is given a misaligned signal");
  }
  const Grid from = shape.grid("the input", input, shape.types.input, shape.input, input == output);
  const Grid to =
      shape.grid("the output", output, shape.types.output, shape.output, input == output);
  enqueue(plan.stream, [=, sizes = shape.sizes](const Run& run) {
    const Matrix signal = run.fetch(from, Type::c64);
    if (kind == to_real && input != output) run.spoil(from, signal);
    run.store(to, fourier_transform(kind, sizes, signal));
  });
}

void execute_as(Form form, int handle, Address input, Address output, int direction) {
  if (made_plan(handle).shape.types != types_of(form)) {
    mistake("Use the call that matches the plan's type.", "is given a plan for another type");
  }
  execute(handle, input, output, direction);
}

Version version() { return this_call().cuda == 12 ? Version{11, 4, 1} : Version{12, 2, 0}; }
void get_version(int& number) { number = version().number(); }
void get_property(int type, int& value) { value = version().property(type); }

}  // namespace

Calls fft_calls() {
  return {
      call<create_plan>("Create"),
      call<destroy_plan>("Destroy"),
      call<Planning<shape_1d>::plan>("Plan1d"),
      call<Planning<shape_2d>::plan>("Plan2d"),
      call<Planning<shape_3d>::plan>("Plan3d"),
      call<Planning<shape_many>::plan>("PlanMany"),
      call<Planning<shape_1d>::make>("MakePlan1d"),
      call<Planning<shape_2d>::make>("MakePlan2d"),
      call<Planning<shape_3d>::make>("MakePlan3d"),
      call<Planning<shape_many>::make>("MakePlanMany MakePlanMany64"),
      call<Planning<shape_1d>::estimate>("Estimate1d"),
      call<Planning<shape_2d>::estimate>("Estimate2d"),
      call<Planning<shape_3d>::estimate>("Estimate3d"),
      call<Planning<shape_many>::estimate>("EstimateMany"),
      call<Planning<shape_1d>::get_size>("GetSize1d"),
      call<Planning<shape_2d>::get_size>("GetSize2d"),
      call<Planning<shape_3d>::get_size>("GetSize3d"),
      call<Planning<shape_many>::get_size>("GetSizeMany GetSizeMany64"),
      call<plan_typed, true>("XtMakePlanMany"),
      call<plan_typed, false>("XtGetSizeMany"),
      call<get_size>("GetSize"),
      call<set_stream>("SetStream"),
      call<tune>("SetWorkArea SetAutoAllocation XtSetWorkAreaPolicy SetPlanPropertyInt64 "
                 "ResetPlanProperty"),
      call<execute_as, Form::c2c>("ExecC2C"),
      call<execute_as, Form::r2c>("ExecR2C"),
      call<execute_as, Form::c2r>("ExecC2R"),
      call<execute_as, Form::z2z>("ExecZ2Z"),
      call<execute_as, Form::d2z>("ExecD2Z"),
      call<execute_as, Form::z2d>("ExecZ2D"),
      call<execute>("XtExec"),
      call<get_version>("GetVersion"),
      call<get_property>("GetProperty"),
  };
}

}  // namespace warpstep::libraries
