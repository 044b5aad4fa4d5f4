#include "interpreter/checks/nan/nan_reports.hpp"

#include <fmt/core.h>

#include "interpreter/checks/reporting/memory_place.hpp"

namespace warpstep::checks {
namespace {

/// "sub.f32 of -inf and -inf".
std::string describe_operation(const Birth& birth) {
  if (birth.instruction == nullptr) return "a function outside its domain";
  std::string text(name_for_messages(*birth.instruction));
  for (std::size_t index = 0; index < birth.operands.size(); ++index) {
    const bool is_last = index + 1 == birth.operands.size();
    text += fmt::format("{}{:g}",
                        index == 0 ? " of "
                        : is_last  ? " and "
                                   : ", ",
                        birth.operands[index]);
  }
  return text;
}

const char* fix_for(const Birth& birth) {
  if (!birth.is_nan || birth.overflow) {
    return "Scale the values down, as by subtracting the maximum before an exponential, or use a "
           "wider type.";
  }
  return "Treat those operands apart, such as a row that is all masked, a sum of zero or an "
         "argument outside the function's domain.";
}

}  // namespace

void report_stored(const CheckerContext& context, const Mark& mark, const Doer& storer,
                   const Occasion& occasion, Address address, const Launch& launch) {
  const Birth& birth = *mark.birth;
  Reporter& reporter = context.reporter;
  const auto site_of = [&](std::string role, const Doer& doer) {
    return reporter.device_site(std::move(role), doer.site, doer.block, doer.thread);
  };
  reporter.report({Kind::nan, {birth.maker.site}}, occasion, [&] {
    Finding finding{.sites = {site_of(birth.is_nan ? "NaN made" : "overflow", birth.maker)},
                    .fix = fix_for(birth)};
    if (birth.overflow) {
      finding.sites.push_back(site_of("earlier overflow in " + describe_operation(*birth.overflow),
                                      birth.overflow->maker));
    }
    finding.sites.push_back(site_of("stored", storer));
    const Region* region = context.allocations.global_at(address);
    std::string place = "global memory";
    if (region != nullptr) {
      const std::uint64_t size = mark.value_size;
      const MemoryPlace where{region->object, address / size * size, size, &launch};
      place = where.text();
      where.annotate(finding, reporter);
    }
    finding.message = fmt::format("{} {}, which reaches {}", describe_operation(birth),
                                  birth.is_nan ? "makes a NaN" : "overflows to an infinity", place);
    return finding;
  });
}

}  // namespace warpstep::checks
