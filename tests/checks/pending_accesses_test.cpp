// Accesses that are only logged must give the findings that they give when they enter a history at
// once, as they do where positions are kept.
#include <fmt/core.h>

#include "interpreter/base/random.hpp"
#include "tests/checks/checked_bench.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

constexpr std::uint32_t kBlocks = 12;
constexpr std::uint32_t kThreads = 96;
constexpr std::uint64_t kBytes = 1 << 15;

/// It reads in several patterns, and one of its threads may then write a word.
std::string reading_kernel(Random& random) {
  constexpr std::array kIndices = {
      "mov.u32 %r2, %t;", "mov.u32 %r2, %r0;", "mul.lo.u32 %r2, %t, 3;",
      "and.b32 %r2, %t, 15;\nshr.u32 %r4, %t, 4;\nmad.lo.u32 %r2, %r4, 24, %r2;",
      "mul.lo.u32 %r2, %t, %t;\nrem.u32 %r2, %r2, 1201;"};
  std::string body(random.below(20), '\n');
  for (std::uint64_t reads = random.below(4); reads != 0; --reads) {
    body += fmt::format(
        "{}\nmad.wide.u32 %rd1, %r2, 4, %out;\nrem.u32 %r4, %t, {};\nsetp.ne.u32 %p0, %r4, 3;\n"
        "@%p0 ld.global.{} %r3, [%rd1+{}];\nnanosleep.u32 %r3;\n{}",
        kIndices[random.below(kIndices.size())], random.one_in(2) ? 1 : 7,
        random.one_in(4) ? "u16" : "u32", 4 * random.below(3),
        random.one_in(4) ? "bar.sync 0;\n" : "");
  }
  if (random.one_in(2)) {
    body += fmt::format("setp.eq.u32 %p0, %t, {};\n@%p0 st.global.u32 [%out+{}], 1;\n",
                        random.below(kBlocks * kThreads), 4 * random.below(2000));
  }
  return test::kernel(body);
}

/// It writes, mostly each word once, and one of its threads may then touch any word.
std::string writing_kernel(Random& random) {
  constexpr std::array kIndices = {"mov.u32 %r2, %t;", "xor.b32 %r2, %t, 21;",
                                   "mul.lo.u32 %r2, %t, 3;", "rem.u32 %r2, %t, 1100;"};
  std::string body(random.below(20), '\n');
  for (std::uint64_t stores = 1 + random.below(2); stores != 0; --stores) {
    body += fmt::format("{}\nmad.wide.u32 %rd1, %r2, 4, %out;\nst.global.{} [%rd1+{}], %r2;\n",
                        kIndices[random.below(random.one_in(4) ? 4 : 3)],
                        random.one_in(4) ? "u16" : "u32", 14000 * (stores - 1));
  }
  if (random.one_in(4)) {
    body += fmt::format(
        "setp.eq.u32 %p0, %t, {};\n@%p0 ld.global.u32 %r3, [%out+{}];\nnanosleep.u32 %r3;\n",
        random.below(kBlocks * kThreads), 4 * random.below(2000));
  }
  return test::kernel(body);
}

std::string mixed_kernel(Random& random) {
  return random.one_in(2) ? reading_kernel(random) : writing_kernel(random);
}

/// It gathers so much that its log is folded, and one of its last threads may then write a word.
std::string gathering_kernel(Random& random) {
  const std::uint64_t salt = random.below(1000);
  std::string body = fmt::format(
      "mov.u32 %r2, %t;\nmov.u32 %r5, 0;\nAGAIN:\nmad.lo.u32 %r2, %r2, 1664525, {};\n"
      "shr.u32 %r4, %r2, 8;\nrem.u32 %r4, %r4, 5000;\nmad.wide.u32 %rd1, %r4, 4, %out;\n"
      "ld.global.{} %r3, [%rd1];\nnanosleep.u32 %r3;\nadd.u32 %r5, %r5, 1;\n"
      "setp.lt.u32 %p0, %r5, 600;\n@%p0 bra AGAIN;\n",
      salt, salt % 3 == 0 ? "u16" : "u32");
  if (random.one_in(3)) {
    body += fmt::format("setp.eq.u32 %p0, %t, {};\n@%p0 st.global.u32 [%out+{}], 1;\n",
                        kBlocks * kThreads - 1 - random.below(200), 4 * random.below(8000));
  }
  return test::kernel(body);
}

