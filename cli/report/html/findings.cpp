#include "cli/report/excerpts.hpp"
#include "cli/report/html/sections.hpp"
#include "cli/report/text.hpp"
#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::cli::html {
namespace {

/// A browser lays out only what is open.
constexpr std::size_t kMostOpen = 10;

Markup excerpt(const Report& report, const SourcePlace& place) {
  Markup rows;
  if (source_line(report, place.file, place.line) == nullptr) return rows;
  const auto& lines = report.sources.at(place.file);
  const auto first = lines.lower_bound(place.line - std::min(place.line, kContextLines));
  const auto end = lines.upper_bound(place.line + std::min(kContextLines, ~place.line));
  std::size_t indent = std::string::npos;
  for (auto line = first; line != end; ++line)
    indent = std::min(indent, line->second.find_first_not_of(" \t"));
  for (auto line = first; line != end; ++line) {
    const std::string_view text = line->second;
    rows.add(R"(<span class="{}"><i>{}</i>{}</span>)", line->first == place.line ? "here" : "",
             line->first, text.substr(std::min(indent, text.size())));
  }
  return Markup().add(R"(<div class="excerpt"><pre>{}</pre></div>)", rows);
}

Markup stack_of(const checks::Site& site) {
  Markup frames;
  if (site.frames.size() < 2) return frames;
  for (const SourcePlace& frame : site.frames) {
    frames.add(R"(<li class="{}">{} <span>{}</span></li>)",
               is_library_file(frame.file) ? "library" : "", ptx::brief_name(frame.function),
               to_text(frame));
  }
  return Markup().add(
      R"(<details class="stack"><summary>{}</summary><ol start="0">{}</ol></details>)",
      counted(site.frames.size(), "frame"), frames);
}

Markup card_of(const Report& report, const checks::Site& site, const SourceLinks& links) {
  Markup card;
  card.add(R"(<div class="site"><h4>{}</h4>)", heading_of(site));
  if (const SourcePlace* place = user_place(site)) {
    card.add("<p>{} <span>{}</span></p>{}{}", links.link_to(place->file, place->line),
             ptx::brief_name(place->function), excerpt(report, *place), stack_of(site));
  }
  return card.add("</div>");
}

/// Other places follow the two sides, and a few races have only one.
bool has_two_sides(const checks::Finding& finding) {
  return finding.kind == checks::Kind::race && finding.sites.size() >= 2 &&
         (finding.sites[1].role.starts_with("earlier") ||
          finding.sites[1].role.starts_with("simultaneous"));
}

Markup summary_of(const checks::Finding& finding) {
  constexpr std::size_t kLongestMessage = 260;
  const checks::KindInfo& kind = checks::info_of(finding.kind);
  std::string where;
  for (const checks::Site& site : finding.sites) {
    const SourcePlace* place = user_place(site);
    if (place != nullptr && where.empty()) where = short_place(*place);
  }
  if (finding.count > 1) where += fmt::format(" · {} times", grouped(finding.count));
  return Markup().add(
      R"(<summary><b class="kind {}">{}</b><span>{}</span><small>{}</small></summary>)",
      kind.level == checks::Level::error ? "bad" : "doubt", kind.name,
      ptx::without_template_arguments(finding.message, kLongestMessage), where);
}

Markup body_of(const Report& report, const checks::Finding& finding, const SourceLinks& links) {
  std::vector<const checks::Site*> sites;
  for (const checks::Site& site : finding.sites) sites.push_back(&site);
  // The earlier side stands on the left, above its timeline.
  if (has_two_sides(finding)) std::swap(sites[0], sites[1]);
  Markup body;
  const auto add_cards = [&](std::size_t first, std::size_t end) {
    Markup cards;
    for (std::size_t index = first; index < end; ++index)
      cards.add("{}", card_of(report, *sites[index], links));
    if (first < end) body.add(R"(<div class="sites">{}</div>)", cards);
  };
  const std::size_t sides = has_two_sides(finding) ? 2 : 0;
  add_cards(0, sides);
  if (sides != 0) body.add("{}", timelines(report, *sites[0], *sites[1]));
  add_cards(sides, sites.size());
  if (!finding.fix.empty()) body.add(R"(<p class="fix"><b>Fix</b> {}</p>)", finding.fix);
  return body;
}

}  // namespace

Markup findings_section(const Report& report, const SourceLinks& links) {
  Markup section;
  if (report.findings.empty()) return section;
  section.add(R"(<section id="findings"><h2>Findings</h2>)");
  std::size_t number = 0;
  for (const checks::Finding& finding : report.findings) {
    ++number;
    section.add(R"(<details class="finding" {}>{}<div id="f{}">{}</div></details>)"
                "\n",
                number <= kMostOpen ? "open" : "", summary_of(finding), number,
                body_of(report, finding, links));
  }
  return section.add("</section>\n");
}

}  // namespace warpstep::cli::html
