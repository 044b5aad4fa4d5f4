#include "cli/options/table.hpp"

#include <algorithm>
#include <array>

#include "cli/options/values.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

constexpr Verbs kDebugging = bit(Verb::debug) | bit(Verb::gdb);
constexpr Verbs kOneRun = bit(Verb::run) | bit(Verb::check) | kDebugging;
constexpr Verbs kRunning = kOneRun | bit(Verb::explore);
constexpr Verbs kChecking = kRunning & ~bit(Verb::run);
constexpr Verbs kUnattended = kRunning & ~kDebugging;

constexpr const char* kDevice = "The device";
constexpr const char* kFindings = "Findings";
constexpr const char* kFiles = "Files to write";
constexpr const char* kExploring = "Exploring";
constexpr const char* kDebugger = "Debugging";
constexpr const char* kLaunch = "A PTX file's launch";

constexpr const char* kFormats = "text|json|sarif|html|lcov";

constexpr auto kVerbs = std::to_array<VerbRow>({
    {Verb::run, "run", "Run as a GPU would"},
    {Verb::check, "check", "Run, and look for race, synchronisation and memory bugs"},
    {Verb::explore, "explore", "Check under many schedules, and say how to repeat a failure"},
    {Verb::debug, "debug", "Wait for gdb's `target remote`"},
    {Verb::gdb, "gdb", "Debug, and start gdb connected"},
    {Verb::inspect, "inspect", "List a file's device code, and say whether it can run"},
    {Verb::report, "report", "Merge reports, and write text, JSON, SARIF, HTML or lcov"},
});

using Text = std::string_view;
using Use = OptionRow::Use;

void read_recorded_launch(Options& options, Text text) {
  options.records_whole_run = text == "all";
  if (!options.records_whole_run) options.recorded_launch = read_count(text, 1, UINT64_MAX);
}

std::uint64_t read_mebibytes(Text text) { return read_count(text, 0, UINT32_MAX) << 20; }

