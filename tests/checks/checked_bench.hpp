// Runs a kernel from test::kernel() on a device of its own, under the checkers.
#pragma once

#include <fmt/core.h>

#include <cstring>
#include <string>
#include <vector>

#include "interpreter/checks/checker.hpp"
#include "tests/interpreter/bench.hpp"

namespace warpstep::test {

/// Each finding with its count, threads and lines, for comparing two runs.
inline std::vector<std::string> finding_texts(checks::Checker& checker) {
  std::vector<std::string> texts;
  for (const checks::Finding& finding : checker.findings()) {
    std::string& text = texts.emplace_back(fmt::format("{} x{}", finding.message, finding.count));
    for (const checks::Site& site : finding.sites) {
      if (site.block && site.thread)
        text += fmt::format(" {}/{}@{}", site.block->x, site.thread->x, site.frames.at(0).line);
    }
  }
  return texts;
}

/// Not a Bench, whose buffer would be allocated before the checker could hear of it.
class CheckedBench {
 public:
  CheckedBench(const std::string& ptx, std::uint64_t bytes, DeviceOptions options,
               checks::Options wanted = {})
      : device(std::move(options)),
        checker(device, std::move(wanted)),
        buffer(device.allocate({.size = bytes})->address),
        module_(device.load({ptx::Module::parse("test.ptx", ptx)})) {}

  void run(std::uint32_t blocks, std::uint32_t threads, unsigned launches = 1) {
    Launch launch{.kernel = {module_, module_->find_function("k").value()},
                  .grid = {blocks},
                  .block = {threads},
                  .arguments = std::vector<std::byte>(sizeof buffer)};
    launch.cluster = cluster;
    std::memcpy(launch.arguments.data(), &buffer, sizeof buffer);
    for (unsigned turn = 0; turn < launches; ++turn) device.submit({.action = launch});
    while (device.advance() == Progress::running) {
    }
  }

  Device device;
  checks::Checker checker;
  Address buffer;
  Dim3 cluster;

 private:
  std::shared_ptr<const LinkedModule> module_;
};

}  // namespace warpstep::test
