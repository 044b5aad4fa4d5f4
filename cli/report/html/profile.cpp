// The costliest lines, and each file's source with its coverage and costs.
#include "cli/report/excerpts.hpp"
#include "cli/report/html/sections.hpp"
#include "interpreter/base/lanes.hpp"
#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::cli::html {
namespace {

constexpr std::size_t kCostliest = 12;
/// Files are shown open until so many lines are.
constexpr std::size_t kMostOpenLines = 1500;

Markup count_headings() {
  return Markup().add(
      R"(<th title="How often a warp ran the line">executions</th>)"
      R"(<th title="The mean number of active lanes">lanes</th>)"
      R"(<th title="32-byte sectors of global memory, and how many times the least that is">sectors</th>)"
      R"(<th title="Wavefronts of shared memory, and how many times the least that is">wavefronts</th>)");
}

Markup cost_cell(std::uint64_t requests, std::uint64_t cost, std::uint64_t excess) {
  if (requests == 0) return Markup().add("<td></td>");
  Markup factor;
  if (const std::string text = cost_factor(cost, excess); !text.empty())
    factor.add(R"(<b class="{}">{}</b> )", excess >= cost - excess ? "bad" : "doubt", text);
  return Markup().add(R"(<td title="{}, {} in excess">{}{}</td>)", counted(requests, "request"),
                      grouped(excess), factor, grouped(cost));
}

Markup count_cells(const profile::Counts& counts) {
  const bool is_sparse = counts.lanes / kWarpSize < counts.executions / 2 + counts.executions % 2;
  return Markup().add(
      R"(<td class="runs">{}</td><td class="{}">{}</td>{}{})", grouped(counts.executions),
      is_sparse ? "sparse" : "", mean_lanes(counts),
      cost_cell(counts.global_requests, counts.global_sectors, counts.excess_sectors),
      cost_cell(counts.shared_requests, counts.shared_wavefronts, counts.excess_wavefronts));
}

Markup costs_section(const Report& report, const SourceLinks& links) {
  Markup rows;
  for (const auto* entry : costliest_lines(*report.lines, kCostliest)) {
    const auto& [place, counts] = *entry;
    const std::string* text = source_line(report, place.file, place.line);
    rows.add(R"(<tr>{}<td class="text">{} <span>{}</span></td><td class="code">{}</td></tr>)",
             count_cells(counts), links.link_to(place.file, place.line),
             ptx::brief_name(place.kernel), text != nullptr ? trimmed(*text) : "");
  }
  if (rows.text().empty()) return rows;
  return Markup().add(
      R"(<section id="costs"><h2>Costliest lines</h2><p class="hint">Counts, not times. A factor )"
      R"(compares the cost with that of as many bytes in a row.</p><div class="panel"><table )"
      R"(class="counts"><tr>{}<th class="text">line</th><th></th></tr>{}</table></div></section>)"
      "\n",
      count_headings(), rows);
}

/// The first finding at each line of each file, by its number.
using Marks = std::map<std::pair<std::string, std::uint32_t>, std::size_t>;

Marks marks_of(const Findings& findings) {
  Marks marks;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    for (const checks::Site& site : findings[index].sites) {
      if (const SourcePlace* place = user_place(site))
        marks.try_emplace({place->file, place->line}, index + 1);
    }
  }
  return marks;
}

Markup source_rows(const Report& report, const std::string& name, const FileCoverage& file,
                   const Marks& marks, const SourceLinks& links) {
  std::map<std::uint32_t, std::string_view> lines;
  if (const auto found = report.sources.find(name); found != report.sources.end())
    lines.insert(found->second.begin(), found->second.end());
  for (const auto& entry : file.lines) lines.try_emplace(entry.first);
  const bool has_text = report.sources.contains(name);

  Markup rows;
  std::uint32_t next = 1;
  for (const auto& [number, text] : lines) {
    if (has_text && number != next) rows.add(R"(<tr class="fold"><td colspan="6"></td></tr>)");
    next = number + 1;
    if (const auto counts = file.lines.find(number); counts != file.lines.end()) {
      rows.add(R"(<tr id="{}" class="{}">{})", links.id_of(name, number),
               counts->second.executions != 0 ? "ran" : "missed", count_cells(counts->second));
    } else {
      rows.add(R"(<tr><td colspan="4"></td>)");
    }
    rows.add(R"(<td class="number">{}</td><td class="code">{})", number, text);
    if (const auto mark = marks.find({name, number}); mark != marks.end()) {
      rows.add(R"(<a class="kind bad" href="#f{}">{}</a>)", mark->second,
               checks::name_of(report.findings[mark->second - 1].kind));
    }
    rows.add("</td></tr>\n");
  }
  return rows;
}

Markup unlaunched_notice(const std::vector<std::string>& kernels) {
  Markup items;
  if (kernels.empty()) return items;
  for (const std::string& kernel : kernels) items.add("<li>{}</li>", ptx::brief_name(kernel));
  return Markup().add(
      R"(<details class="notice" {}><summary>{} never launched</summary><ul>{}</ul></details>)",
      kernels.size() <= kCostliest ? "open" : "", counted(kernels.size(), "kernel"), items);
}

}  // namespace

Markup profile_sections(const Report& report, const LineCoverage& coverage,
                        const SourceLinks& links) {
  const Marks marks = marks_of(report.findings);
  Markup sections = costs_section(report, links);
  sections.add(R"(<section id="coverage"><h2>Coverage</h2>{})",
               unlaunched_notice(coverage.unlaunched_kernels));
  std::size_t open_lines = 0;
  for (const auto& [name, file] : coverage.files) {
    const bool is_open =
        report.sources.contains(name) && open_lines + file.lines.size() <= kMostOpenLines;
    if (is_open) open_lines += file.lines.size();
    sections.add(
        R"(<details class="file" {}><summary><span>{}</span><small>{} of {} ran</small><i class="bar">)"
        R"(<i style="width:{}%"></i></i></summary><div class="panel"><table class="counts source">)"
        R"(<tr>{}<th></th><th></th></tr>{}</table></div></details>)"
        "\n",
        is_open ? "open" : "", name, grouped(file.lines_run), counted(file.lines.size(), "line"),
        100 * file.lines_run / file.lines.size(), count_headings(),
        source_rows(report, name, file, marks, links));
  }
  return sections.add("</section>\n");
}

}  // namespace warpstep::cli::html
