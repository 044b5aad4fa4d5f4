// The PTX manual's memory consistency model, with a program on each side of each rule. The numbers
// are those of its sections.
#include <fmt/core.h>

#include <regex>

#include "tests/checks/checked_bench.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

/// Where the second thread is, as its number in a grid of two clusters of two blocks of two warps.
enum Partner : std::uint8_t { kWarp = 32, kBlock = 64, kCluster = 128 };

/// In the two threads' code, `<A|B>` stands for A in the racy program and for B in the correct one.
struct Litmus {
  std::string rule;
  Partner partner;
  std::string first;
  std::string second;
  /// Part of the message, and part of the advice.
  std::string message;
  std::string fix;
  bool needs_strict = false;
};

// Each block has a tile and an mbarrier, which expects one arrival. %r10 and %r11 are the addresses
// of the first block's, and %r12 and %r13 those of the second's. A tensor map is at %rd5.
constexpr const char* kSetUp = R"(
  mov.u32 %r2, %tid.x;
  setp.eq.u32 %p0, %r2, 0;
  @%p0 mbarrier.init.shared.b64 [gate], 1;
  @%p0 st.shared.v4.u32 [tile], {0, 0, 0, 0};
  fence.proxy.async;
  mov.u32 %r8, tile;
  mov.u32 %r9, gate;
  mapa.shared::cluster.u32 %r10, %r8, 0;
  mapa.shared::cluster.u32 %r11, %r9, 0;
  mapa.shared::cluster.u32 %r12, %r8, 1;
  mapa.shared::cluster.u32 %r13, %r9, 1;
  add.u64 %rd5, %out, 256;
  barrier.cluster.arrive;
  barrier.cluster.wait;
)";

std::string expand(std::string code, bool is_racy) {
  const std::vector<std::pair<const char*, const char*>> macros = {
      {R"(<([^|<>]*)\|([^|<>]*)>)", is_racy ? "$1" : "$2"},
      {R"(\bREAD\b)", "ld.global.u32 %r3, [%out]; USE"},
      {R"(\bWRITE\b)", "st.global.u32 [%out], 1;"},
      {R"(\bUSE\b)", "st.global.u32 [%mine+512], %r3;"},
      {R"(\bFLAG\b)", "[%out+16]"},
      {R"(\bMEET\b)", "barrier.sync 1, 64;"},
      {R"(UNTIL\((\d), ([^()]*)\))", "{ L: $2; setp.ne.u32 %p1, %r4, $1; @%p1 bra L; }"},
      {R"(WAIT\(([^()]*)\))",
       "{ L: mbarrier.try_wait.parity$1.shared.b64 %p1, [gate], 0; @!%p1 bra L; }"},
      {R"(\bBULK_STORE\b)",
       "cp.async.bulk.global.shared::cta.bulk_group [%out+32], [tile], 16; DRAIN"},
      {R"(\bBULK_LOAD\b)",
       "EXPECT cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%out], "
       "16, [gate];"},
      {R"(\bTENSOR_LOAD\b)",
       "EXPECT cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [tile], "
       "[%rd5, {0}], [gate];"},
      {R"(\bEXPECT\b)", "mbarrier.arrive.expect_tx.shared.b64 _, [gate], 16;"},
      {R"(\bDRAIN\b)", "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"},
      {R"(\bMAKE_MAP\b)",
       "SET(elemtype, 2) SET(rank, 0) SET(box_dim, 0, 4) SET(global_dim, 0, 4) "
       "SET(element_stride, 0, 1) AIM"},
      {R"(SET\((\w+), ([^()]*)\))", "tensormap.replace.tile.$1.global.b1024.b32 [%rd5], $2;"},
      {R"(\bAIM\b)", "tensormap.replace.tile.global_address.global.b1024.b64 [%rd5], %out;"},
      {R"(RELEASE_MAP\((\w+)\))", "fence.proxy.tensormap::generic.release.$1;"},
      {R"(ACQUIRE_MAP\(([^()]*)\))", "fence.proxy.tensormap::generic.acquire.gpu [$1], 128;"},
  };
  for (const auto& [pattern, text] : macros)
    code = std::regex_replace(code, std::regex(pattern), text);
  return code;
}