constexpr auto kOptions = std::to_array<OptionRow>({
    {"--seed", "N", kOneRun, kDevice, "The schedule: 0 (default) is index order, others are random",
     [](Options& o, Text text) { o.schedule.seed = read_count(text, 0, UINT64_MAX); }},
    {"--switches", "LIST", kOneRun, kDevice, "Take only these of the seed's forced switches",
     [](Options& o, Text text) { o.schedule.switches = read_switches(text); }},
    {"--simt", "independent|stack", kRunning, kDevice,
     "Whether a waiting path gives way to its warp's others (default) or never does",
     [](Options& o, Text text) {
       o.schedule.simt = static_cast<Simt>(read_choice(text, "independent|stack"));
     }},
    {"-j,--jobs", "N", kRunning, kDevice, "How many cores to use (default: all); no result changes",
     [](Options& o, Text text) { o.jobs = read_count(text, 1, 4096); }},
    {"--arch", "sm_NN", kRunning | bit(Verb::inspect), kDevice,
     "The GPU to be (default: an H100, or the newer one that the kernels need)",
     [](Options& o, Text text) { o.architecture = read_architecture(text); }},
    {"--devices", "N", kRunning, kDevice, "How many GPUs to report (default: 1)",
     [](Options& o, Text text) { o.devices = read_count(text, 1, kMaxDevices); }},
    {"--timeout", "SECONDS", kRunning, kDevice,
     "End a run with 124, and say where each warp stands",
     [](Options& o, Text text) { o.timeout = read_seconds(text); }},
    {"-v,--log", nullptr, kOneRun, kDevice, "Log each API call and gdb packet on stderr",
     [](Options& o, Text) { o.log = true; }},

    {"--checks", "LIST", kChecking, kFindings,
     "Kinds to look for (race,deadlock), to leave out (-leak) or to add (+nan, +strict)",
     [](Options& o, Text text) { read_checks(text, o.check); }},
    {"--suppress", "FILE", kChecking | bit(Verb::report), kFindings,
     "Leave out the findings that the file's rules match",
     [](Options& o, Text text) { o.check.suppression_files.emplace_back(text); }, Use::repeated},
    {"--allow-no-cuda", nullptr, kChecking, kFindings,
     "Pass even if no process used CUDA (default: end with 125)",
     [](Options& o, Text) { o.check.allows_no_cuda = true; }},

    {"--report", "FILE", kRunning, kFiles, "The findings as JSON",
     [](Options& o, Text text) { o.report = text; }},
    {"--profile", nullptr, kUnattended, kFiles,
     "Count each device line's runs, lanes, sectors and bank conflicts, for stderr and the report",
     [](Options& o, Text) { o.profile = true; }},
    {"--trace", "FILE", kUnattended, kFiles, "A timeline for Perfetto",
     [](Options& o, Text text) { o.trace = text; }},
    {"--record", "FILE", kUnattended, kFiles,
     "A capture of the failing launch or, where that is not enough, of the run up to it",
     [](Options& o, Text text) { o.record = text; }},
    {"--launch", "N|all", kUnattended, kFiles, "The launch to record, from 1; or the whole run",
     read_recorded_launch},
    {"--history-memory", "MIB", kRunning, kFiles,
     "Memory for going back in gdb, and for --record (default: 512); 0 keeps no history",
     [](Options& o, Text text) { o.history_memory = read_mebibytes(text); }},
    {"--history-disk", "MIB", kRunning, kFiles, "Temporary disk space for the same (default: 4096)",
     [](Options& o, Text text) { o.history_disk = read_mebibytes(text); }},
    {"--format", kFormats, bit(Verb::report), kFiles,
     "What to write (default: by the output's extension, else text)",
     [](Options& o,
        Text text) { o.format = static_cast<ReportFormat>(read_choice(text, kFormats)); }},
    {"-o,--output", "FILE", bit(Verb::report), kFiles, "Where to write it (default: stdout)",
     [](Options& o, Text text) { o.output = text; }},

    {"--schedules", "N", bit(Verb::explore), kExploring, "Try seeds 0 to N-1 (default: 100)",
     [](Options& o, Text text) { o.explore.schedules = read_count(text, 1, INT64_MAX); }},
    {"--shard", "I/N", bit(Verb::explore), kExploring, "Try only share I of N",
     [](Options& o, Text text) { o.explore.shard = read_shard(text); }},
    {"--cut-runs", "N", bit(Verb::explore), kExploring,
     "The most runs to spend on cutting a failing schedule down (default: 100)",
     [](Options& o, Text text) { o.explore.cut_runs = read_count(text, 0, UINT64_MAX); }},

    {"--port", "N", kOneRun, kDebugger,
     "The port for gdb (default for debug: 1234); 0 takes a free one",
     [](Options& o, Text text) { o.debugger.port = read_count(text, 0, UINT16_MAX); }},
    {"--listen", "ADDRESS", kOneRun, kDebugger,
     "Where to listen (default: loopback); any machine that reaches it can control the program",
     [](Options& o, Text text) { o.debugger.listen = text; }},
    {"--allow-user", "USER", kOneRun, kDebugger, "Let this user connect too (default: only you)",
     [](Options& o, Text text) { o.debugger.guests.insert(read_user(text)); }, Use::repeated},
    {"--process", "NAME", kOneRun, kDebugger,
     "The processes that gdb gets (default: all that load device code)",
     [](Options& o, Text text) { o.debugger.process = text; }},
    {"--source", "cuda|ptx", kOneRun, kDebugger, "What gdb steps through",
     [](Options& o, Text text) {
       o.debugger.source = read_choice(text, "cuda|ptx") == 0 ? "cuda" : "ptx";
     }},
    {"--check", nullptr, kDebugging, kDebugger, "Run the checkers, and stop at each finding",
     [](Options& o, Text) { o.debugger.stop_at_findings = true; }},
    {"--gdb", "PROGRAM", bit(Verb::gdb), kDebugger, "The gdb to start",
     [](Options& o, Text text) { o.debugger.gdb = text; }},
    {"--ex", "COMMAND", bit(Verb::gdb), kDebugger, "A command for gdb to run once it is connected",
     [](Options& o, Text text) { o.debugger.gdb_commands.emplace_back(text); }, Use::repeated},
    {"--batch", nullptr, bit(Verb::gdb), kDebugger, "End gdb after those commands",
     [](Options& o, Text) { o.debugger.batch = true; }},
    {"--script", nullptr, bit(Verb::gdb), kDebugger,
     "Print the path of the file with the `cuda` commands, and end",
     [](Options& o, Text) { o.debugger.print_script = true; }},
    {"--vsix", nullptr, bit(Verb::gdb), kDebugger,
     "Print the path of the extension for VS Code, and end",
     [](Options& o, Text) { o.debugger.print_vsix = true; }},

    {"--kernel", "NAME", kRunning, kLaunch, "The kernel to launch or, in a program, to record",
     [](Options& o, Text text) { o.kernel = text; }},
    {"--grid", "X[,Y,Z]", kRunning, kLaunch, "Blocks in the grid",
     [](Options& o, Text text) { o.launch.grid = read_extent(text); }},
    {"--block", "X[,Y,Z]", kRunning, kLaunch, "Threads in a block",
     [](Options& o, Text text) { o.launch.block = read_extent(text); }},
    {"--cluster", "X[,Y,Z]", kRunning, kLaunch, "Blocks in a cluster",
     [](Options& o, Text text) { o.launch.cluster = read_extent(text); }},
    {"--shared", "BYTES", kRunning, kLaunch, "Dynamic shared memory",
     [](Options& o, Text text) { o.launch.shared_bytes = read_count(text, 0, UINT32_MAX); }},
    {"--cooperative", nullptr, kRunning, kLaunch, "Allow grid-wide synchronisation",
     [](Options& o, Text) { o.launch.cooperative = true; }},
    {"--arg", "VALUE", kRunning, kLaunch,
     "The next argument: a number, zeros:BYTES, in:FILE, out:BYTES:FILE, inout:FILE or bytes:HEX",
     [](Options& o, Text text) { o.launch.arguments.emplace_back(text); }, Use::list},
});

