// cuRAND's host API.
#include <cmath>

#include "runtime_shim/libraries/base/run.hpp"
#include "runtime_shim/libraries/families.hpp"
#include "runtime_shim/libraries/rand/sequence.hpp"

namespace warpstep::libraries {
namespace {

constexpr Version kVersion{10, 4, 0};
constexpr int kTypeError = 103;
constexpr int kLengthNotMultiple = 105;

enum class Method : int {
  pseudo_default = 100,
  xorwow = 101,
  mrg32k3a = 121,
  mtgp32 = 141,
  mt19937 = 142,
  philox = 161,
  quasi_default = 200,
  sobol32 = 201,
  scrambled_sobol32 = 202,
  sobol64 = 203,
  scrambled_sobol64 = 204,
};

enum class Ordering : int { best = 100, usual, seeded, legacy, dynamic, quasi = 201 };

struct Generator : Object {
  static constexpr char kKind[] = "cuRAND generator";
  Method method = Method::xorwow;
  bool is_on_host = false;
  Stream stream = nullptr;
  std::uint64_t seed = 0;
  /// It follows the numbers that are taken, so a new seed does not go back to the start.
  std::uint64_t offset = 0;
  std::uint64_t position = 0;
  Ordering ordering = Ordering::usual;
  unsigned dimensions = 1;
  /// Made when it is first needed after a setting has changed. Graphs share it.
  std::shared_ptr<Sequence> sequence;

  [[nodiscard]] bool is_quasi() const { return method >= Method::quasi_default; }

  void advance(std::uint64_t count) {
    // The real Philox adds only one for each block of four that is used up.
    offset += method == Method::philox ? (position % 4 + count) / 4 : count;
    position += count;
  }

  void start() {
    position = offset;
    if (is_quasi()) {
      sequence = sobol(method == Method::sobol64, dimensions, offset);
    } else if (method == Method::mrg32k3a) {
      sequence = mrg32k3a(seed, offset, ordering == Ordering::legacy);
    } else {
      sequence = method == Method::philox ? philox(seed, offset) : xorwow(seed, offset);
    }
  }
};

void create_generator(bool is_on_host, Generator*& made, Method method) {
  using enum Method;
  if (method == mtgp32 || method == mt19937) unsupported("a Mersenne Twister");
  if (method == scrambled_sobol32 || method == scrambled_sobol64)
    unsupported("a scrambled sequence");
  Generator generator;
  generator.method = method == pseudo_default ? xorwow : method == quasi_default ? sobol32 : method;
  generator.is_on_host = is_on_host;
  const auto is = [&](auto... known) { return ((generator.method == known) || ...); };
  require(is(xorwow, mrg32k3a, philox, sobol32, sobol64), kTypeError);
  if (!is_on_host) ensure_context();
  made = create(generator);
}

void set_stream(Generator& generator, Stream stream) { generator.stream = stream; }
void make_seeds(Generator& generator) { generator.start(); }

void set_seed(Generator& generator, std::uint64_t seed) {
  require(!generator.is_quasi(), kTypeError);
  if (seed != generator.seed) generator.sequence.reset();
  generator.seed = seed;
}

void set_offset(Generator& generator, std::uint64_t offset) {
  generator.offset = offset;
  generator.sequence.reset();
}

void set_ordering(Generator& generator, Ordering ordering) {
  using enum Ordering;
  require(generator.is_quasi() ? ordering == quasi : ordering >= best && ordering <= dynamic);
  require(ordering != dynamic || !generator.is_on_host);
  if (ordering == seeded) {
    require(generator.method == Method::xorwow);
    unsupported("CURAND_ORDERING_PSEUDO_SEEDED");
  }
  generator.ordering = ordering;
  generator.sequence.reset();
}

void set_dimensions(Generator& generator, unsigned dimensions) {
  constexpr unsigned kMost = 20000;
  require(generator.is_quasi(), kTypeError);
  require(dimensions >= 1 && dimensions <= kMost);
  if (dimensions > kMostSobolDimensions) unsupported("more than 3667 dimensions");
  generator.dimensions = dimensions;
  generator.sequence.reset();
}

struct Moments {
  double mean = 0;
  double deviation = 1;
  bool is_logarithmic = false;
};

void generate(Generator& generator, Distribution distribution, Type type, Address output,
              Index count, Moments moments = {}) {
  const bool is_in_pairs = distribution == Distribution::normal && !generator.is_quasi() &&
                           generator.method != Method::philox;
  const Index unit = is_in_pairs ? 2 : generator.dimensions;
  if (count % unit != 0) {
    report_mistake("Round the count up.", "is asked for %ld numbers, which is no multiple of %ld",
                   count, unit);
    refuse(kLengthNotMultiple);
  }
  if (!generator.sequence) generator.start();
  Operand target = vector("the output", output, type, count);
  generator.advance(count / unit);
  target.is_on_host = generator.is_on_host;
  // It fetches nothing, so it is never repeated.
  const auto work = [=, sequence = generator.sequence](const Run& run) {
    Matrix values = run.room_for(target, type);
    sequence->fill(distribution, values);
    for (Index i = 0; distribution == Distribution::normal && i < count; ++i) {
      const double x = moments.mean + moments.deviation * values.at(i).re;
      values.set(i, 0, moments.is_logarithmic ? std::exp(x) : x);
    }
    run.store(target, values);
  };
  if (!generator.is_on_host) return enqueue(generator.stream, work);
  if (count != 0) check_given("the output", reinterpret_cast<void*>(output));
  work(Run());
}

void generate_bits(Type type, Generator& generator, Address output, Index count) {
  require((type == Type::i64) == (generator.method == Method::sobol64), kTypeError);
  generate(generator, Distribution::bits, type, output, count);
}

void generate_uniform(Type type, Generator& generator, Address output, Index count) {
  generate(generator, Distribution::uniform, type, output, count);
}

template <class Real>
void generate_normal(bool is_logarithmic, Generator& generator, Address output, Index count,
                     Real mean, Real deviation) {
  generate(generator, Distribution::normal, sizeof(Real) == 4 ? Type::f32 : Type::f64, output,
           count, {mean, deviation, is_logarithmic});
}

void get_version(int& number) { number = kVersion.number(); }
void get_property(int type, int& value) { value = kVersion.property(type); }

}  // namespace

Calls rand_calls() {
  return {
      call<create_generator, false>("CreateGenerator"),
      call<create_generator, true>("CreateGeneratorHost"),
      call<destroy<Generator>>("DestroyGenerator"),
      call<set_stream>("SetStream"),
      call<set_seed>("SetPseudoRandomGeneratorSeed"),
      call<set_offset>("SetGeneratorOffset"),
      call<set_ordering>("SetGeneratorOrdering"),
      call<set_dimensions>("SetQuasiRandomGeneratorDimensions"),
      call<make_seeds>("GenerateSeeds"),
      call<generate_bits, Type::i32>("Generate"),
      call<generate_bits, Type::i64>("GenerateLongLong"),
      call<generate_uniform, Type::f32>("GenerateUniform"),
      call<generate_uniform, Type::f64>("GenerateUniformDouble"),
      call<generate_normal<float>, false>("GenerateNormal"),
      call<generate_normal<double>, false>("GenerateNormalDouble"),
      call<generate_normal<float>, true>("GenerateLogNormal"),
      call<generate_normal<double>, true>("GenerateLogNormalDouble"),
      call<get_version>("GetVersion"),
      call<get_property>("GetProperty"),
  };
}

}  // namespace warpstep::libraries
