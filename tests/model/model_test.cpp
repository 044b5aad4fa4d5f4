#include "model/launch_rules.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::model {
namespace {

Target target(std::string_view text) { return parse_target(text).value_or(Target{}); }

unsigned chosen(std::initializer_list<std::initializer_list<std::string_view>> units) {
  std::vector<std::vector<Target>> targets;
  for (const auto& names : units) {
    targets.emplace_back();
    for (const std::string_view name : names) targets.back().push_back(target(name));
  }
  return device_model_for(targets).capability;
}

TEST_CASE("a target's suffix limits the GPUs that run it") {
  const auto gpus_for = [](std::string_view name) {
    std::vector<unsigned> found;
    for (const DeviceModel& gpu : gpus()) {
      if (gpu.runs(target(name))) found.push_back(gpu.capability);
    }
    return found;
  };
  CHECK(gpus_for("90") == std::vector<unsigned>{90, 100, 103, 120});
  CHECK(gpus_for("90a") == std::vector<unsigned>{90});
  CHECK(gpus_for("100f") == std::vector<unsigned>{100, 103});
  CHECK(gpus_for("103f") == std::vector<unsigned>{103});
  CHECK((!parse_target("90b") && !parse_target("a") && !parse_target("")));
}

TEST_CASE("a capability with no GPU of its own takes the nearest one's limits") {
  CHECK(device_model(52).multiprocessors == device_model(75).multiprocessors);
  CHECK(device_model(121).multiprocessors == device_model(120).multiprocessors);
  CHECK(device_model(121).capability == 121);
  CHECK(device_model(121).name() == "warpstep sm_121");
}

TEST_CASE("a program gets a newer GPU only if it needs one") {
  CHECK(chosen({}) == 90);
  CHECK(chosen({{"75"}}) == 90);
  CHECK(chosen({{"80", "120"}}) == 90);
  CHECK(chosen({{"100", "120"}}) == 100);
  CHECK(chosen({{"80"}, {"120a"}}) == 120);
  CHECK(chosen({{"100f"}, {"103"}}) == 103);
  CHECK(chosen({{"90a"}, {"100a"}, {"100a"}}) == 90);
}

TEST_CASE("sizes that overflow are refused") {
  const DeviceModel gpu = device_model();
  const Dimensions huge = {1U << 31, 1U << 31, 4};
  CHECK(check_launch(gpu, {}, {{1, 1, 1}, huge}));
  CHECK(check_launch(gpu, {}, {{1, 1, 1}, {1, 1, 1}, huge}));
  CHECK(check_launch(gpu, {}, {{2, 1, 1}, {1, 1, 1}, {2, 0, 1}}));
  CHECK(check_launch(gpu, {.static_shared = 16}, {{1, 1, 1}, {1, 1, 1}, {}, ~std::uint64_t{7}}));
  CHECK(check_launch(gpu, {.static_shared = 1 << 20}, {{1, 1, 1}, {1, 1, 1}}));
  CHECK_FALSE(check_launch(gpu, {}, {kLargestGrid, {1024, 1, 1}, {}, 232'448}));
}

}  // namespace
}  // namespace warpstep::model
