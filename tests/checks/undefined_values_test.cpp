// Unwritten values, through each kind of instruction that passes them on in a way of its own.
#include <fmt/core.h>

#include "interpreter/execution/async_event.hpp"
#include "interpreter/execution/warp_context.hpp"
#include "tests/checks/checked_bench.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

constexpr std::uint32_t kWritten = 2048;

/// The buffer's first 2048 bytes are zeros, and the rest is unwritten. %r2 is unwritten in every
/// thread, and %r3 only in thread 5. %r15 is the address of `tile`, and %r14 is 16 * %t past it.
std::string module_with(const std::string& body) {
  std::string text =
      test::kernel(R"(
  ld.global.u32 %r2, [%mine+2048];
  setp.eq.u32 %p0, %t, 5;
  selp.b32 %r3, %r2, 1, %p0;
  mov.u32 %r15, tile;
  mad.lo.u32 %r14, %t, 16, %r15;
  mov.u32 %r13, 0x3c003c00;
)" + body,
                   ".shared .align 128 .b8 tile[2048];\n.shared .align 8 .b64 gate;\n");
  return text.replace(text.find("sm_90"), 5, "sm_90a");
}

/// Holds each instruction to the effects that it declares.
class DeclaredEffects : public Observer {
 public:
  [[nodiscard]] Interest interest() const override { return {.sync = true, .memory = true}; }
  void on_access(WarpContext& warp, MemoryAccess& access) override {
    const Effects& effects = (issuer_ != nullptr ? issuer_ : warp.current)->info->effects;
    CAPTURE(name_for_messages(*warp.current));
    CHECK((access.mode.kind == AccessKind::load ? effects.memory != MemoryUse::none
                                                : effects.writes_memory()));
    CHECK(access.mode.proxy() == effects.proxy);
  }
  void on_async(WarpContext& /*warp*/, const AsyncEvent& event) override {
    if (event.kind == AsyncEvent::Kind::issue)
      CHECK(event.instruction->info->effects.sync == Sync::async);
    issuer_ = event.kind == AsyncEvent::Kind::land_begin ? event.instruction : nullptr;
  }
  void on_sync(WarpContext& warp, const SyncEvent& event) override {
    const Sync sync = warp.current->info->effects.sync;
    if (event.kind == SyncEvent::Kind::barrier_arrive) CHECK(sync == Sync::block);
    if (event.kind == SyncEvent::Kind::warp_exchange) CHECK(sync == Sync::warp);
    if (event.kind == SyncEvent::Kind::proxy_fence) CHECK(event.proxy == Proxy::async);
  }

 private:
  const Instruction* issuer_ = nullptr;
};

/// `expected` is part of the only finding's message, or empty if there must be none.
void expect(const std::string& body, const std::string& expected, std::uint32_t threads = 32) {
  for (const Fidelity fidelity : {Fidelity::exact, Fidelity::optimized}) {
    CAPTURE(body, fidelity);
    DeclaredEffects declared;
    test::CheckedBench bench(module_with(body), 2 * kWritten, {.fidelity = fidelity});
    bench.checker.assume_written(bench.buffer, kWritten);
    bench.device.add_observer(declared);
    bench.run(1, threads);
    if (bench.device.fault()) FAIL(bench.device.fault()->explanation);
    std::string messages;
    for (const Finding& finding : bench.checker.findings()) messages += finding.message + "\n";
    CAPTURE(messages);
    REQUIRE(bench.checker.findings().size() == (expected.empty() ? 0 : 1));
    CHECK(messages.find(expected) != std::string::npos);
  }
}

/// The threads that meet `test` of %t store a value computed from the register.
std::string used_by(const std::string& test, const std::string& reg) {
  return fmt::format("add.u32 %r12, {}, 1;\nsetp.{};\n@%p1 st.global.u32 [%mine], %r12;\n", reg,
                     test);
}
std::string used_by_thread(unsigned thread, const std::string& reg) {
  return used_by(fmt::format("eq.u32 %p1, %t, {}", thread), reg);
}
std::string used_by_all_but(unsigned thread, const std::string& reg) {
  return used_by(fmt::format("ne.u32 %p1, %t, {}", thread), reg);
}

