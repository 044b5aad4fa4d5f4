#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "cli/capture/capture.hpp"
#include "cli/explore/cut.hpp"
#include "cli/options/values.hpp"
#include "cli/report/json.hpp"
#include "cli/system/exit.hpp"
#include "tests/support/catch.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

Switches random_subset(std::mt19937& random, std::uint64_t below, unsigned size) {
  std::set<std::uint64_t> chosen;
  while (chosen.size() < size) chosen.insert(random() % below);
  return {chosen.begin(), chosen.end()};
}

/// Fails while all of `needed` are there, and counts the runs that a serial search would make.
FirstFailing needing(const Switches& needed, std::uint64_t& runs) {
  return [&](std::uint64_t count, const auto& candidate) -> std::optional<std::uint64_t> {
    for (std::uint64_t i = 0; i < count; ++i) {
      ++runs;
      const Switches tried = candidate(i);
      if (std::includes(tried.begin(), tried.end(), needed.begin(), needed.end())) return i;
    }
    return std::nullopt;
  };
}

std::string encoded(const Capture& capture) {
  std::string file;
  encode(capture, [&](std::string_view part) { file += part; });
  return file;
}

Capture small_capture() {
  Capture capture{.units = {{"a.ptx", "text \xff", 7, {1, 2}}}, .kernel = "k"};
  capture.launch.arguments.resize(3, std::byte{9});
  capture.schedule.switches = Switches{1, 2, 9};
  capture.buffers.push_back(
      {4096, 64, MemoryKind::managed, "v", {{"a.cu", 3}}, {{8, "abc"}}, {{16, 4}}});
  capture.sources["a.cu"] = "source";
  return capture;
}

}  // namespace

TEST_CASE("--checks adds to the defaults unless it starts with a bare kind") {
  using checks::Kind;
  using checks::KindSet;
  const auto read = [](std::string_view list) {
    CheckOptions options;
    read_checks(list, options);
    return std::pair(options.kinds, options.strict);
  };
  CHECK_FALSE(KindSet::defaults().has(Kind::nan));
  CHECK(read("all") == std::pair(KindSet::defaults(), false));
  CHECK(read("+nan") == std::pair(KindSet::defaults().set(Kind::nan), false));
  CHECK(read("strict") == std::pair(KindSet::defaults(), true));
  CHECK(read("+strict,-leak") == std::pair(KindSet::defaults().set(Kind::leak, false), true));
  CHECK(read("strict,race") == std::pair(KindSet{}.set(Kind::race), true));
  CHECK(read("nan,all") == std::pair(KindSet::defaults().set(Kind::nan), false));
  CHECK_THROWS_AS(read("+"), Refusal);
}

TEST_CASE("cutting down finds the switches that matter, and keeps to its budget") {
  std::mt19937 random(1);
  Switches all(1000);
  std::iota(all.begin(), all.end(), 0);
  for (unsigned round = 0; round < 40; ++round) {
    const Switches needed = random_subset(random, all.size(), round % 4);
    std::uint64_t runs = 0;
    CHECK(cut_down(all, 1000, needing(needed, runs)) == needed);
    runs = 0;
    const Switches left = cut_down(all, 7, needing(needed, runs));
    CHECK(runs <= 7);
    CHECK(std::includes(left.begin(), left.end(), needed.begin(), needed.end()));
  }
}

TEST_CASE("ranges read back as they were written") {
  std::mt19937 random(2);
  for (unsigned size = 0; size < 30; ++size) {
    const Switches numbers = random_subset(random, 30, size);
    CHECK(parse_ranges(format_ranges(numbers), size) == numbers);
  }
  CHECK(format_ranges({0, 1, 2, 7}) == "0-2,7");
  for (const char* bad : {"", "1,", "3-1", "1-2-3", "0-18446744073709551615", "0-5,10-15"}) {
    CHECK_FALSE(parse_ranges(bad, 10));
  }
}

TEST_CASE("a report keeps each site's frames in order, whichever is the user's") {
  checks::Site site{.role = "read", .frames = {{"a", 1}, {"b", 2}, {"c", 3}, {"d", 4}}};
  for (site.user_frame = 0; site.user_frame < site.frames.size(); ++site.user_frame) {
    const Report report{{{.sites = {site, {.role = "allocated"}, site}}}};
    const auto sites = parse_report(to_json(report), "report").findings.at(0).sites;
    REQUIRE(sites.size() == 3);
    CHECK(sites[1].frames.empty());
    CHECK(sites[2].frames == site.frames);
    CHECK(sites[2].user_frame == site.user_frame);
  }
}

TEST_CASE("no cut or changed byte of a capture passes for another capture") {
  const std::string good = encoded(small_capture());
  REQUIRE(encoded(std::get<Capture>(decode_capture(good, "good"))) == good);
  for (std::size_t at = 0; at < good.size(); ++at) {
    CHECK_THROWS_AS(decode_capture(good.substr(0, at), "cut"), Refusal);
    std::string changed = good;
    changed[at] ^= 4;
    std::string read_as = good;
    try {
      read_as = encoded(std::get<Capture>(decode_capture(changed, "changed")));
    } catch (const Refusal&) {
      continue;
    }
    // zstd's window size is one such byte.
    CHECK(read_as == good);
  }
}

TEST_CASE("a capture cannot reach past its own allocations") {
  Capture capture = small_capture();
  SECTION("with bytes") { capture.buffers[0].pieces[0].offset = 62; }
  SECTION("with an offset that wraps") { capture.buffers[0].pieces[0].offset = UINT64_MAX; }
  SECTION("with uninitialised bytes") { capture.buffers[0].uninitialized[0].size = 49; }
  SECTION("with its kernel's unit") { capture.kernel_unit = 1; }
  CHECK_THROWS_AS(decode_capture(encoded(capture), "hostile"), Refusal);
}

}  // namespace warpstep::cli
