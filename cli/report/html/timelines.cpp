// A race as two columns in which time runs downwards. A barrier that both sides passed together
// spans both.
#include <algorithm>
#include <span>

#include "cli/report/excerpts.hpp"
#include "cli/report/html/sections.hpp"
#include "cli/report/text.hpp"
#include "text/text.hpp"

namespace warpstep::cli::html {
namespace {

using Passages = std::span<const checks::Passage>;

/// What a side passed before its access, and after.
std::pair<Passages, Passages> split_trail(const checks::Site& site) {
  if (!site.trail) return {};
  const Passages all = site.trail->passed;
  const auto after = std::ranges::find_if(all, &checks::Passage::is_after_access);
  return {{all.begin(), after}, {after, all.end()}};
}

std::string thread_of(const checks::Site& site) {
  if (site.kernel.empty()) return "the host, or work in a stream";
  if (!site.block) return "a block that has ended";
  return "block " + to_string(*site.block) +
         (site.thread ? " thread " + to_string(*site.thread) : "");
}

const char* start_of(const checks::Site& site) {
  if (site.trail) return site.trail->is_whole ? "starts" : "only its latest are shown";
  return site.kernel.empty() ? "" : "its barriers are not known";
}

class Timelines {
 public:
  explicit Timelines(const Report& report) : report_(report) {}

  Markup run(const checks::Site& earlier, const checks::Site& later) {
    shares_block_ = earlier.trail && earlier.trail->shares_block && later.trail;
    const auto [left_before, left_after] = split_trail(earlier);
    const auto [right_before, right_after] = split_trail(later);
    rows_.add(R"(<table class="timelines"><tr><th>{}</th><th>{}</th></tr>)", thread_of(earlier),
              thread_of(later));
    rows_.add(R"(<tr class="start"><td>{}</td><td>{}</td></tr>)", start_of(earlier),
              start_of(later));
    add_passages(left_before, right_before);
    add_row(access_of(earlier), {});
    // Unless the race was found later, all that the earlier side has passed came before the other.
    if (right_after.empty()) add_passages(left_after, {});
    rows_.add(R"(<tr class="gap"><td colspan="2"><div>nothing orders these two</div></td></tr>)");
    add_row({}, access_of(later));
    if (!right_after.empty()) add_passages(left_after, right_after);
    return rows_.add("</table>");
  }

 private:
  [[nodiscard]] Markup step(const char* style, std::string_view what,
                            const SourcePlace& place) const {
    const std::string* text = source_line(report_, place.file, place.line);
    return Markup().add(R"(<div class="{}"><b>{}</b> <small>{}</small> <code>{}</code></div>)",
                        style, what, short_place(place), text != nullptr ? trimmed(*text) : "");
  }

  [[nodiscard]] Markup access_of(const checks::Site& site) const {
    const SourcePlace* place = user_place(site);
    return step("access", site.role, place != nullptr ? *place : SourcePlace{});
  }

  /// Takes the first of the passages.
  Markup take(Passages& passages) const {
    const checks::Passage& passage = passages.front();
    passages = passages.subspan(1);
    if (passage.barrier == 0) return step("sync", passage.what, passage.place);
    return step("barrier", fmt::format("{} {}", passage.what, passage.barrier), passage.place);
  }

  void add_row(const Markup& left, const Markup& right) {
    rows_.add("<tr><td>{}</td><td>{}</td></tr>", left, right);
  }

  void add_passages(Passages left, Passages right) {
    const auto is_alone = [&](Passages own, Passages other) {
      if (own.empty()) return false;
      const std::uint64_t barrier = own.front().barrier;
      return !shares_block_ || barrier == 0 ||
             std::ranges::count(other, barrier, &checks::Passage::barrier) == 0;
    };
    while (!left.empty() || !right.empty()) {
      const bool left_is_alone = is_alone(left, right);
      const bool right_is_alone = is_alone(right, left);
      if (left_is_alone || right_is_alone) {
        const Markup cell = left_is_alone ? take(left) : Markup();
        add_row(cell, right_is_alone ? take(right) : Markup());
      } else {
        rows_.add(R"(<tr class="joint"><td colspan="2">{}</td></tr>)", take(left));
        right = right.subspan(1);
      }
    }
  }

  const Report& report_;
  bool shares_block_ = false;
  Markup rows_;
};

}  // namespace

Markup timelines(const Report& report, const checks::Site& earlier, const checks::Site& later) {
  return Timelines(report).run(earlier, later);
}

}  // namespace warpstep::cli::html