/// Writes ones to the tile, in rows of 16 bytes, but for one row.
std::string tile_without_row(unsigned row) {
  return fmt::format(
      "setp.ne.u32 %p2, %t, {};\n@%p2 st.shared.v4.u32 [%r14], {{%r13, %r13, %r13, %r13}};\n"
      "bar.sync 0;\n",
      row);
}

constexpr const char* kStored = "is stored to global memory";

TEST_CASE("ldmatrix gives an unwritten row to the lanes that hold it, and names it") {
  const std::string load =
      tile_without_row(3) + "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r4}, [%r14];\n";
  expect(load + used_by_thread(13, "%r4"), "uninitialised byte 52 of tile in shared memory");
  expect(load + used_by("lt.u32 %p1, %t, 12", "%r4"), "");
  expect(load + "st.global.u32 [%mine], %r4;", "");
}

TEST_CASE("stmatrix and movmatrix carry a lane's unwritten register to its place") {
  const std::string store =
      "stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r14], {%r3};\nbar.sync 0;\n"
      "mad.lo.u32 %r5, %t, 4, %r15;\nld.shared.u32 %r4, [%r5];\n";
  expect(store + used_by_thread(5, "%r4"), "in device memory (byte 2068) is stored");
  expect(store + used_by_all_but(5, "%r4"), "");
  const std::string turn = "movmatrix.sync.aligned.m8n8.trans.b16 %r4, %r3;\n";
  expect(turn + used_by_thread(8, "%r4"), kStored);
  expect(turn + used_by_thread(5, "%r4"), "");
}

TEST_CASE("mma spoils the rows and columns that an unwritten element takes part in") {
  const auto product = [](const char* a, const char* b) {
    return fmt::format(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {{%r4, %r5, %r6, %r7}}, {{{}, %r13}}, "
        "{{{}}}, {{%r0, %r0, %r0, %r0}};\n",
        a, b);
  };
  expect(product("%r3", "%r13") + used_by_thread(7, "%r4"), kStored);
  expect(product("%r3", "%r13") + used_by_thread(8, "%r4") + used_by_thread(7, "%r6"), "");
  expect(product("%r0", "%r3") + used_by_thread(0, "%r5"), kStored);
  expect(product("%r0", "%r3") + used_by_thread(0, "%r4"), "");
}

TEST_CASE("a product blames the load that reached the result, and not one that was dropped") {
  const std::string body =
      tile_without_row(0) +
      "ld.shared.u32 %r8, [%r15];\n"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%r4, %r5, %r6, %r7}, {%r2, %r8}, {%r13}, "
      "{%r0, %r0, %r0, %r0};\n";
  expect(body + used_by_thread(0, "%r4"), "in device memory");
  expect(body + used_by_thread(0, "%r6"), "in shared memory");
}

TEST_CASE("wmma loads and stores follow unwritten elements") {
  const auto round_trip = [](unsigned offset, const char* change) {
    constexpr const char* kFragment = "{%r4, %r5, %r6, %r7, %r8, %r9, %r10, %r11}";
    return fmt::format(
        "wmma.load.c.sync.aligned.row.m16n16k16.global.f32 {0}, [%out+{1}];\n{2}"
        "wmma.store.d.sync.aligned.row.m16n16k16.global.f32 [%out], {0};\n",
        kFragment, offset, change);
  };
  const char* doubling = "add.f32 %r11, %r11, %r11;\n";
  expect(round_trip(1024, doubling), "");
  expect(round_trip(1088, doubling), kStored);
  expect(round_trip(1088, ""), "");
  expect(round_trip(1088, "") + "bar.sync 0;\nld.global.u32 %r4, [%out+1020];\n" +
             used_by_thread(0, "%r4"),
         kStored);
}

