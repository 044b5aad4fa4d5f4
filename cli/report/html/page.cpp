#include "cli/report/html/page.hpp"

#include "cli/report/html/sections.hpp"
#include "cli/report/text.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace html {
namespace {

std::string verdict_of(const Report& report) {
  return report.findings.empty() ? "No findings" : counted(report.findings.size(), "finding");
}

/// A link for each kind, to the first finding of it.
Markup kinds_of(const Findings& findings) {
  std::map<checks::Kind, std::pair<std::size_t, std::size_t>> first_and_count;
  for (std::size_t index = 0; index < findings.size(); ++index)
    ++first_and_count.try_emplace(findings[index].kind, index + 1, 0).first->second.second;
  Markup links;
  for (const auto& [kind, numbers] : first_and_count) {
    links.add(R"(<a href="#f{}">{} <b>{}</b></a>)", numbers.first, checks::name_of(kind),
              grouped(numbers.second));
  }
  return links;
}

Markup header_of(const Report& report, const LineCoverage* coverage) {
  Markup header;
  const char* mood = !report.findings.empty() ? "bad" : status_of(report) == 0 ? "good" : "doubt";
  header.add(R"(<header><p class="brand">warpstep report</p><h1 class="{}">{}</h1><nav>{})", mood,
             verdict_of(report), kinds_of(report.findings));
  if (coverage != nullptr) {
    header.add(R"(<a href="#coverage"><b>{} of {}</b> device lines ran</a>)",
               grouped(coverage->lines_run), grouped(coverage->lines));
  }
  header.add("</nav>");
  if (!report.cut_short.empty()) {
    header.add(R"(<p class="notice">The run was cut short ({}), so bugs may have gone unseen.</p>)",
               join({report.cut_short.begin(), report.cut_short.end()}, ", "));
  }
  for (const Exploration& exploration : report.explorations)
    header.add(R"(<pre class="exploration">{}</pre>)", exploration_text(exploration));
  return header.add("</header>\n");
}

}  // namespace

SourceLinks::SourceLinks(const LineCoverage* coverage) {
  if (coverage == nullptr) return;
  for (const auto& [name, file] : coverage->files) files_.try_emplace(name, files_.size(), &file);
}

std::string SourceLinks::id_of(const std::string& file, std::uint32_t line) const {
  const auto found = files_.find(file);
  if (found == files_.end() || !found->second.second->lines.contains(line)) return {};
  return fmt::format("s{}-{}", found->second.first, line);
}

Markup SourceLinks::link_to(const std::string& file, std::uint32_t line) const {
  const std::string id = id_of(file, line);
  const std::string text = short_place({file, line});
  if (id.empty()) return Markup().add(R"(<span class="place" title="{}">{}</span>)", file, text);
  return Markup().add(R"(<a class="place" href="#{}" title="{}">{}</a>)", id, file, text);
}

}  // namespace html

std::string to_html(const Report& report) {
  using namespace html;
  const std::optional<LineCoverage> coverage(report.lines);
  const LineCoverage* const covered = coverage ? &*coverage : nullptr;
  const SourceLinks links(covered);
  Markup head;
  head.add(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{} - warpstep</title>
)",
           verdict_of(report));
  Markup body;
  body.add("<body>{}<main>{}", header_of(report, covered), findings_section(report, links));
  if (coverage) body.add("{}", profile_sections(report, *coverage, links));
  return fmt::format("{}<style>{}</style>\n{}</main></body></html>\n", head.text(), kStyleSheet,
                     body.text());
}

}  // namespace warpstep::cli