/// The option that a word such as "--report", "--report=a.json" or "-j4" begins, if any.
const OptionRow* option_in(std::string_view word) {
  const std::string_view name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
  const auto* found = std::find_if(kOptions.begin(), kOptions.end(), [&](const OptionRow& row) {
    const auto names = split(row.names, ',');
    return std::find(names.begin(), names.end(), name) != names.end();
  });
  return found == kOptions.end() ? nullptr : found;
}

bool bears_on_the_run(const OptionRow& row, const Options& options) {
  const std::string_view names = row.names;
  if (names == "--kernel") return options.command.empty();
  return std::string_view(row.group) != kFiles && std::string_view(row.group) != kExploring &&
         names != "-j,--jobs";
}

}  // namespace

std::span<const VerbRow> verb_rows() { return kVerbs; }
std::span<const OptionRow> option_rows() { return kOptions; }

std::string repeating_command(const Options& options, Verb verb,
                              const std::vector<std::string>& added) {
  std::vector<std::string> line{options.self, kVerbs[static_cast<std::size_t>(verb)].name};
  line.insert(line.end(), added.begin(), added.end());
  for (auto word = options.words.begin(); word != options.words.end();) {
    const OptionRow* row = option_in(*word);
    const bool is_whole =
        word->starts_with("--") ? word->find('=') != std::string::npos : word->size() > 2;
    const auto end = word + (row != nullptr && row->value != nullptr && !is_whole ? 2 : 1);
    const bool is_in_gdbs_way = verb == Verb::gdb && word->starts_with("--timeout");
    if (row == nullptr || (bears_on_the_run(*row, options) && !is_in_gdbs_way)) {
      line.insert(line.end(), word, end);
    }
    word = end;
  }
  if (!options.command.empty()) line.emplace_back("--");
  line.insert(line.end(), options.command.begin(), options.command.end());
  return shell_line(line);
}

}  // namespace warpstep::cli