TEST_CASE("wgmma follows its accumulators, its matrices in shared memory and its descriptor") {
  const auto product = [](unsigned missing_row, const char* sum, int scale,
                          const char* high = "8") {
    return tile_without_row(missing_row) +
           fmt::format(
               "fence.proxy.async;\nshr.u32 %r8, %r15, 4;\nor.b32 %r8, %r8, 0x80000;\n"
               "mov.b32 %r9, {};\nmov.b64 %rd4, {{%r8, %r9}};\n"
               "mov.b32 %r4, {};\nmov.b32 %r5, 0;\nmov.b32 %r6, 0;\nmov.b32 %r7, 0;\n"
               "wgmma.fence.sync.aligned;\n"
               "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{%r4, %r5, %r6, %r7}}, "
               "{{%r13, %r13, %r13, %r13}}, %rd4, {}, 1, 1, 0;\n"
               "wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;\n",
               high, sum, scale);
  };
  const std::string store = "st.global.u32 [%mine], %r4;";
  expect(product(100, "%r2", 1) + store, kStored, 128);
  expect(product(100, "%r2", 0) + store, "", 128);
  expect(product(2, "0", 1) + store, "uninitialised byte 32 of tile in shared memory", 128);
  expect(product(3, "0", 1) + store, "", 128);
  expect(product(100, "0", 1, "%r2") + store, "decides an address", 128);
}

TEST_CASE("bar.red is unwritten unless the other votes settle it") {
  const auto vote = [](const char* reduction, unsigned ayes_below) {
    return fmt::format(
        "setp.ne.u32 %p2, %r2, 0;\nsetp.lt.u32 %p3, %t, {};\nand.pred %p2, %p2, %p0;\n"
        "not.pred %p4, %p0;\nand.pred %p3, %p3, %p4;\nor.pred %p2, %p2, %p3;\n{};\n{}",
        ayes_below, reduction, used_by_thread(63, "%r4"));
  };
  const char* any = "bar.red.or.pred %p5, 0, %p2;\nselp.u32 %r4, 1, 0, %p5";
  const char* all = "bar.red.and.pred %p5, 0, %p2;\nselp.u32 %r4, 1, 0, %p5";
  expect(vote("bar.red.popc.u32 %r4, 0, %p2", 40), kStored, 64);
  expect(vote(any, 0), kStored, 64);
  expect(vote(any, 1), "", 64);
  expect(vote(all, 64), kStored, 64);
  expect(vote(all, 63), "", 64);
}

TEST_CASE("reductions and matches over a warp lose no unwritten lane") {
  const std::string halves = "setp.lt.u32 %p2, %t, 16;\nselp.b32 %r5, 0xffff, 0xffff0000, %p2;\n";
  const std::string greatest = halves + "redux.sync.max.s32 %r4, %r3, %r5;\n";
  expect(greatest + used_by_thread(0, "%r4"), kStored);
  expect(greatest + used_by_thread(16, "%r4"), "");
  const std::string match = "match.any.sync.b32 %r4, %r3, -1;\n";
  expect(match + used_by_thread(5, "%r4"), kStored);
  expect(match + used_by_thread(0, "%r4"), kStored);
  expect(match + "and.b32 %r4, %r4, 0x1f;\n" + used_by_thread(0, "%r4"), "");
}

TEST_CASE("an unwritten address, size or barrier of an asynchronous operation is reported") {
  const std::string zero =
      "and.b32 %r4, %r2, 16;\ncvt.u64.u32 %rd4, %r4;\nadd.s64 %rd5, %out, %rd4;\n";
  const std::string wait = "cp.async.wait_all;";
  expect(zero + "cp.async.ca.shared.global [%r14], [%rd5], 16;\n" + wait, "decides an address");
  expect(zero + "cp.async.ca.shared.global [%r14], [%out], 16, %r4;\n" + wait,
         "decides an address");
  expect(zero + "cp.async.ca.shared.global [%r14], [%out], 16;\n" + wait, "");
  expect("and.b32 %r4, %r2, 1;\nbar.sync %r4;", "decides how threads synchronise");
}

