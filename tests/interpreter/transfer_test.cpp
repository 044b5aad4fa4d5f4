// Loads and stores against a plain model, for addresses at the edges of the quick ways.
#include <fmt/core.h>

#include "interpreter/base/random.hpp"
#include "tests/interpreter/bench.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::test {
namespace {

/// The buffer: each lane's index, whether it takes part, its result, and then the array.
constexpr std::size_t kIndices = 0;
constexpr std::size_t kFlags = 32;
constexpr std::size_t kResults = 64;
constexpr std::size_t kArray = 256;
constexpr std::size_t kElements = 200;

struct Form {
  const char* type;
  const char* data;
  unsigned size;
};

constexpr std::array<Form, 6> kForms = {{{"u8", "%r4", 1},
                                         {"u16", "%r4", 2},
                                         {"u32", "%r4", 4},
                                         {"u64", "%rd4", 8},
                                         {"v2.u32", "{%r4, %r5}", 8},
                                         {"v4.u32", "{%r4, %r5, %r6, %r7}", 16}}};

/// Moves element `index` of the array to the lane's 16 result bytes, or back. The index is
/// negative and the base lies past the array's end. Only block 0 works; another lets it run ahead.
std::string mover(const Form& form, bool loads) {
  const std::string element = "[%rd2]";
  const std::string result = fmt::format("[%rd3+{}]", 4 * kResults);
  return kernel(fmt::format(
      "setp.ne.u32 %p0, %r0, 0;\n@%p0 ret;\n"
      "ld.global.u32 %r2, [%mine];\nld.global.u32 %r3, [%mine+{}];\nsetp.eq.u32 %p0, %r3, 0;\n"
      "@%p0 ret;\nadd.u64 %rd5, %out, {};\nmul.wide.s32 %rd1, %r2, {};\nadd.s64 %rd2, %rd5, %rd1;\n"
      "mul.wide.u32 %rd3, %t, 16;\nadd.u64 %rd3, %rd3, %out;\nld.global.{} {}, {};\n"
      "st.global.{} {}, {};",
      4 * kFlags, 4 * kArray + kElements * form.size, form.size, form.type, form.data,
      loads ? element : result, form.type, loads ? result : element, form.data));
}

/// Stores get no element twice, so that their order does not matter.
Lanes<unsigned> random_elements(Random& random, bool may_repeat) {
  const unsigned start = random.one_in(2) ? random.below(2) * (kElements - 32) : random.below(168);
  const unsigned pattern = random.below(may_repeat ? 6 : 4);
  Lanes<unsigned> elements;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const std::array<unsigned, 6> choices = {
        start + lane, start + 31 - lane, start + (lane ^ 6), lane * 6, start, start + lane / 4};
    elements[lane] = choices[pattern];
  }
  if (random.one_in(3)) std::swap(elements[1 + random.below(30)], elements[1 + random.below(30)]);
  return elements;
}

TEST_CASE("loads and stores move the bytes that each active lane names, and no others") {
  const int number = GENERATE(range(0, 400));
  Random random(number);
  const Form& form = kForms[number % kForms.size()];
  const bool loads = random.one_in(2);
  const Lanes<unsigned> elements = random_elements(random, loads);
  const std::array<std::uint64_t, 4> masks = {kAllLanes, random.next(), random.next() & 0x0f00000f,
                                              first_lanes(random.below(32)) << random.below(8)};
  const auto active = static_cast<LaneMask>(masks[random.below(masks.size())]);
  const bool others_stray = random.one_in(2);

  Words before = words_of(kArray + 4 * kElements, [&](unsigned) { return random.next(); });
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    before[kFlags + lane] = has_lane(active, lane) ? 1 : 0;
    if (has_lane(active, lane) || !others_stray)
      before[kIndices + lane] = elements[lane] - kElements;
  }
  Words expected = before;
  for (const unsigned lane : EachLane{active}) {
    auto* element = reinterpret_cast<std::byte*>(&expected[kArray]) + elements[lane] * form.size;
    auto* result = reinterpret_cast<std::byte*>(&expected[kResults + 4 * lane]);
    std::memcpy(loads ? result : element, loads ? element : result, form.size);
  }

  std::vector<DeviceOptions> modes = every_mode();
  modes.push_back({.jobs = 2, .eager_jobs = true});
  for (const DeviceOptions& options : modes) {
    CAPTURE(number, name_of(options.isa), options.fidelity, options.jobs);
    Bench bench(mover(form, loads), before.size(), options);
    bench.set_words(before);
    REQUIRE(bench.run(2, 32) == Progress::done);
    REQUIRE((bench.words() == expected));
  }
}

TEST_CASE("one lane that strays, or whose index wraps round, is not lost among the others") {
  const auto [body, reason] = GENERATE(table<std::string, std::string>({
      {"setp.eq.u32 %p0, %t, 13;\nselp.u64 %rd1, 0x100000000, 0, %p0;\nadd.u64 %rd2, %mine, %rd1;",
       "illegal"},
      {"setp.eq.u32 %p0, %t, 13;\nselp.u64 %rd1, 2, 0, %p0;\nadd.u64 %rd2, %mine, %rd1;",
       "misaligned"},
      {"add.u32 %r2, %t, 0x7ffffff3;\nsub.u64 %rd3, %out, 0x1ffffffcc;\nmul.wide.s32 %rd1, %r2, "
       "4;\n"
       "add.u64 %rd2, %rd3, %rd1;",
       "illegal"},
      {"sub.u32 %r2, %t, 13;\nsub.u64 %rd3, %out, 0x3ffffffcc;\nmul.wide.u32 %rd1, %r2, 4;\n"
       "add.u64 %rd2, %rd3, %rd1;",
       "illegal"},
  }));
  const char* access = GENERATE("ld.global.u32 %r3, [%rd2];", "st.global.u32 [%rd2], %t;",
                                "red.global.add.u32 [%rd2], %t;");
  for (const DeviceOptions& options : every_mode()) {
    CAPTURE(body, access, name_of(options.isa), options.fidelity);
    // The first launch is harmless, and leaves the buffer's range cached.
    Bench bench(kernel(body + "\n" + access), 64, options);
    bench.run(1, 13);
    REQUIRE(!bench.device.fault());
    bench.run(1, 32);
    REQUIRE(bench.device.fault());
    CHECK(bench.device.fault()->lane == 13);
    CHECK(bench.device.fault()->reason.find(reason) != std::string::npos);
  }
}

}  // namespace
}  // namespace warpstep::test