std::string module_of(const Litmus& litmus, bool is_racy) {
  const std::string threads = fmt::format(
      "setp.eq.u32 %p0, %t, {};\n@%p0 bra SECOND;\nsetp.ne.u32 %p0, %t, 0;\n@%p0 ret;\n{}\n"
      "bra END;\nSECOND:\n{}\nEND:\nbarrier.cluster.arrive;\nbarrier.cluster.wait;",
      +litmus.partner, litmus.first, litmus.second);
  std::string text =
      test::kernel(kSetUp + expand(threads, is_racy),
                   ".shared .align 128 .b8 tile[128];\n.shared .align 8 .b64 gate;\n");
  text.replace(text.find("8.0"), 3, "8.6");
  return text.replace(text.find("sm_90"), 5, "sm_90a");
}

std::vector<Finding> findings_of(const std::string& ptx, std::uint64_t seed, bool is_strict) {
  constexpr std::uint64_t kBytes = 2048;
  DeviceOptions options{.fidelity = seed == 1 ? Fidelity::exact : Fidelity::optimized};
  options.schedule.seed = seed;
  test::CheckedBench bench(ptx, kBytes, options, {.strict = is_strict});
  bench.checker.assume_written(bench.buffer, kBytes);
  bench.cluster = {2};
  bench.run(4, 64);
  if (bench.device.fault()) FAIL_CHECK(bench.device.fault()->explanation);
  return bench.checker.findings();
}

const std::string kRelease = "st.release.gpu.global.u32 FLAG, 1;";
const std::string kAcquire = "UNTIL(1, ld.acquire.gpu.global.u32 %r4, FLAG)";
const std::string kSet = "st.relaxed.gpu.global.u32 FLAG, 1;";
const std::string kSee = "UNTIL(1, ld.relaxed.gpu.global.u32 %r4, FLAG)";

