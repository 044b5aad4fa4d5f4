#include <algorithm>

#include "interpreter/execution/warp_context.hpp"
#include "tests/interpreter/bench.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::test {
namespace {

void expect_in_every_mode(const std::string& ptx, std::uint32_t blocks, std::uint32_t threads,
                          const Words& expected) {
  for (const std::uint64_t seed : {0, 1, 2, 3}) {
    for (const DeviceOptions& options : every_mode({.seed = seed})) {
      CAPTURE(seed, name_of(options.isa), options.fidelity);
      Bench bench(ptx, expected.size(), options);
      REQUIRE(bench.run(blocks, threads) == Progress::done);
      REQUIRE((bench.device.fault() ? bench.device.fault()->explanation : "").empty());
      REQUIRE(bench.words() == expected);
    }
  }
}

Fault fault_of(const std::string& ptx) {
  Bench bench(ptx, 64);
  REQUIRE(bench.run(1, 64) == Progress::done);
  return bench.device.fault().value();
}

const char* const kSpinLock = R"(
TRY:
  atom.global.cas.b32 %r2, [%out], 0, 1;
  setp.ne.u32 %p0, %r2, 0;
  @%p0 bra TRY;
  ld.volatile.global.u32 %r3, [%out+4];
  add.u32 %r3, %r3, 1;
  st.volatile.global.u32 [%out+4], %r3;
  atom.global.exch.b32 %r4, [%out], 0;)";

TEST_CASE("lanes meet again after a branch and after an uneven loop") {
  expect_in_every_mode(kernel(R"(
  and.b32 %r2, %t, 3;
LOOP:
  setp.eq.u32 %p0, %r2, 0;
  @%p0 bra DONE;
  sub.u32 %r2, %r2, 1;
  bra LOOP;
DONE:
  activemask.b32 %r3;
  st.global.u32 [%mine], %r3;)"),
                       1, 40, words_of(40, [](unsigned t) { return t < 32 ? ~0U : 0xffU; }));
}

TEST_CASE("a shuffle joins lanes that stand at different statements") {
  expect_in_every_mode(kernel(R"(
  and.b32 %r2, %t, 1;
  setp.eq.u32 %p0, %r2, 0;
  add.u32 %r5, %t, 100;
  @%p0 bra EVEN;
  shfl.sync.bfly.b32 %r3, %t, 1, 31, -1;
  bra DONE;
EVEN:
  shfl.sync.bfly.b32 %r3, %r5, 1, 31, -1;
DONE:
  st.global.u32 [%mine], %r3;)"),
                       1, 32, words_of(32, [](unsigned t) { return t % 2 != 0 ? t + 99 : t + 1; }));
}

TEST_CASE("recursion keeps each call's registers and local memory") {
  const std::string sum = R"(
.func (.param .b32 result) sum(.param .b32 n) {
  .local .b32 kept;
  .reg .b32 %n, %less, %rest, %again;
  .reg .pred %zero;
  ld.param.b32 %n, [n];
  st.local.b32 [kept], %n;
  st.param.b32 [result], 0;
  setp.eq.u32 %zero, %n, 0;
  @%zero ret;
  sub.u32 %less, %n, 1;
  { .param .b32 a; .param .b32 r;
    st.param.b32 [a], %less;
    call (r), sum, (a);
    ld.param.b32 %rest, [r]; }
  ld.local.b32 %again, [kept];
  add.u32 %rest, %rest, %n;
  add.u32 %rest, %rest, %again;
  st.param.b32 [result], %rest;
  ret;
})";
  expect_in_every_mode(kernel(R"(
  { .param .b32 a; .param .b32 r;
    st.param.b32 [a], %t;
    call (r), sum, (a);
    ld.param.b32 %r2, [r]; }
  st.global.u32 [%mine], %r2;)",
                              sum),
                       1, 64, words_of(64, [](unsigned t) { return t * (t + 1); }));
}

TEST_CASE("a barrier opens when the warps that it waits for end") {
  expect_in_every_mode(kernel(R"(
  setp.ge.u32 %p0, %t, 40;
  @%p0 exit;
  setp.lt.u32 %p1, %t, 35;
  bar.red.popc.u32 %r2, 0, %p1;
  st.global.u32 [%mine], %r2;)"),
                       1, 96, words_of(96, [](unsigned t) { return t < 40 ? 35 : 0; }));
}

TEST_CASE("a register that is never written reads zero") {
  expect_in_every_mode(kernel(R"(
  setp.lt.u32 %p0, %t, 5;
  @%p0 mov.u32 %r9, 7;
  st.global.u32 [%mine], %r9;)"),
                       3, 32, words_of(96, [](unsigned t) { return t < 5 ? 7 : 0; }));
}

