// Blocks that run in parallel must leave what they would have left one after the other.
#include <algorithm>
#include <bit>

#include "tests/interpreter/bench.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::test {
namespace {

constexpr std::uint32_t kBlocks = 96;
constexpr std::uint32_t kThreads = 72;
constexpr std::uint32_t kAll = kBlocks * kThreads;

struct Printed : Observer {
  void on_output(std::string_view more) override { text += more; }
  std::string text;
};

struct Outcome {
  Progress progress;
  Words words;
  std::string fault;
  std::string printed;
  std::uint64_t blocks_run_ahead;
};

Outcome outcome(const std::string& ptx, unsigned jobs) {
  Bench bench(ptx, kAll + 64, {.jobs = jobs, .eager_jobs = true});
  Printed printed;
  bench.device.add_observer(printed);
  bench.submit(kBlocks, kThreads);
  const Progress progress = bench.run(kBlocks, kThreads);
  return {progress, bench.words(), bench.device.fault() ? bench.device.fault()->explanation : "",
          printed.text, bench.device.blocks_run_ahead()};
}

/// Launches the kernel twice, with one job and with four, and returns the second outcome.
Outcome compared(const std::string& body, const std::string& before = "") {
  const Outcome serial = outcome(kernel(body, before), 1);
  Outcome parallel = outcome(kernel(body, before), 4);
  CHECK(serial.blocks_run_ahead == 0);
  CHECK(parallel.progress == serial.progress);
  CHECK((parallel.words == serial.words));
  CHECK(parallel.fault == serial.fault);
  CHECK(parallel.printed == serial.printed);
  return parallel;
}

TEST_CASE("independent blocks all run ahead, though they share lines and update in place") {
  const Outcome updated = compared(
      "ld.global.u32 %r2, [%mine];\nadd.u32 %r2, %r2, %t;\nst.global.u32 [%mine], %r2;\n"
      "ld.global.u16 %r3, [%mine];\nst.global.u8 [%mine+3], %r3;");
  CHECK(updated.words[301] == (602U | 602U << 24));
  CHECK(updated.blocks_run_ahead == 2 * kBlocks);
}

TEST_CASE("float atomics are added in the order of their blocks") {
  const Outcome sum = compared(
      "cvt.rn.f32.u32 %r2, %t;\nmul.f32 %r2, %r2, 0f3dcccccd;\natom.global.add.f32 %r3, [%out], "
      "%r2;");
  float expected = 0;
  for (std::uint32_t t = 0; t < 2 * kAll; ++t) expected += static_cast<float>(t % kAll) * 0.1F;
  CHECK(sum.words[0] == std::bit_cast<std::uint32_t>(expected));
  CHECK(sum.blocks_run_ahead == 2 * kBlocks);
}

TEST_CASE("sums in a small table keep their order with other atomics") {
  const std::string ptx = kernel(
      "mul.lo.u32 %r2, %t, %t;\nrem.u32 %r2, %r2, 201;\nmad.wide.u32 %rd1, %r2, 4, %out;\n"
      "red.global.add.u32 [%rd1], %t;\nrem.u32 %r3, %t, 50;\nsetp.eq.u32 %p0, %r3, 0;\n"
      "@%p0 red.global.xor.b32 [%rd1], %t;\n@!%p0 red.global.add.u32 [%rd1], 3;");
  Bench serial(ptx, 201);
  Bench parallel(ptx, 201, {.jobs = 4, .eager_jobs = true});
  serial.run(kBlocks, kThreads);
  parallel.run(kBlocks, kThreads);
  CHECK(parallel.words() == serial.words());
  CHECK(parallel.device.blocks_run_ahead() == kBlocks);
}

TEST_CASE("whole rows that are stored twice, or read back, keep the last value") {
  const Outcome rows = compared(
      "mul.wide.u32 %rd1, %r0, 256;\nmov.u32 %r2, %tid.x;\nsetp.ge.u32 %p0, %r2, 64;\n@%p0 ret;\n"
      "mad.wide.u32 %rd1, %r2, 4, %rd1;\nadd.u64 %rd1, %rd1, %out;\nst.global.u32 [%rd1], 5;\n"
      "st.global.u32 [%rd1], 6;\nld.global.u32 %r3, [%rd1];\nst.global.u32 [%rd1], 9;\n"
      "st.global.u8 [%rd1+1], %r3;");
  CHECK(rows.words[64 * kBlocks - 1] == 0x609);
  CHECK(rows.blocks_run_ahead == 2 * kBlocks);
}

TEST_CASE("sums are not merged across another kind of atomic") {
  const Outcome sums = compared(
      "mov.u32 %r2, %laneid;\nmad.wide.u32 %rd1, %r2, 4, %out;\nred.global.add.u32 [%rd1], 3;\n"
      "red.global.add.u32 [%rd1], %r0;\nred.global.xor.b32 [%rd1], %t;\nred.global.add.u32 [%rd1], "
      "1;");
  CHECK(sums.blocks_run_ahead == 2 * kBlocks);
}

TEST_CASE("of blocks that store to one place, the last wins") {
  const Outcome last = compared("st.global.u32 [%out], %r0;");
  CHECK(last.words[0] == kBlocks - 1);
  CHECK(last.blocks_run_ahead == 2 * kBlocks);
}

TEST_CASE("a block that reads what an earlier one wrote sees it") {
  const Outcome chain = compared(
      "ld.global.u32 %r2, [%mine];\nadd.u32 %r2, %r2, 1;\nst.global.u32 [%mine+256], %r2;");
  CHECK(chain.words[64 * 100] == 100);
}

TEST_CASE("tickets from an atomic go in order") {
  const Outcome tickets =
      compared("atom.global.add.u32 %r2, [%out], 1;\nst.global.u32 [%mine+4], %r2;");
  CHECK(tickets.words[1 + 5000] == kAll + 5000);
}

TEST_CASE("a sum that is also read is not left for later") {
  const Outcome sums = compared(
      "red.global.add.u32 [total], 1;\nld.global.u32 %r2, [total];\nst.global.u32 [%mine], %r2;",
      ".global .u32 total;");
  CHECK(sums.words[kThreads] == kAll + kThreads + 32);
}

TEST_CASE("blocks may wait for earlier and for later ones") {
  const char* other = GENERATE("sub.u32 %r2, %r0, 1;", "xor.b32 %r2, %r0, 1;");
  const char* load = GENERATE("ld.volatile.global", "ld.acquire.gpu.global");
  const Outcome waited = compared(
      std::string(other) +
      "\nmul.wide.u32 %rd1, %r0, 4;\nadd.u64 %rd1, %rd1, %out;\nadd.u32 %r4, %r0, 1;\n"
      "st.volatile.global.u32 [%rd1], %r4;\nsetp.lt.s32 %p0, %r2, 0;\n@%p0 ret;\n"
      "mul.wide.u32 %rd2, %r2, 4;\nadd.u64 %rd2, %rd2, %out;\nL: " +
      load +
      ".u32 %r3, [%rd2];\nsetp.eq.u32 %p0, %r3, 0;\n@%p0 bra L;\nst.global.u32 [%rd1+1024], %r3;");
  CHECK(waited.progress == Progress::done);
  CHECK(waited.words[256 + 7] == 7);
}

TEST_CASE("blocks too large to keep several of take their turns") {
  const auto blocks_run_ahead = [](const std::string& local_bytes) {
    Bench bench(kernel(".local .align 4 .b8 stack[" + local_bytes +
                       "];\nst.local.u32 [stack], %t;\nld.local.u32 %r2, [stack];\n"
                       "st.global.u32 [%mine], %r2;"),
                512, {.jobs = 4, .eager_jobs = true});
    CHECK(bench.run(2, 256) == Progress::done);
    CHECK(bench.words()[511] == 511);
    return bench.device.blocks_run_ahead();
  };
  CHECK(blocks_run_ahead("4000") == 2);
  CHECK(blocks_run_ahead("400000") == 0);
}

TEST_CASE("a fault stops the grid at the same block") {
  const Outcome faulted = compared(
      "st.global.u32 [%mine], 1;\nsetp.eq.u32 %p0, %r0, 50;\nmov.u64 %rd1, 8;\n"
      "@%p0 st.global.u32 [%rd1], 1;");
  CHECK(faulted.fault.find("illegal") != std::string::npos);
  CHECK(faulted.words[50 * kThreads] == 1);
  CHECK(faulted.words[51 * kThreads] == 0);
  CHECK(faulted.blocks_run_ahead == 50);
}

TEST_CASE("a fault that only stale memory would cause does not happen") {
  // Each block follows a pointer that the one before it stored.
  const Outcome followed = compared(
      "mul.wide.u32 %rd1, %r0, 8;\nadd.u64 %rd1, %rd1, %out;\nst.global.u64 [%rd1+8], %out;\n"
      "setp.eq.u32 %p0, %r0, 0;\n@%p0 ret;\nld.global.u64 %rd2, [%rd1];\nst.global.u32 [%rd2], "
      "%r0;");
  CHECK(followed.fault.empty());
  CHECK(followed.words[0] == kBlocks - 1);
}

TEST_CASE("votes at a barrier do not outlive a batch that was abandoned") {
  const Outcome counted = compared(
      "setp.eq.u32 %p1, %t, %t;\nmov.u32 %r2, %tid.x;\nsetp.ge.u32 %p0, %r2, 16;\n@%p0 bra B;\n"
      "barrier.red.popc.u32 %r4, 0, %p1;\nbra E;\nB: ld.global.u32 %r3, [%mine];\n"
      "st.global.u32 [%mine], %r3;\nbarrier.red.popc.u32 %r4, 0, %p1;\nE: st.global.u32 [%mine], "
      "%r4;");
  CHECK(std::count(counted.words.begin(), counted.words.end(), kThreads) == kAll);
}

TEST_CASE("a block that recurses without end on a stale value is stopped") {
  // Each block leaves 56 for the next, and calls a tree of depth 60 less what it was left.
  const Outcome ended = compared(
      "mad.wide.u32 %rd1, %r0, 4, %out;\nst.global.u32 [%rd1+4], 56;\nld.global.u32 %r2, [%rd1];\n"
      "setp.eq.u32 %p0, %r0, 0;\nselp.u32 %r2, 56, %r2, %p0;\nsub.u32 %r3, 60, %r2;\ncall tree, "
      "(%r3);",
      ".func tree(.reg .b32 n) {\n.reg .b32 m;\n.reg .pred p;\nsetp.eq.u32 p, n, 0;\n@p ret;\n"
      "sub.u32 m, n, 1;\ncall tree, (m);\ncall tree, (m);\nret;\n}");
  CHECK(ended.progress == Progress::done);
}

TEST_CASE("printed text keeps its order") {
  const Outcome talk = compared(
      ".local .align 4 .b32 values;\nrem.u32 %r2, %t, 2000;\nsetp.ne.u32 %p0, %r2, 0;\n@%p0 ret;\n"
      "st.local.u32 [values], %t;\ncvta.local.u64 %rd1, values;\ncvta.global.u64 %rd2, format;\n"
      "{\n.param .b64 a;\n.param .b64 b;\n.param .b32 c;\nst.param.b64 [a], %rd2;\n"
      "st.param.b64 [b], %rd1;\ncall (c), vprintf, (a, b);\n}",
      ".global .b8 format[4] = {37, 100, 32, 0};\n"
      ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 v);");
  CHECK(talk.printed == "0 2000 4000 6000 0 2000 4000 6000 ");
  CHECK(talk.blocks_run_ahead == 2 * (kBlocks - 4));
}

}  // namespace
}  // namespace warpstep::test
