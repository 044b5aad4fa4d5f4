// Surveys of a long loop of launches, with a single checkpoint at its start.
#include "interpreter/timeline/timeline.hpp"
#include "tests/interpreter/random_kernel.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::test {
namespace {

constexpr std::uint32_t kBlocks = 2048;
constexpr std::uint32_t kThreads = kBlocks * kWarpSize;

/// Each mixes a word of one half of the buffer with another, and writes it to the other half. The
/// first four words hold both halves' addresses, and %r4 is the other word's index.
std::string step_with(const std::string& choice) {
  return kernel(
      "ld.global.v2.u64 {%rd1, %rd2}, [%out]; add.s64 %rd3, %rd1, %rd0;"
      "ld.global.u32 %r3, [%rd3];" +
      choice + "and.b32 %r4, %r4, " + std::to_string(kThreads - 1) +
      "; mad.wide.u32 %rd4, %r4, 4, %rd1; ld.global.u32 %r2, [%rd4];"
      "mad.lo.u32 %r3, %r3, 33, %r2; add.u32 %r3, %r3, %t;"
      "add.s64 %rd5, %rd2, %rd0; st.global.u32 [%rd5], %r3;");
}

const std::string kNeighbour = "add.u32 %r4, %t, 1;";
const std::string kFarAway = "mul.lo.u32 %r4, %t, 257;";
const std::string kByValue = "and.b32 %r4, %r3, 63; add.u32 %r4, %r4, %t;";
const std::string kWithBranch =
    kNeighbour + "setp.lt.u32 %p0, %r3, 0x4000000; @!%p0 bra on; not.b32 %r3, %r3; on:";

struct BlockCounter : timeline::Traveller {
  [[nodiscard]] Interest interest() const override { return {.sync = true}; }
  void on_restore(bool /*has_jumped*/) override {}
  void on_block_begin(const Grid& /*grid*/, Block& /*block*/) override { ++blocks; }
  std::uint64_t blocks = 0;
};

class Loop {
 public:
  Loop(const std::string& choice, unsigned launches, std::uint64_t seed = 0)
      : device({.schedule = {.seed = seed}, .fidelity = Fidelity::exact}),
        timeline(Timeline::start(device, {})) {
    const auto module = device.load({ptx::Module::parse("test.ptx", step_with(choice))});
    const Address pointers = device.allocate({.size = 32})->address;
    for (Address& half : halves_) half = device.allocate({.size = 4 * kThreads})->address;
    const std::array both{halves_[0], halves_[1], halves_[1], halves_[0]};
    device.submit({Copy{{pointers},
                        {0, const_cast<std::byte*>(std::as_bytes(std::span(both)).data())},
                        {sizeof both}}});
    for (unsigned index = 0; index < launches; ++index) {
      Launch launch{.kernel = {module, module->find_function("k").value()},
                    .grid = {kBlocks},
                    .block = {kWarpSize},
                    .arguments = std::vector<std::byte>(8)};
      const Address argument = pointers + 16 * (index % 2);
      std::memcpy(launch.arguments.data(), &argument, 8);
      device.submit({std::move(launch)});
      while (device.advance(kAllWork) != Progress::done) {
      }
      ends.push_back(device.position());
      std::memcpy(results_.emplace_back(kThreads).data(),
                  device.memory().bytes_at(halves_[1 - index % 2], 1), 4 * kThreads);
    }
    auto& checkpoints = const_cast<timeline::Log&>(timeline.log()).checkpoints;
    checkpoints.erase(checkpoints.begin() + 1, checkpoints.end());
  }

  /// Checks a word that the launch wrote, and returns how many blocks that took.
  std::uint64_t survey(std::size_t launch, std::size_t word) {
    const auto range = timeline::Range::of(halves_[1 - launch % 2] + 4 * word, 4);
    BlockCounter counter;
    REQUIRE(timeline.survey(ends[launch], {{range}, 1}, counter).has_value());
    std::uint32_t found = 0;
    std::memcpy(&found, device.memory().bytes_at(range.begin, 4), 4);
    REQUIRE(found == results_[launch][word]);
    return counter.blocks;
  }

  [[nodiscard]] timeline::Index& index() {
    return const_cast<timeline::Index&>(timeline.log().index);
  }

  Device device;
  Timeline& timeline;
  std::vector<std::uint64_t> ends;

 private:
  std::array<Address, 2> halves_{};
  std::vector<Words> results_;
};

TEST_CASE("surveys of a loop stay right as they learn its blocks and leave checkpoints") {
  for (const std::string& choice : {kNeighbour, kFarAway, kByValue, kWithBranch}) {
    for (const std::uint64_t seed : {0, 3}) {
      CAPTURE(choice, seed);
      constexpr unsigned kLaunches = 10;
      Loop loop(choice, kLaunches, seed);
      Random random(seed);
      for (unsigned trail = 0; trail < 3; ++trail) {
        if (trail == 2) loop.index().fit_in(loop.index().bytes() / 2);
        std::size_t word = random.below(kThreads);
        for (std::size_t launch = kLaunches; launch-- > 0;) {
          loop.survey(launch, word);
          word = (word + random.below(random.one_in(4) ? kThreads : 2)) % kThreads;
        }
      }
    }
  }
}

TEST_CASE("a survey of a stencil widens by one block for each launch") {
  constexpr unsigned kLaunches = 40;
  Loop loop(kNeighbour, kLaunches);
  const std::uint64_t first = loop.survey(kLaunches - 1, 1000);
  for (unsigned again = 0; again < 2; ++again) {
    loop.timeline.head_for(loop.timeline.end());
    loop.survey(kLaunches - 1, 1000);
  }
  loop.timeline.head_for(loop.timeline.end());
  const std::uint64_t later = loop.survey(kLaunches - 1, 1000);
  // The word's own block and the launch's last each start a triangle.
  REQUIRE(later <= kLaunches * (kLaunches + 1) + kBlocks);
  REQUIRE(later < first / 8);
}

TEST_CASE("a trail through launches that all depend on each other repeats few of them") {
  constexpr unsigned kLaunches = 32;
  Loop loop(kFarAway, kLaunches);
  std::uint64_t blocks = 0;
  for (std::size_t launch = kLaunches; launch-- > 0;) blocks += loop.survey(launch, 1000);
  REQUIRE(blocks > kLaunches / 2 * kBlocks);
  REQUIRE(blocks < 4 * kLaunches * kBlocks);
}

TEST_CASE("launches that recur add little to the index") {
  Loop few(kNeighbour, 4);
  Loop many(kNeighbour, 24);
  REQUIRE(many.index().bytes() - few.index().bytes() < 20 * 256);
}

}  // namespace
}  // namespace warpstep::test