TEST_CASE("a spin lock inside a warp finishes") {
  expect_in_every_mode(kernel(kSpinLock), 2, 48, {0, 96});
}

TEST_CASE("under the stack model the same lock is never released") {
  Bench bench(kernel(kSpinLock), 2, {.schedule = {.simt = Simt::stack}});
  bench.submit(1, 32);
  Progress progress = Progress::running;
  while (progress == Progress::running) progress = bench.device.advance(kAllWork, false);
  REQUIRE(progress == Progress::waiting_for_host);
  REQUIRE(bench.words() == Words{1, 0});
}

TEST_CASE("a block that waits for a later one lets it start") {
  expect_in_every_mode(kernel(R"(
  setp.eq.u32 %p0, %t, 19;
  @%p0 bra SET;
WAIT:
  ld.acquire.gpu.u32 %r2, [%mine+4];
  setp.eq.u32 %p1, %r2, 0;
  @%p1 bra WAIT;
SET:
  add.u32 %r2, %r2, 1;
  st.release.gpu.u32 [%mine], %r2;)"),
                       20, 1, words_of(20, [](unsigned t) { return 20 - t; }));
}

TEST_CASE("warps that wait at different barriers are a deadlock") {
  Bench bench(kernel("shr.u32 %r2, %t, 5;\nbar.sync %r2;"), 1);
  REQUIRE(bench.run(1, 64) == Progress::deadlock);
}

TEST_CASE("a grid of many blocks keeps few of them resident") {
  Bench bench(kernel("red.global.add.u32 [%out], 1;"), 1);
  REQUIRE(bench.run(100'000, 32) == Progress::done);
  REQUIRE(bench.words() == Words{3'200'000});
  REQUIRE(bench.device.blocks().size() == 1);
}

TEST_CASE("a fault names its lane, address and line") {
  const Fault fault = fault_of(
      kernel("setp.eq.u32 %p0, %t, 37;\n@%p0 mov.u64 %mine, 8;\nst.global.u32 [%mine], 1;"));
  REQUIRE(fault.kind == Fault::Kind::illegal_address);
  REQUIRE(fault.address == 8);
  REQUIRE_THAT(fault.explanation, has_text("thread (37,0,0)") && has_text("test.ptx:18"));
  REQUIRE(fault_of(kernel("ld.global.u32 %r2, [%mine+2];")).kind ==
          Fault::Kind::misaligned_address);
}

TEST_CASE("an observer that slows nothing down learns where malloc was called") {
  struct Listener : Observer {
    void on_allocate(const Allocation& /*allocation*/, WarpContext* warp) override {
      statement = warp->current->info->origin.statement->name;
    }
    std::string statement;
  } listener;
  Bench bench(
      kernel("call (%rd1), malloc, (16);", ".extern .func (.param .b64 p) malloc(.param .b64 n);"),
      1);
  bench.device.add_observer(listener);
  REQUIRE(bench.run(1, 1) == Progress::done);
  REQUIRE(listener.statement == "call");
}

TEST_CASE("endless recursion is a stack overflow") {
  REQUIRE(fault_of(kernel("call f;", ".func f() { call f; ret; }")).kind ==
          Fault::Kind::stack_overflow);
}

TEST_CASE("an unknown instruction is refused only when it is reached") {
  const auto guarded = [](const std::string& bound) {
    std::string text =
        kernel("setp.gt.u32 %p0, %t, " + bound +
               ";\n@%p0 multimem.st.relaxed.gpu.global.u32 [%mine], 1;\nst.global.u32 [%mine], 1;");
    return text.replace(0, text.find("\n.address_size"), ".version 8.8\n.target sm_100f");
  };
  expect_in_every_mode(guarded("99"), 1, 8, Words(8, 1));
  const Fault fault = fault_of(guarded("9"));
  REQUIRE(fault.kind == Fault::Kind::unsupported);
  REQUIRE_THAT(fault.reason, has_text("multimem.st") && has_text("test.ptx:17"));
}

TEST_CASE("seeds change the order of atomics, and seed 0 keeps index order") {
  const auto tickets = [](std::uint64_t seed) {
    Bench bench(kernel("atom.global.add.u32 %r2, [%out+1024], 1;\nst.global.u32 [%mine], %r2;"),
                257, {.schedule = {.seed = seed}});
    bench.run(4, 64);
    return bench.words();
  };
  const Words in_order = words_of(257, [](unsigned t) { return t; });
  REQUIRE(tickets(0) == in_order);
  REQUIRE(tickets(1) == tickets(1));
  REQUIRE(tickets(1) != tickets(2));
  const Words shuffled = tickets(1);
  REQUIRE(std::is_permutation(shuffled.begin(), shuffled.end(), in_order.begin()));
}

}  // namespace
}  // namespace warpstep::test