TEST_CASE("cp.async copies the state of the bytes that it reads, and defines those that it fills") {
  const std::string copy =
      "cp.async.ca.shared.global [%r14], [%out+2048], 16, 8;\ncp.async.wait_all;\n";
  expect(copy + "ld.shared.u32 %r4, [%r14+4];\n" + used_by_thread(0, "%r4"), kStored);
  expect(copy + "ld.shared.u32 %r4, [%r14+8];\n" + used_by_thread(0, "%r4"), "");
}

TEST_CASE("a bulk store of a computed unwritten value is a use, and so is a bulk reduction") {
  const auto sent = [](const char* value, const char* operation, unsigned offset) {
    return fmt::format(
        "add.u32 %r4, %r3, 1;\nst.shared.v4.u32 [%r14], {{{}, 0, 0, 0}};\nfence.proxy.async;\n"
        "bar.sync 0;\n@%p0 {} [%out+{}], [%r15], 512;\ncp.async.bulk.commit_group;\n"
        "cp.async.bulk.wait_group 0;",
        value, operation, offset);
  };
  const char* copy = "cp.async.bulk.global.shared::cta.bulk_group";
  const char* sum = "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32";
  expect(sent("%r4", copy, 0), kStored);
  expect(sent("%r3", copy, 0), "");
  expect(sent("%r3", sum, 0), kStored);
  expect(sent("%t", sum, 0), "");
  expect(sent("%t", sum, 3072), kStored);
}

/// Looks at a warp when it runs a fence.
class FenceWatcher : public Observer {
 public:
  explicit FenceWatcher(std::function<void(const WarpContext&)> look) : look_(std::move(look)) {}
  [[nodiscard]] Interest interest() const override { return {.sync = true}; }
  void on_sync(WarpContext& warp, const SyncEvent& event) override {
    if (event.kind == SyncEvent::Kind::fence) look_(warp);
  }

 private:
  std::function<void(const WarpContext&)> look_;
};

TEST_CASE("a debugger learns which bytes are unwritten in every space, and can define them") {
  test::CheckedBench bench(
      module_with(".local .b8 own[8];\nst.local.u16 [own], 1;\nst.shared.u16 [tile], 1;\n"
                  "st.global.u16 [%out+2048], 1;\nand.b32 %r2, %r2, 0xffff0000;\nfence.sc.gpu;"),
      2 * kWritten, {.fidelity = Fidelity::exact});
  unsigned places = 0;
  FenceWatcher observer([&](const WarpContext& warp) {
    const Program& program = *warp.grid->program;
    const Register masked = (warp.current - 1)->info->results().front();
    for (const ValuePlace& place :
         {ValuePlace{ptx::Space::global, {}, 0, bench.buffer + kWritten},
          ValuePlace{ptx::Space::shared, {}, 0, program.shared_variables.front().address},
          ValuePlace{ptx::Space::local, {}, 0, 0},
          ValuePlace{ptx::Space::generic, {}, 0, 0, masked}}) {
      CAPTURE(places++);
      CHECK(bench.checker.undefined_bytes(place, 4) == std::vector{false, false, true, true});
      bench.checker.assume_written(place, 3);
      CHECK(bench.checker.undefined_bytes(place, 4) == std::vector{false, false, false, true});
    }
  });
  bench.device.add_observer(observer);
  bench.run(1, 1);
  bench.device.remove_observer(observer);
  CHECK(places == 4);
}

TEST_CASE("st.async takes its register's state to where it lands") {
  const std::string store =
      "@%p0 mbarrier.init.shared.b64 [gate], 1;\n"
      "@%p0 mbarrier.arrive.expect_tx.shared.b64 %rd4, [gate], 128;\nbar.sync 0;\n"
      "st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r14], %r3, [gate];\n"
      "W: mbarrier.try_wait.parity.shared.b64 %p2, [gate], 0;\n@!%p2 bra W;\n"
      "ld.shared.u32 %r4, [%r14];\n";
  expect(store + used_by_thread(5, "%r4"), kStored);
  expect(store + used_by_all_but(5, "%r4"), "");
}

}  // namespace
}  // namespace warpstep::checks