/// Launches three kernels several times, mostly in one stream, and sometimes waits.
std::vector<std::string> findings(std::string (&random_kernel)(Random&), int turns, unsigned seed,
                                  unsigned jobs, bool keeps_positions) {
  Random random(seed);
  Device device({.jobs = jobs, .eager_jobs = true});
  Checker checker(device, {.record_positions = keeps_positions});
  const Address buffer = device.allocate({.size = kBytes})->address;
  checker.assume_written(buffer, kBytes);
  std::vector<Launch> launches;
  while (launches.size() < 3) {
    const auto module = device.load({ptx::Module::parse("test.ptx", random_kernel(random))});
    Launch& launch =
        launches.emplace_back(Launch{.kernel = {module, module->find_function("k").value()},
                                     .grid = {kBlocks},
                                     .block = {kThreads},
                                     .arguments = std::vector<std::byte>(8)});
    std::memcpy(launch.arguments.data(), &buffer, sizeof buffer);
  }
  std::array<std::byte, 64> copied{};
  for (int turn = 0; turn < turns; ++turn) {
    const StreamId stream = random.one_in(4) ? 1 : 0;
    Work work{.action = launches[random.below(3)], .stream = stream};
    const Endpoint place{.address = buffer + 4 * random.below(2000)};
    if (random.one_in(8)) work.action = Fill{place, {64}};
    if (random.one_in(8)) work.action = Copy{{.host = copied.data()}, place, {copied.size()}};
    const WorkId id = device.submit(std::move(work));
    while (device.advance() == Progress::running) {
    }
    if (random.one_in(6)) device.note_host_sync(id);
  }
  return test::finding_texts(checker);
}

TEST_CASE("accesses that are logged race as those that are entered at once") {
  constexpr unsigned kPrograms = 150;
  unsigned racy = 0;
  for (unsigned seed = 0; seed < kPrograms; ++seed) {
    CAPTURE(seed);
    const std::vector<std::string> expected = findings(mixed_kernel, 6, seed, 1, true);
    REQUIRE(findings(mixed_kernel, 6, seed, 1, false) == expected);
    REQUIRE(findings(mixed_kernel, 6, seed, 3, false) == expected);
    racy += expected.empty() ? 0 : 1;
  }
  CHECK(racy > kPrograms / 3);
  CHECK(racy < kPrograms);
}

TEST_CASE("a row that goes on from the last warp's is still checked") {
  // The mistake is in the last warp of the last block.
  constexpr std::uint32_t kWords = kBlocks * kThreads;
  const std::string load = "ld.global.u32 %r3, [%mine]; setp.eq.u32 %p0, %r3, 9; @%p0 trap;";
  const std::string store = "st.global.u32 [%mine], 1;";
  const auto [access, words, written, kind] =
      GENERATE_COPY(table<std::string, std::uint32_t, std::uint32_t, std::optional<Kind>>({
          {load, kWords, kWords, std::nullopt},
          {load, kWords - 1, kWords - 1, Kind::out_of_bounds},
          {load, kWords, kWords - 1, Kind::uninitialized},
          {store, kWords, 0, std::nullopt},
          {store, kWords - 1, 0, Kind::out_of_bounds},
          {"setp.eq.u32 %p0, %t, 0; @%p0 st.global.u32 [%out+" + std::to_string(4 * kWords - 4) +
               "], 2;" + store,
           kWords, 0, Kind::race},
      }));
  const unsigned jobs = GENERATE(1, 3);
  CAPTURE(access, words, written, jobs);
  Device device({.jobs = jobs, .eager_jobs = true});
  Checker checker(device, {});
  const Address buffer = device.allocate({.size = 4 * words})->address;
  checker.assume_written(buffer, 4 * written);
  const auto module = device.load({ptx::Module::parse("test.ptx", test::kernel(access))});
  Launch launch{.kernel = {module, module->find_function("k").value()},
                .grid = {kBlocks},
                .block = {kThreads},
                .arguments = std::vector<std::byte>(8)};
  std::memcpy(launch.arguments.data(), &buffer, sizeof buffer);
  device.submit({launch});
  while (device.advance() == Progress::running) {
  }
  REQUIRE(checker.findings().size() == (kind ? 1 : 0));
  if (kind) CHECK(checker.findings().front().kind == *kind);
}

TEST_CASE("reads that are folded still race, and the same under any number of jobs") {
  constexpr unsigned kPrograms = 8;
  unsigned racy = 0;
  for (unsigned seed = 0; seed < kPrograms; ++seed) {
    CAPTURE(seed);
    const std::vector<std::string> found = findings(gathering_kernel, 2, seed, 1, false);
    REQUIRE(found.empty() == findings(gathering_kernel, 2, seed, 1, true).empty());
    REQUIRE(found == findings(gathering_kernel, 2, seed, 3, false));
    racy += found.empty() ? 0 : 1;
  }
  CHECK(racy > 1);
  CHECK(racy < kPrograms);
}

}  // namespace
}  // namespace warpstep::checks
