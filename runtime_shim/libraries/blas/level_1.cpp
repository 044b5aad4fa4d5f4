// Operations on vectors. Each typed form calls the Ex form.
#include <cmath>

#include "runtime_shim/libraries/blas/blas.hpp"
#include "runtime_shim/libraries/families.hpp"

namespace warpstep::libraries {
namespace {

Type widest(Type type) { return is_complex(type) ? Type::c64 : Type::f64; }

/// `execution` must be the type in which to compute with `type`.
void check_types(Type type, Type execution, bool others_agree) {
  const bool is_float = type == host_type(type) || type == Type::f16 || type == Type::bf16;
  require(is_float && execution == host_type(type) && others_agree, statuses().not_supported);
}

/// At this level a negative length is no mistake.
Operand elements(const char* name, Address address, Type type, Index length, Index increment) {
  return vector(name, address, type, length < 0 ? 0 : length, increment);
}

/// A routine with one vector takes it as empty unless it runs forwards.
Operand forwards(Address address, Type type, Index length, Index increment) {
  return elements("x", address, type, increment > 0 ? length : 0, increment);
}

void axpy_ex(const BlasHandle& handle, Int n, Address alpha, Type alpha_type, Address x,
             Type x_type, Int incx, Address y, Type y_type, Int incy, Type execution) {
  check_types(x_type, execution, y_type == x_type && alpha_type == execution);
  if (n <= 0) return;
  enqueue(handle.stream, [=, factor = Factor(handle.scalar("alpha", alpha, alpha_type)),
                          from = vector("x", x, x_type, n, incx),
                          to = vector("y", y, y_type, n, incy)](const Run& run) {
    const Number scale = run.value(factor);
    if (scale == 0) return;
    run.store(to, weighted_sum(scale, run.fetch(from, execution), 1, run.fetch(to, execution)));
  });
}

void axpy(const BlasHandle& handle, Int n, Address alpha, Address x, Int incx, Address y,
          Int incy) {
  const Type type = named_type();
  axpy_ex(handle, n, alpha, type, x, type, incx, y, type, incy, type);
}

void scale(const BlasHandle& handle, Address alpha, Type alpha_type, const Operand& x) {
  if (x.is_empty()) return;
  enqueue(handle.stream,
          [x, factor = Factor(handle.scalar("alpha", alpha, alpha_type))](const Run& run) {
            const Number by = run.value(factor);
            Matrix values = run.fetch(x, host_type(x.type));
            for (Index i = 0; i < x.rows; ++i) values.set(i, 0, by * values.at(i));
            run.store(x, values);
          });
}

void scal_ex(const BlasHandle& handle, Int n, Address alpha, Type alpha_type, Address x, Type type,
             Int incx, Type execution) {
  check_types(type, execution, alpha_type == execution);
  scale(handle, alpha, alpha_type, forwards(x, type, n, incx));
}

void scal(bool by_real, const BlasHandle& handle, Int n, Address alpha, Address x, Int incx) {
  const Type type = named_type();
  scale(handle, alpha, by_real ? real_type(type) : type, forwards(x, type, n, incx));
}

void copy_ex(bool swaps, const BlasHandle& handle, Int n, Address x, Type type, Int incx, Address y,
             Type y_type, Int incy) {
  check_types(type, host_type(y_type), y_type == type);
  enqueue(handle.stream, [=, first = elements("x", x, type, n, incx),
                          second = elements("y", y, type, n, incy)](const Run& run) {
    run.store(second, run.fetch(first, type));
    if (swaps) run.store(first, run.fetch(second, type));
  });
}

void copy(bool swaps, const BlasHandle& handle, Int n, Address x, Int incx, Address y, Int incy) {
  copy_ex(swaps, handle, n, x, named_type(), incx, y, named_type(), incy);
}

void dot_ex(bool conjugates, const BlasHandle& handle, Int n, Address x, Type type, Int incx,
            Address y, Type y_type, Int incy, Address result, Type result_type, Type execution) {
  check_types(type, execution, y_type == type && result_type == type);
  const Operation operation = conjugates ? Operation::conjugate_transpose : Operation::transpose;
  const Operand row = elements("x", x, type, n, incx).after(operation);
  const Operand column = elements("y", y, type, n, incy);
  const Operand out = handle.scalar("result", result, type);
  handle.use_workspace();
  enqueue(handle.stream, out.is_on_host, [=](const Run& run) {
    Matrix sum(widest(type), 1);
    multiply(1, run.fetch(row, sum.type()), run.fetch(column, sum.type()), 0, sum);
    run.store(out, sum);
  });
}

void dot(bool conjugates, const BlasHandle& handle, Int n, Address x, Int incx, Address y, Int incy,
         Address result) {
  const Type type = named_type();
  dot_ex(conjugates, handle, n, x, type, incx, y, type, incy, result, type, type);
}

using Reduction = double (*)(const Matrix&);

/// BLAS's cheap measure of a complex number.
double magnitude(Number value) { return std::fabs(value.re) + std::fabs(value.im); }

double sum_of_magnitudes(const Matrix& x) {
  double sum = 0;
  for (Index i = 0; i < x.rows(); ++i) sum += magnitude(x.at(i));
  return sum;
}

/// Counts from 1.
template <int sign>
double place_of_extreme(const Matrix& x) {
  Index best = 0;
  for (Index i = 1; i < x.rows(); ++i) {
    if (sign * magnitude(x.at(i)) > sign * magnitude(x.at(best))) best = i;
  }
  return x.rows() == 0 ? 0 : static_cast<double>(best + 1);
}

void reduce(Reduction reduction, const BlasHandle& handle, const Operand& x, Address result,
            Type type) {
  const Operand out = handle.scalar("result", result, type);
  handle.use_workspace();
  enqueue(handle.stream, out.is_on_host,
          [=](const Run& run) { run.store_value(out, reduction(run.fetch(x, widest(x.type)))); });
}

void measure(Reduction reduction, const BlasHandle& handle, Int n, Address x, Int incx,
             Address result) {
  const Type type = named_type();
  reduce(reduction, handle, forwards(x, type, n, incx), result, real_type(type));
}

void nrm2_ex(const BlasHandle& handle, Int n, Address x, Type type, Int incx, Address result,
             Type result_type, Type execution) {
  check_types(real_type(type), execution, result_type == real_type(type));
  reduce(norm, handle, forwards(x, type, n, incx), result, result_type);
}

void asum_ex(const BlasHandle& handle, Int n, Address x, Type type, Int incx, Address result,
             Type result_type, Type execution) {
  check_types(type, execution, result_type == real_type(execution));
  reduce(sum_of_magnitudes, handle, forwards(x, type, n, incx), result, result_type);
}

void find_ex(Reduction search, const BlasHandle& handle, Int n, Address x, Type type, Int incx,
             Address result) {
  check_types(type, host_type(type), true);
  reduce(search, handle, forwards(x, type, n, incx), result,
         this_call().is_wide ? Type::i64 : Type::i32);
}

void find(Reduction search, const BlasHandle& handle, Int n, Address x, Int incx, Address result) {
  find_ex(search, handle, n, x, named_type(), incx, result);
}

void rot_ex(const BlasHandle& handle, Int n, Address x, Type type, Int incx, Address y, Type y_type,
            Int incy, Address c, Address s, Type s_type, Type execution) {
  check_types(type, execution, y_type == type && is_among(s_type, {type, real_type(type)}));
  if (n <= 0) return;
  enqueue(handle.stream, [=, given_cosine = Factor(handle.scalar("c", c, real_type(type))),
                          given_sine = Factor(handle.scalar("s", s, s_type)),
                          first = vector("x", x, type, n, incx),
                          second = vector("y", y, type, n, incy)](const Run& run) {
    const Number cosine = run.value(given_cosine);
    const Number sine = run.value(given_sine);
    const Matrix a = run.fetch(first, execution);
    const Matrix b = run.fetch(second, execution);
    run.store(first, weighted_sum(cosine, a, sine, b));
    run.store(second, weighted_sum(cosine, b, 0 - sine.conjugate(), a));
  });
}

void rot(bool by_real, const BlasHandle& handle, Int n, Address x, Int incx, Address y, Int incy,
         Address c, Address s) {
  const Type type = named_type();
  rot_ex(handle, n, x, type, incx, y, type, incy, c, s, by_real ? real_type(type) : type, type);
}

constexpr Index kRotationParameters = 5;

void rotm_ex(const BlasHandle& handle, Int n, Address x, Type type, Int incx, Address y,
             Type y_type, Int incy, Address param, Type param_type, Type execution) {
  check_types(type, execution, !is_complex(type) && y_type == type && param_type == type);
  if (n <= 0) return;
  enqueue(handle.stream,
          [parameters = Factor(handle.scalar("param", param, type, kRotationParameters)),
           first = vector("x", x, type, n, incx),
           second = vector("y", y, type, n, incy)](const Run& run) {
            Matrix a = run.fetch(first, Type::f64);
            Matrix b = run.fetch(second, Type::f64);
            apply_modified_rotation(a, b, run.fetch(parameters, Type::f64));
            run.store(first, a);
            run.store(second, b);
          });
}

void rotm(const BlasHandle& handle, Int n, Address x, Int incx, Address y, Int incy,
          Address param) {
  const Type type = named_type();
  rotm_ex(handle, n, x, type, incx, y, type, incy, param, type, type);
}

/// Work on scalars alone needs no stream while they are on the host.
void compute_scalars(const BlasHandle& handle, const auto& work) {
  handle.has_device_scalars ? enqueue(handle.stream, work) : work(Run());
}

void rotg_ex(const BlasHandle& handle, Address a, Address b, Type type, Address c, Address s,
             Type s_type, Type execution) {
  check_types(type, execution, s_type == type);
  const std::array at = {handle.scalar("a", a, type), handle.scalar("b", b, type),
                         handle.scalar("c", c, real_type(type)), handle.scalar("s", s, type)};
  compute_scalars(handle, [=](const Run& run) {
    std::array values = {run.fetch(at[0], widest(type)), run.fetch(at[1], widest(type)),
                         Matrix(Type::f64, 1), Matrix(widest(type), 1)};
    make_rotation(values[0], values[1], values[2], values[3]);
    for (std::size_t i = 0; i < at.size(); ++i) run.store(at[i], values[i]);
  });
}

void rotg(const BlasHandle& handle, Address a, Address b, Address c, Address s) {
  rotg_ex(handle, a, b, named_type(), c, s, named_type(), named_type());
}

void rotmg_ex(const BlasHandle& handle, Address d1, Type type, Address d2, Type d2_type, Address x1,
              Type x_type, Address y1, Type y_type, Address param, Type param_type,
              Type execution) {
  const bool agree = d2_type == type && x_type == type && y_type == type && param_type == type;
  check_types(type, execution, agree && !is_complex(type));
  const std::array at = {handle.scalar("d1", d1, type), handle.scalar("d2", d2, type),
                         handle.scalar("x1", x1, type),
                         handle.scalar("param", param, type, kRotationParameters)};
  compute_scalars(handle, [at, y = handle.scalar("y1", y1, type)](const Run& run) {
    std::array values = {run.fetch(at[0], Type::f64), run.fetch(at[1], Type::f64),
                         run.fetch(at[2], Type::f64), run.fetch(at[3], Type::f64)};
    make_modified_rotation(values[0], values[1], values[2], run.fetch(y, Type::f64), values[3]);
    for (std::size_t i = 0; i < at.size(); ++i) run.store(at[i], values[i]);
  });
}

void rotmg(const BlasHandle& handle, Address d1, Address d2, Address x1, Address y1,
           Address param) {
  const Type type = named_type();
  rotmg_ex(handle, d1, type, d2, type, x1, type, y1, type, param, type, type);
}

}  // namespace

Calls level_1_calls() {
  return {
      call<axpy>("?axpy_v2"),
      call<axpy_ex>("AxpyEx"),
      call<scal, false>("?scal_v2"),
      call<scal, true>("Csscal_v2 Zdscal_v2"),
      call<scal_ex>("ScalEx"),
      call<copy, false>("?copy_v2"),
      call<copy, true>("?swap_v2"),
      call<copy_ex, false>("CopyEx"),
      call<copy_ex, true>("SwapEx"),
      call<dot, false>("?dot_v2 ?dotu_v2"),
      call<dot, true>("?dotc_v2"),
      call<dot_ex, false>("DotEx"),
      call<dot_ex, true>("DotcEx"),
      call<measure, norm>("*nrm2_v2"),
      call<measure, sum_of_magnitudes>("*asum_v2"),
      call<nrm2_ex>("Nrm2Ex"),
      call<asum_ex>("AsumEx"),
      call<find, place_of_extreme<1>>("I?amax_v2"),
      call<find, place_of_extreme<-1>>("I?amin_v2"),
      call<find_ex, place_of_extreme<1>>("IamaxEx"),
      call<find_ex, place_of_extreme<-1>>("IaminEx"),
      call<rot, false>("?rot_v2"),
      call<rot, true>("Csrot_v2 Zdrot_v2"),
      call<rot_ex>("RotEx"),
      call<rotm>("?rotm_v2"),
      call<rotm_ex>("RotmEx"),
      call<rotg>("?rotg_v2"),
      call<rotg_ex>("RotgEx"),
      call<rotmg>("?rotmg_v2"),
      call<rotmg_ex>("RotmgEx"),
  };
}

}  // namespace warpstep::libraries
