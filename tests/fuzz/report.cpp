#include "cli/report/coverage.hpp"
#include "cli/report/html/page.hpp"
#include "cli/report/json.hpp"
#include "cli/report/text.hpp"
#include "cli/system/exit.hpp"
#include "tests/fuzz/target.hpp"

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace warpstep::cli;
  Report report;
  try {
    report = parse_report({data, size}, "fuzz");
    report = merge(std::vector{report, report});
  } catch (const Refusal&) {
    return 0;
  }
  static_cast<void>(to_text(report, {}));
  static_cast<void>(to_sarif(report, "/"));
  static_cast<void>(to_html(report));
  if (report.lines) static_cast<void>(to_lcov(report));
  // Whatever warpstep writes, it must read again.
  static_cast<void>(parse_report(to_json(report), "rewritten"));
  return 0;
}
