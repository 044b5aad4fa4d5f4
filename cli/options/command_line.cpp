// The only file that sees CLI11, which is slow to compile.
#include <fmt/core.h>
#include <sched.h>

#include <CLI/CLI.hpp>

#include "cli/options/table.hpp"
#include "cli/system/exit.hpp"

namespace warpstep::cli {
namespace {

constexpr const char* kSummary =
    "warpstep runs, checks and debugs CUDA programs with no GPU, on a warp-accurate interpreter.";

constexpr const char* kTargets = R"(A target is one of:
  -- PROGRAM [ARGS]     any command; its child processes and libraries are served too
  FILE.ptx --kernel NAME --grid X[,Y,Z] --block X[,Y,Z] --arg VALUE ...
  CAPTURE               a file that --record wrote

The exit status is the program's, or 66 for findings, 124 for a timeout, and 125 when warpstep
cannot do the job or something was left unchecked.)";

constexpr const char* kExamples = R"(Examples:
  warpstep check -- ./program
  warpstep gdb -- ./program       after building it with nvcc -g -G
  warpstep VERB --help            lists a verb's options

)";

bool takes_target(Verb verb) { return verb != Verb::inspect && verb != Verb::report; }

class Help : public CLI::Formatter {
 public:
  explicit Help(std::string usage) : usage_(std::move(usage)) { column_width(28); }
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "Usage: warpstep " + usage_ + "\n";
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_size() == 0 ? "" : " " + option->get_type_name();
  }
  std::string make_positionals(const CLI::App* /*app*/) const override { return ""; }

 private:
  std::string usage_;
};

void add_option(CLI::App& app, const OptionRow& row, Options& options) {
  const auto read = [&row, &options](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) row.read(options, value);
    } catch (const Refusal& refusal) {
      const std::string_view names = row.names;
      throw Refusal(fmt::format("{}: {}", names.substr(names.rfind("--")), refusal.what()));
    }
    return true;
  };
  if (row.value == nullptr) {
    app.add_flag_callback(
           row.names, [read] { read({""}); }, row.help)
        ->group(row.group);
    return;
  }
  app.add_option(row.names, read, row.help)
      ->type_name(row.value)
      ->group(row.group)
      ->multi_option_policy(row.use == OptionRow::Use::once ? CLI::MultiOptionPolicy::TakeLast
                                                            : CLI::MultiOptionPolicy::TakeAll)
      ->allow_extra_args(row.use == OptionRow::Use::list);
}

void add_options(CLI::App& app, const VerbRow& verb, Options& options) {
  const bool has_target = takes_target(verb.verb);
  app.formatter(std::make_shared<Help>(
      fmt::format("{} [OPTIONS] {}", verb.name, has_target ? "TARGET" : "FILE...")));
  app.footer(has_target ? kTargets : "");
  app.add_option("file", options.files);
  for (const OptionRow& row : option_rows()) {
    if ((row.verbs & bit(verb.verb)) != 0) add_option(app, row, options);
  }
}

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// --arg takes every word up to the next option, and so takes a PTX file that comes last.
void recover_file(Options& options) {
  std::vector<std::string>& arguments = options.launch.arguments;
  if (options.files.empty() && options.command.empty() && !arguments.empty() &&
      arguments.back().find(':') == std::string::npos && arguments.back().ends_with(".ptx")) {
    options.files.push_back(arguments.back());
    arguments.pop_back();
  }
}

void require_target(Options& options, const char* verb) {
  if (!takes_target(options.verb)) {
    options.files.insert(options.files.end(), options.command.begin(), options.command.end());
    options.command.clear();
    if (options.files.empty()) throw Refusal(fmt::format("name a file: warpstep {} FILE", verb));
    return;
  }
  if (options.debugger.print_script || options.debugger.print_vsix) return;
  recover_file(options);
  if (options.files.size() + (options.command.empty() ? 0 : 1) != 1) {
    throw Refusal(fmt::format(
        "give one target: `warpstep {} [OPTIONS] -- PROGRAM [ARGS]`, a PTX file or a capture",
        verb));
  }
}

void refuse_idle_options(const Options& options) {
  if (!options.command.empty() && options.launch != LaunchOptions{}) {
    throw Refusal("--grid, --block and --arg are for a PTX file; a program makes its own launches");
  }
  if (options.records_whole_run && (options.command.empty() || !options.kernel.empty())) {
    throw Refusal("--launch all records the whole run of a program after `--`, with no --kernel");
  }
  if (options.record.empty() && (options.recorded_launch || options.records_whole_run ||
                                 (!options.command.empty() && !options.kernel.empty()))) {
    throw Refusal("--kernel and --launch choose the launch to record: add --record FILE");
  }
  if (!options.is_debuggable() &&
      (options.debugger.listen != kLoopback || !options.debugger.guests.empty() ||
       !(options.debugger.process + options.debugger.source).empty())) {
    throw Refusal("--listen, --allow-user, --process and --source are for gdb: add --port N");
  }
}

}  // namespace

std::optional<Options> parse_command_line(std::vector<std::string> words) {
  Options options{.self = words.at(0), .jobs = usable_cores()};
  const auto dashes = std::find(words.begin(), words.end(), "--");
  if (dashes != words.end()) options.command.assign(dashes + 1, words.end());
  words = std::vector(words.begin() + 1, dashes);

  CLI::App app(kSummary, "warpstep");
  app.formatter(std::make_shared<Help>("VERB [OPTIONS] TARGET"));
  app.set_version_flag("--version", "warpstep " WARPSTEP_VERSION);
  app.footer(std::string(kExamples) + kTargets);
  const VerbRow* verb = nullptr;
  for (const VerbRow& row : verb_rows()) {
    CLI::App* subcommand = app.add_subcommand(row.name, row.help)->group("Verbs");
    if (words.empty() || words.front() != row.name) continue;
    verb = &row;
    add_options(*subcommand, row, options);
    options.verb = row.verb;
    options.words.assign(words.begin() + 1, words.end());
  }
  // A file may have a verb's name.
  app.require_subcommand(0, 1);
  if (verb == nullptr && !words.empty() && !words.front().starts_with('-')) {
    throw Refusal(fmt::format("'{}' is not a verb; see `warpstep --help`", words.front()));
  }

  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) {
      app.exit(error);
      return std::nullopt;
    }
    throw Refusal(fmt::format("{}; see `warpstep {}--help`", error.what(),
                              verb != nullptr ? std::string(verb->name) + " " : ""));
  }
  if (verb == nullptr) throw Refusal("name a verb\n" + app.help());
  require_target(options, verb->name);
  refuse_idle_options(options);
  return options;
}

}  // namespace warpstep::cli
