#include "cli/explore/pool.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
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

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) refuse_for_errno("make a pipe");
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }
  Descriptor reader;
  Descriptor writer;
};

struct Worker {
  std::uint64_t index = 0;
  pid_t pid = -1;
  Pipe input;
  std::size_t fed = 0;
  /// Closes when the worker ends.
  Pipe life;
  MemoryFile out;
  MemoryFile err;
  /// A Verdict's bytes, then the report.
  MemoryFile result;
};

[[noreturn]] void work(const Options& options, LoneLaunch* launch, const MemoryFile& result) {
  Outcome outcome{{{kCannotStatus}}, {.cut_short = {"unsupported"}}};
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
  TEMP_FAILURE_RETRY(waitpid(worker.pid, &status, 0));
  worker.pid = -1;
  Trial trial{{}, worker.out.content(), worker.err.content()};
  const std::string result = worker.result.content();
  if (status != 0 || result.size() < sizeof(Verdict)) {
    trial.outcome = {{{kCannotStatus}}, {.cut_short = {"unsupported"}}};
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

class Pool::Search {
 public:
  explicit Search(Pool& pool) : pool_(pool) {}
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
        while (started < count && workers_.size() < pool_.jobs_ && finished_.size() < kMostAhead) {
          start(started, options_of(started));
          ++started;
        }
        wait_for_workers();
      }
      if (judge(next, finished_.extract(next).mapped())) return next;
    }
    return std::nullopt;
  }

 private:
  void start(std::uint64_t index, const Options& options) {
    Worker& worker = workers_.emplace_back();
    worker.index = index;
    worker.pid = fork();
    if (worker.pid < 0) refuse_for_errno("start a process");
    if (worker.pid == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      dup2(worker.input.reader.get(), STDIN_FILENO);
      dup2(worker.out.descriptor(), STDOUT_FILENO);
      dup2(worker.err.descriptor(), STDERR_FILENO);
      forget_status();
      for (Worker& each : workers_) each.input.writer.close();
      work(options, pool_.launch_, worker.result);
    }
    worker.input.reader.close();
    worker.life.writer.close();
    fcntl(worker.input.writer.get(), F_SETFL, O_NONBLOCK);
  }

  void feed(Worker& worker) const {
    const std::string_view rest = std::string_view(pool_.input_).substr(worker.fed);
    if (worker.input.writer && !rest.empty()) {
      const ssize_t count = write(worker.input.writer.get(), rest.data(), rest.size());
      if (count > 0) worker.fed += count;
      if (count < 0 && errno != EAGAIN) worker.input.writer.close();
    }
    if (pool_.input_has_ended_ && worker.fed == pool_.input_.size()) worker.input.writer.close();
  }

  void read_input() {
    std::array<char, 1 << 16> chunk;
    const ssize_t count = read(STDIN_FILENO, chunk.data(), chunk.size());
    if (count > 0) pool_.input_.append(chunk.data(), count);
    pool_.input_has_ended_ = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
  }

  void wait_for_workers() {
    std::vector<pollfd> events{{pool_.signals_.descriptor(), POLLIN}, {-1, POLLIN}};
    for (Worker& worker : workers_) {
      feed(worker);
      const bool has_had_all = worker.fed == pool_.input_.size();
      if (worker.input.writer && has_had_all) events[1].fd = STDIN_FILENO;
      events.push_back({worker.life.reader.get(), POLLIN});
      events.push_back({has_had_all ? -1 : worker.input.writer.get(), POLLOUT});
    }
    poll(events.data(), events.size(), -1);
    while (const std::optional<Signal> signal = pool_.signals_.take()) {
      if (signal->asks_to_end()) throw Interrupted(signal->number);
    }
    if (events[1].revents != 0) read_input();
    std::size_t event = 0;
    for (Worker& worker : workers_) {
      if (events[event += 2].revents != 0) finished_.emplace(worker.index, collect(worker));
    }
    workers_.remove_if([](const Worker& worker) { return worker.pid < 0; });
  }

  Pool& pool_;
  std::list<Worker> workers_;
  std::map<std::uint64_t, Trial> finished_;
};

std::optional<std::uint64_t> Pool::search(std::uint64_t count, const OptionsOf& options_of,
                                          const Judge& judge) {
  if (launch_ != nullptr || isatty(STDIN_FILENO) != 0) input_has_ended_ = true;
  return Search(*this).run(count, options_of, judge);
}

}  // namespace warpstep::cli
