#include "cli/explore/trial_runner.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <list>
#include <map>

#include "cli/report/json.hpp"
#include "cli/system/console.hpp"

namespace warpstep::cli {
namespace {

/// Finished trials wait for those before them; this bounds their memory.
constexpr std::uint64_t kMostAhead = 64;

using Clock = std::chrono::steady_clock;

/// It changes when a file is made or removed there.
std::pair<time_t, long> current_folders_time() {
  struct stat facts {};
  stat(".", &facts);
  return {facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec};
}

struct Worker {
  explicit Worker(SharedInput& shared) : input(shared) {}

  std::uint64_t index = 0;
  pid_t pid = -1;
  Clock::time_point start = Clock::now();
  std::pair<time_t, long> folder_time = current_folders_time();
  bool had_company = false;
  InputPipe input;
  /// Closes when the worker ends.
  Pipe life;
  MemoryFile out;
  MemoryFile err;
  /// A Verdict's bytes, then the report.
  MemoryFile result;
};

[[noreturn]] void work(const Options& options, Standalone* launch, const MemoryFile& result) {
  Outcome outcome{{{kCannotStatus}}, {.cut_short = {cause::kUnsupported}}};
  try {
    std::signal(SIGTERM, SIG_DFL);
    Signals signals;
    outcome = run_once(options, launch, signals);
  } catch (const std::exception& error) {
    say(error);
  }
  const std::string verdict(reinterpret_cast<const char*>(&outcome.verdict), sizeof(Verdict));
  exit_as({write_all(result.descriptor(), verdict + to_json(outcome.report)) ? 0 : kCannotStatus});
}

Trial collect(Worker& worker) {
  int status = 0;
  rusage usage{};
  TEMP_FAILURE_RETRY(wait4(worker.pid, &status, 0, &usage));
  worker.pid = -1;
  worker.input.account();
  // The count of blocks misses file systems in memory.
  Trial trial{{},
              worker.out.content(),
              worker.err.content(),
              worker.had_company,
              usage.ru_oublock != 0 || current_folders_time() != worker.folder_time};
  const std::string result = worker.result.content();
  if (status != 0 || result.size() < sizeof(Verdict)) {
    trial.outcome = {{{kCannotStatus}}, {.cut_short = {cause::kUnsupported}}};
    trial.err += fmt::format("warpstep: the process that ran this schedule ended with status {}\n",
                             Exit::from_wait_status(status).status());
    return trial;
  }
  std::memcpy(static_cast<void*>(&trial.outcome.verdict), result.data(), sizeof(Verdict));
  trial.outcome.report =
      parse_report(std::string_view(result).substr(sizeof(Verdict)), "of a schedule");
  return trial;
}

}  // namespace

class TrialRunner::Search {
 public:
  explicit Search(TrialRunner& runner) : runner_(runner) {}
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  /// A worker that is asked to end takes its program's processes with it.
  ~Search() {
    workers_.remove_if([](const Worker& worker) { return worker.pid < 0; });
    for (const Worker& worker : workers_) kill(worker.pid, SIGTERM);
    for (const Worker& worker : workers_) TEMP_FAILURE_RETRY(waitpid(worker.pid, nullptr, 0));
  }

  std::optional<std::uint64_t> run(std::uint64_t count, const OptionsOf& options_of,
                                   const Judge& judge) {
    std::uint64_t started = 0;
    for (std::uint64_t next = 0; next < count; ++next) {
      while (!finished_.contains(next)) {
        while (started < count && has_room() && finished_.size() < kMostAhead) {
          start(started, options_of(started));
          ++started;
        }
        wait_for_workers();
      }
      if (!judge(next, finished_.extract(next).mapped())) continue;
      let_writers_finish();
      return next;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool has_room() const {
    return workers_.size() < (runner_.writes_files_ ? 1 : runner_.jobs_);
  }

  /// A run that is killed would leave its files half written, for the next to stumble over.
  void let_writers_finish() {
    const Clock::time_point deadline = Clock::now() + 2 * longest_ + std::chrono::seconds(1);
    while (runner_.has_seen_files_written_ && !workers_.empty() && Clock::now() < deadline) {
      wait_for_workers(std::chrono::milliseconds(100));
    }
  }

  void start(std::uint64_t index, const Options& options) {
    Worker& worker = workers_.emplace_back(runner_.input_);
    worker.index = index;
    for (Worker& each : workers_) {
      each.had_company = each.had_company || (workers_.size() > 1 && runner_.launch_ == nullptr);
    }
    worker.pid = fork();
    if (worker.pid < 0) refuse_for_errno("start a process");
    if (worker.pid == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      dup2(worker.input.pipe.reader.get(), STDIN_FILENO);
      dup2(worker.out.descriptor(), STDOUT_FILENO);
      dup2(worker.err.descriptor(), STDERR_FILENO);
      forget_status();
      for (Worker& each : workers_) each.input.pipe.writer.close();
      work(options, runner_.launch_, worker.result);
    }
    worker.input.pipe.reader.close();
    worker.life.writer.close();
  }

  void wait_for_workers(std::chrono::milliseconds limit = std::chrono::milliseconds(-1)) {
    std::vector<pollfd> events{{runner_.signals_.descriptor(), POLLIN}, {-1, POLLIN}};
    for (Worker& worker : workers_) {
      worker.input.feed();
      if (worker.input.is_starved()) events[1].fd = STDIN_FILENO;
      events.push_back({worker.life.reader.get(), POLLIN});
      events.push_back({worker.input.descriptor(), POLLOUT});
    }
    poll(events.data(), events.size(), static_cast<int>(limit.count()));
    while (const std::optional<Signal> signal = runner_.signals_.take()) {
      if (signal->asks_to_end()) throw Interrupted(signal->number);
    }
    if (events[1].revents != 0) runner_.input_.look_further();
    std::size_t event = 0;
    for (Worker& worker : workers_) {
      if (events[event += 2].revents != 0) finish(worker);
    }
    workers_.remove_if([](const Worker& worker) { return worker.pid < 0; });
  }

  void finish(Worker& worker) {
    longest_ = std::max(longest_, Clock::now() - worker.start);
    Trial& trial = finished_.emplace(worker.index, collect(worker)).first->second;
    trial.wrote_files = trial.wrote_files && runner_.launch_ == nullptr;
    runner_.writes_files_ = trial.wrote_files;
    runner_.has_seen_files_written_ = runner_.has_seen_files_written_ || trial.wrote_files;
  }

  TrialRunner& runner_;
  Clock::duration longest_{};
  std::list<Worker> workers_;
  std::map<std::uint64_t, Trial> finished_;
};

TrialRunner::TrialRunner(Standalone* launch, Signals& signals, unsigned jobs)
    : launch_(launch),
      signals_(signals),
      jobs_(jobs),
      input_(launch != nullptr || isatty(STDIN_FILENO) != 0),
      writes_files_(launch == nullptr) {}

std::optional<std::uint64_t> TrialRunner::search(std::uint64_t count, const OptionsOf& options_of,
                                                 const Judge& judge) {
  return Search(*this).run(count, options_of, judge);
}

Trial TrialRunner::run_alone(const Options& options) {
  Trial result;
  search(
      1, [&](std::uint64_t /*index*/) { return options; },
      [&](std::uint64_t /*index*/, Trial& trial) {
        result = std::move(trial);
        return true;
      });
  return result;
}

}  // namespace warpstep::cli
