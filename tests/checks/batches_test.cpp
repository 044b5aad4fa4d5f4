// Random kernels with a few bugs between blocks must give the same findings on any number of
// threads, beside another observer.
#include <fmt/core.h>

#include "interpreter/base/random.hpp"
#include "interpreter/execution/warp_context.hpp"
#include "tests/checks/checked_bench.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

constexpr std::uint32_t kBlocks = 24;
constexpr std::uint32_t kThreads = 64;
/// The buffer has three arrays of this size. The last starts undefined.
constexpr std::uint32_t kArrayBytes = 4 * kBlocks * kThreads;

/// Most accesses are to the thread's own words. Some blocks stray into those of others.
std::string random_body(Random random) {
  std::string body = "mov.u32 %r2, %t;\n";
  for (int statement = 0; statement < 8; ++statement) {
    const std::uint64_t mask = std::array{1, 32, 64, 256}[random.below(4)];
    body += fmt::format(
        "setp.eq.u32 %p0, %r0, {};\nselp.u32 %r4, {}, 0, %p0;\nxor.b32 %r4, %r4, %t;\n"
        "mad.wide.u32 %rd4, %r4, 4, %out;\n",
        random.below(3 * kBlocks), mask);
    const std::string address = fmt::format("[%rd4+{}]", random.below(3) * kArrayBytes);
    const std::array accesses = {
        fmt::format("ld.global.u32 %r3, {};\nadd.u32 %r2, %r2, %r3;\n", address),
        fmt::format("st.global.u32 {}, %r2;\n", address),
        fmt::format("st.global.u32 {}, %t;\n", address),
        fmt::format("red.global.add.u32 {}, 1;\n", address)};
    body += accesses[random.below(accesses.size())];
    if (random.one_in(3)) body += "bar.sync 0;\n";
  }
  return body;
}

/// A second observer that forks. It lists each access's block, and may refuse to merge some
/// batches.
class BlockLog : public Observer {
 public:
  explicit BlockLog(bool refuses, BlockLog* parent = nullptr)
      : refuses_(refuses), parent_(parent) {}

  [[nodiscard]] Interest interest() const override { return {.memory = true}; }
  void on_access(WarpContext& warp, MemoryAccess& /*access*/) override {
    blocks.push_back(warp.block->index.x);
  }
  [[nodiscard]] std::unique_ptr<Observer> fork(const Grid& /*grid*/) override {
    return std::make_unique<BlockLog>(refuses_, this);
  }
  void begin_batch() override { blocks.clear(); }
  [[nodiscard]] bool prepare_merge() override { return !refuses_ || blocks.front() % 7 != 3; }
  void merge() override {
    parent_->blocks.insert(parent_->blocks.end(), blocks.begin(), blocks.end());
  }

  std::vector<std::uint32_t> blocks;

 private:
  bool refuses_;
  BlockLog* parent_;
};

struct Outcome {
  std::vector<std::uint32_t> accesses;
  std::vector<std::string> findings;
  std::uint64_t blocks_run_ahead = 0;
};

Outcome outcome(const std::string& ptx, unsigned jobs, bool log_refuses = false) {
  BlockLog log(log_refuses);
  test::CheckedBench bench(ptx, 3 * kArrayBytes, {.jobs = jobs, .eager_jobs = true});
  bench.checker.assume_written(bench.buffer, 2 * kArrayBytes);
  bench.device.add_observer(log);
  bench.run(kBlocks, kThreads, 2);

  Outcome result{.accesses = log.blocks, .blocks_run_ahead = bench.device.blocks_run_ahead()};
  for (const Finding& finding : bench.checker.findings()) {
    std::string text = fmt::format("{} x{}", finding.message, finding.count);
    for (const Site& site : finding.sites) {
      if (!site.block || !site.thread) continue;
      text += fmt::format(" {}/{}@{}", site.block->x, site.thread->x, site.frames.at(0).line);
    }
    result.findings.push_back(std::move(text));
  }
  return result;
}

TEST_CASE("blocks that run ahead give each observer what the serial schedule gives it") {
  constexpr unsigned kKernels = 60;
  unsigned mixed = 0;
  for (unsigned seed = 0; seed < kKernels; ++seed) {
    const std::string ptx = test::kernel(random_body(Random(seed)));
    CAPTURE(seed, ptx);
    const Outcome parallel = outcome(ptx, 3, seed % 2 == 0);
    const Outcome serial = outcome(ptx, 1);
    REQUIRE(parallel.findings == serial.findings);
    REQUIRE((parallel.accesses == serial.accesses));
    mixed += !parallel.findings.empty() && parallel.blocks_run_ahead >= kBlocks ? 1 : 0;
  }
  CHECK(mixed > kKernels / 4);
}

}  // namespace
}  // namespace warpstep::checks