// clang-format off
const std::vector<Litmus> kLitmuses = {
  {"8.2.1 overlap", kCluster, "WRITE", "st.global.u8 [%out+<3|4>], 2;", "another block"},
  {"8.2.4 a vector is its scalars", kCluster,
   "st.relaxed.gpu.global.v2.u32 [%out], {1, 2};", "<ld.relaxed.gpu.global.u64 %rd3, [%out]|ld.relaxed.gpu.global.u32 %r3, [%out+4]>;", "of another size", "same size"},
  {"8.3 causality crosses state spaces", kWarp,
   "WRITE <|fence.acq_rel.cta;> st.relaxed.cta.shared.u32 [tile], 1;", "UNTIL(1, ld.acquire.cta.shared.u32 %r4, [tile]) READ", "another warp"},
  {"8.4.1 mmio is strong", kCluster,
   "st<|.mmio.relaxed.sys>.global.u32 [%out], 1;", "ld.mmio.relaxed.sys.global.u32 %r3, [%out];", "another block"},
  {"8.4.2 volatile is relaxed", kCluster,
   "WRITE <|fence.acq_rel.gpu;> st.volatile.global.u32 FLAG, 1;", "UNTIL(1, ld.volatile.global.u32 %r4, FLAG) fence.acq_rel.gpu; READ", "another block"},
  {"8.5 the block's scope", kBlock,
   "red.relaxed.<cta|cluster>.global.add.u32 [%out], 1;", "red.relaxed.sys.global.add.u32 [%out], 1;", "block-scope", "scope"},
  {"8.5 the cluster's scope", kCluster,
   "red.relaxed.<cluster|gpu>.global.add.u32 [%out], 1;", "red.relaxed.sys.global.add.u32 [%out], 1;", "cluster-scope", "scope"},
  {"8.7.1 two reads do not conflict", kCluster, "READ", "<WRITE|READ>", "another block"},
  {"8.7.2 atomics of two sizes exclude each other", kCluster,
   "red.global.add.u64 [%out], 1;", "<ld.relaxed.gpu.global.u32 %r3, [%out]|red.global.add.u32 [%out], 1>;", "of another size", "same size"},
  {"8.8 a release operation", kCluster, "WRITE <" + kSet + "|" + kRelease + ">", kAcquire + "READ", "another block"},
  {"8.8 a release and then a write of the same word", kCluster,
   "WRITE st.release.gpu.global.u32 [%out+<20|16>], 2;" + kSet, kAcquire + "READ", "another block"},
  {"8.8 such a pattern covers only what precedes its start", kCluster,
   "<|WRITE> st.release.gpu.global.u32 FLAG, 2; <WRITE|> " + kSet, kAcquire + "READ", "another block"},
  {"8.8 a fence and then a write", kCluster, "WRITE fence.<acquire|release>.gpu;" + kSet, kAcquire + "READ", "another block"},
  {"8.8 an acquire operation", kCluster, "WRITE " + kRelease, "UNTIL(1, ld.<relaxed|acquire>.gpu.global.u32 %r4, FLAG) READ", "another block"},
  {"8.8 a read and then an acquire of the same word", kCluster,
   "WRITE " + kRelease, kSee + "st.relaxed.gpu.global.u32 FLAG, 2; ld.acquire.gpu.global.u32 %r4, [%out+<20|16>]; READ", "another block"},
  {"8.8 a read and then a fence", kCluster, "WRITE " + kRelease, kSee + "fence.<release|acquire>.gpu; READ", "another block"},
  {"8.9.1.1 a copy is not in program order", kWarp,
   "cp.async.ca.shared.global [tile], [%out], 4; <|cp.async.wait_all;> ld.shared.u32 %r3, [tile]; USE", "", "asynchronous"},
  {"8.9.1.1 cp.async's arrival releases only the copies", kWarp,
   "cp.async.ca.shared.global [tile], [%out], 4; st.shared.u32 [tile+4], 1; <cp.async.mbarrier.arrive.noinc.shared.b64 [gate];|cp.async.mbarrier.arrive.shared.b64 [gate]; mbarrier.arrive.shared.b64 _, [gate];> cp.async.wait_all;",
   "WAIT() ld.shared.v2.u32 {%r3, %r4}, [tile]; add.u32 %r3, %r3, %r4; USE", "does not release", "mbarrier.arrive"},
  {"8.9.1.1 nor does a bulk copy's completion release more", kWarp,
   "<|st.shared.u32 [tile+16], 1;> EXPECT <st.shared.u32 [tile+16], 1;|> cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%out], 16, [gate];",
   "WAIT() ld.shared.u32 %r3, [tile+16]; USE", "does not release", "mbarrier.arrive"},
  {"8.9.2 an atomic carries a release on, and a store does not", kCluster,
   "WRITE st.release.gpu.global.u32 [%out+20], 1;" + kSet,
   kSee + "<st.relaxed.gpu.global.u32|red.relaxed.gpu.global.add.u32> [%out+20], 2; ld.acquire.gpu.global.u32 %r4, [%out+20]; READ", "another block"},
  {"8.9.3 the order of two fence.sc may be either", kCluster,
   "WRITE fence.sc.gpu; <|" + kSet + ">", "<|" + kSee + "> fence.sc.gpu; READ", "another block"},
  {"8.9.4 an arrival at a barrier waits for nothing", kWarp, "WRITE MEET", "barrier.<arrive|sync> 1, 64; READ", "another warp"},
  {"8.9.4 the cluster's barrier", kBlock,
   "WRITE barrier.cluster.arrive<.relaxed|>; barrier.cluster.wait;", "barrier.cluster.arrive; barrier.cluster.wait; READ", "another block"},
  {"8.9.4 both ends of a pattern are morally strong", kCluster,
   "WRITE fence.acq_rel.<cluster|gpu>;" + kSet, kSee + "fence.acq_rel.sys; READ", "another block"},
  {"8.9.4 an arrival's scope", kBlock,
   "WRITE mbarrier.arrive<|.release.cluster>.shared::cluster.b64 _, [%r13];", "WAIT(.acquire.cluster) READ", "outside the scope", ".release.cluster"},
  {"8.9.4 a wait's scope", kBlock,
   "st.shared::cluster.u32 [%r12], 1; mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r13];", "WAIT(<|.acquire.cluster>) ld.shared.u32 %r3, [tile]; USE", "outside the scope", ".acquire.cluster"},
  {"8.9.4 a buffer is handed back at block scope", kBlock,
   "READ mbarrier.arrive<|.release.cluster>.shared::cluster.b64 _, [%r13];", "WAIT(.acquire.cluster) WRITE", "outside the scope", ".release.cluster", true},
  {"8.9.4 a relaxed wait", kWarp, "WRITE mbarrier.arrive.shared.b64 _, [gate];", "WAIT(.relaxed.cta) <|fence.acquire.cta;> READ", "another warp"},
  {"8.9.5 a write that a load has observed", kCluster,
   "st.relaxed.gpu.global.u32 [%out], 1;" + kSet, "UNTIL(1, ld.relaxed.gpu.global.u32 %r4, <FLAG|[%out]>) st.global.u32 [%out], 0;", "another block"},
  {"8.9.5 but not one that came after it", kCluster,
   kSee + "st.relaxed.gpu.global.u32 [%out], 1; st.relaxed.gpu.global.u32 [%out+20], 1;",
   "ld.relaxed.gpu.global.u32 %r4, [%out];" + kSet + "UNTIL(1, ld.relaxed.gpu.global.u32 %r4, [%out+<20|0>]) READ", "another block"},
  {"8.9.5 a write that an atomic has observed", kCluster,
   "red.global.add.u32 [%out], 1;" + kSet, kSee + "<red.global.add.u32 [%out], 1;|atom.global.add.u32 %r3, [%out], 1; USE> st.global.u32 [%out], 0;", "another block"},
  {"8.11.1 a reduction acquires nothing", kCluster,
   "WRITE st.release.gpu.global.u32 [%out+20], 1;" + kSet, kSee + "<|atom.relaxed.gpu.global.add.u32 %r4, [%out+20], 0;> red.relaxed.gpu.global.add.u32 [%out+20], 0; fence.acquire.gpu; READ", "another block"},

  {"fence.mbarrier_init covers mbarrier.init alone", kBlock,
   "<st.shared.u32 [tile+32], 1|mbarrier.init.shared.b64 [tile+32], 1>; fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;",
   "barrier.cluster.arrive; barrier.cluster.wait; <ld.shared::cluster.u32 %r3, [%r10+32]; USE|mbarrier.arrive.shared::cluster.b64 _, [%r10+32];>", "restricted fence", "fence.acq_rel.cluster"},
  {".sync_restrict covers shared memory alone", kBlock,
   "WRITE st.shared.u32 [tile], 1; fence.release.sync_restrict::shared::cta.cluster; mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [%r13];",
   "WAIT(.relaxed.cluster) fence.acquire.sync_restrict::shared::cluster.cluster; <READ|ld.shared::cluster.u32 %r3, [%r10]; USE>", "restricted fence", "shared memory"},

  {"ld.global.nc sees no write of its launch", kWarp, "WRITE MEET", "MEET ld.global<.nc|>.u32 %r3, [%out]; USE", "read-only cache", "__restrict__"},
  {"not even the thread's own", kWarp, "<WRITE|> ld.global.nc.u32 %r3, [%out]; USE <|WRITE>", "", "read-only cache", "__ldg"},
  {"and only its own write may follow", kWarp, "ld.global.nc.u32 %r3, [%out]; USE <|WRITE> MEET", "MEET WRITE", "read-only cache", "__ldg"},

  {"8.6 a bulk copy of shared memory", kWarp, "st.shared.u32 [tile], 1; <|fence.proxy.async;> MEET", "MEET BULK_STORE", "no proxy fence", "fence.proxy.async"},
  {"8.6 the fence lies between the two", kWarp, "st.shared.u32 [tile], 1; MEET", "<fence.proxy.async; MEET|MEET fence.proxy.async;> BULK_STORE", "no proxy fence", "fence.proxy.async"},
  {"8.6 the fence is for that state space", kWarp, "WRITE fence.proxy.async.<shared::cta|global>; BULK_LOAD WAIT()", "", "no proxy fence", "state space"},
  {"8.6 the fence alone orders no threads", kWarp, "st.shared.u32 [tile], 1; fence.proxy.async; <|MEET>", "<|MEET> BULK_STORE", "asynchronous"},
  {"8.6 another block's write", kCluster, "WRITE " + kRelease, kAcquire + "<|fence.proxy.async;> BULK_LOAD WAIT()", "no proxy fence", "fence.proxy.async"},
  {"8.6 a bulk copy over what was read", kWarp, "ld.shared.u32 %r3, [tile]; USE <|fence.proxy.async;> BULK_LOAD WAIT()", "", "no proxy fence", "fence.proxy.async", true},
  {"8.6 a bulk copy of what cp.async wrote", kWarp, "cp.async.ca.shared.global [tile], [%out], 4; cp.async.wait_all; <|fence.proxy.async;> BULK_STORE", "", "no proxy fence", "after the wait", true},
  {"a tensor map is released", kWarp, "MAKE_MAP <|RELEASE_MAP(gpu)> ACQUIRE_MAP(%rd5) TENSOR_LOAD WAIT()", "", "no tensormap fences", "release"},
  {"and that map is acquired", kWarp, "MAKE_MAP RELEASE_MAP(gpu) MEET", "MEET ACQUIRE_MAP(<%out|%rd5>) TENSOR_LOAD WAIT()", "no tensormap fences", "acquire"},
  {"by the block that uses it", kCluster, "MAKE_MAP RELEASE_MAP(gpu) ACQUIRE_MAP(%rd5)" + kRelease, kAcquire + "<|ACQUIRE_MAP(%rd5)> TENSOR_LOAD WAIT()", "no tensormap fences", "each block"},
  {"within the release's scope", kCluster, "MAKE_MAP RELEASE_MAP(<cta|gpu>)" + kRelease, kAcquire + "ACQUIRE_MAP(%rd5) TENSOR_LOAD WAIT()", "no tensormap fences", "release"},
  {"a map is in use until its copy is done", kWarp, "MAKE_MAP RELEASE_MAP(gpu) ACQUIRE_MAP(%rd5) TENSOR_LOAD <AIM WAIT()|WAIT() AIM>", "", "still be in flight", "Wait for the copy"},
  {"a bulk group covers a load's map only on GPUs", kWarp, "MAKE_MAP RELEASE_MAP(gpu) ACQUIRE_MAP(%rd5) TENSOR_LOAD <DRAIN|WAIT()> AIM WAIT()", "", "still be in flight", "Wait for the copy", true},
};
// clang-format on

TEST_CASE("each rule of the memory model tells a race from its fix") {
  for (const Litmus& litmus : kLitmuses) {
    const std::string racy = module_of(litmus, true);
    const std::string correct = module_of(litmus, false);
    for (const std::uint64_t seed : {0, 1, 2}) {
      CAPTURE(litmus.rule, seed);
      for (const Finding& finding : findings_of(correct, seed, true)) FAIL_CHECK(finding.message);
      if (litmus.needs_strict) CHECK(findings_of(racy, seed, false).empty());
      const std::vector<Finding> findings = findings_of(racy, seed, litmus.needs_strict);
      CHECK_FALSE(findings.empty());
      for (const Finding& finding : findings) {
        CAPTURE(finding.message, finding.fix);
        CHECK(finding.kind == Kind::race);
        if (seed != 0) continue;
        CHECK(finding.message.find(litmus.message) != std::string::npos);
        CHECK(finding.fix.find(litmus.fix) != std::string::npos);
      }
    }
  }
}

}  // namespace
}  // namespace warpstep::checks
