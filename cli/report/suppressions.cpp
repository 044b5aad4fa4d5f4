#include "cli/report/suppressions.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "cli/options/values.hpp"
#include "cli/system/exit.hpp"
#include "cli/system/files.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

using Rule = Suppressions::Rule;

/// Words end at blanks outside double quotes, and a word that starts with # starts a comment.
std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words(1);
  bool quoted = false;
  for (const char c : trimmed(line)) {
    if (c == '\0') throw Refusal("this is not text; save the file as UTF-8");
    if (c == '#' && !quoted && words.back().empty()) break;
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted || (c != ' ' && c != '\t')) {
      words.back() += c;
    } else {
      words.emplace_back();
    }
  }
  if (quoted) throw Refusal("a quote is not closed");
  std::erase(words, "");
  return words;
}

void read_place(const std::string& place, Rule& rule) {
  const std::size_t colon = place.rfind(':');
  rule.file = place.substr(0, colon);
  if (colon == std::string::npos) return;
  const auto lines = split(std::string_view(place).substr(colon + 1), '-');
  const auto first = parse_number<std::uint32_t>(lines.front());
  const auto last = parse_number<std::uint32_t>(lines.back());
  if (rule.file.empty() || lines.size() > 2 || !first || !last || *last < *first) {
    throw Refusal(fmt::format("expected FILE, FILE:LINE or FILE:FIRST-LAST, not '{}'", place));
  }
  rule.first_line = *first;
  rule.last_line = *last;
}

void read_condition(const std::string& word, Rule& rule) {
  const std::size_t equals = word.find('=');
  const std::string key = word.substr(0, equals);
  const std::string value = equals == std::string::npos ? "" : word.substr(equals + 1);
  if (!value.empty() && key == "kernel" && rule.kernel.empty()) {
    rule.kernel = value;
  } else if (!value.empty() && key == "function" && rule.function.empty()) {
    rule.function = value;
  } else if (!value.empty() && key == "at" && rule.file.empty()) {
    read_place(value, rule);
  } else {
    throw Refusal(fmt::format(
        "expected kernel=NAME, function=NAME or at=FILE[:LINE], each once at most, not '{}'",
        word));
  }
}

Rule rule_from(const std::vector<std::string>& words) {
  Rule rule{.same_value_only = words.front() == kSameValueRace};
  rule.kind = rule.same_value_only ? checks::Kind::race : checks::kind_named(words.front());
  if (!rule.kind && words.front() != "*") {
    throw Refusal(
        fmt::format("a rule starts with one of {} or *, not '{}'", kind_names(), words.front()));
  }
  for (std::size_t i = 1; i < words.size(); ++i) read_condition(words[i], rule);
  return rule;
}

bool fits(const std::string& pattern, const std::string& text) {
  return pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

/// "sum" also stands for "sum(int*)" and "void sum<int>(int*)".
bool fits_name(const std::string& pattern, const std::string& name) {
  const std::string head = name.substr(0, name.find_first_of("<("));
  return fits(pattern, name) || fits(pattern, head.substr(head.rfind(' ') + 1));
}

bool fits_frame(const Rule& rule, const SourcePlace& frame) {
  const bool fits_file = rule.file.empty() || fits(rule.file, frame.file) ||
                         fits("*/" + rule.file, frame.file) ||
                         frame.file.ends_with("/" + rule.file);
  return fits_file && frame.line >= rule.first_line && frame.line <= rule.last_line &&
         (rule.function.empty() || fits_name(rule.function, frame.function));
}

bool fits_finding(const Rule& rule, const checks::Finding& finding) {
  if (rule.kind.value_or(finding.kind) != finding.kind) return false;
  if (rule.same_value_only && !finding.same_value) return false;
  bool kernel_fits = rule.kernel.empty();
  bool frame_fits = rule.file.empty() && rule.function.empty();
  for (const checks::Site& site : finding.sites) {
    kernel_fits = kernel_fits || (!site.kernel.empty() && fits_name(rule.kernel, site.kernel));
    for (const SourcePlace& frame : site.frames) frame_fits = frame_fits || fits_frame(rule, frame);
  }
  return kernel_fits && frame_fits;
}

}  // namespace

Suppressions::Suppressions(const std::vector<std::string>& files) {
  constexpr std::uint64_t kLargestFile = std::uint64_t{16} << 20;
  for (const std::string& file : files) add(read_file(file, kLargestFile), file);
}

void Suppressions::add(std::string_view text, const std::string& name) {
  std::size_t number = 0;
  for (const std::string_view line : split(without_byte_order_mark(text), '\n')) {
    ++number;
    try {
      const std::vector<std::string> words = words_of(line);
      if (words.empty() || words == std::vector<std::string>{"version", "1"}) continue;
      if (words.front() == "version") throw Refusal("this warpstep reads only `version 1`");
      rules_.push_back(rule_from(words));
    } catch (const Refusal& refusal) {
      throw Refusal(fmt::format("{}:{}: {}", name, number, refusal.what()));
    }
  }
}

bool Suppressions::matches(const checks::Finding& finding) const {
  return std::any_of(rules_.begin(), rules_.end(),
                     [&](const Rule& rule) { return fits_finding(rule, finding); });
}

}  // namespace warpstep::cli
