// Triton, PyCUDA and their like run ptxas, directly or through nvcc, and load the cubin it writes.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "runtime_shim/client/carried_code.hpp"
#include "runtime_shim/client/code_image.hpp"
#include "runtime_shim/client/object.hpp"
#include "runtime_shim/entry/compiler_calls.h"

namespace warpstep::client {
namespace {

/// Empty if the process is gone or is another user's.
std::string process_file(long process, const char* name) {
  try {
    const std::string path = "/proc/" + std::to_string(process) + "/" + name;
    const wire::Bytes bytes = read_file(path.front());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  } catch (const Refusal&) {
    return "";
  }
}

/// What an ordinary build makes, as in `warpstep run -- make test`, is left as it is.
bool was_started_by_cuda_program() {
  constexpr std::string_view kParentField = "\nPPid:";
  for (long process = getppid(); process > 1;) {
    if (process_file(process, "maps").find("/warpstep/libcuda") != std::string::npos) return true;
    const std::string status = process_file(process, "status");
    const std::size_t field = status.find(kParentField);
    if (field == std::string::npos) break;
    process = std::strtol(status.c_str() + field + kParentField.size(), nullptr, 10);
  }
  return false;
}

struct Job {
  std::string ptx;
  std::string cubin;
};

std::optional<Job> read_command_line() {
  const std::string line = process_file(getpid(), "cmdline");
  Job job;
  std::string_view previous;
  for (std::size_t at = 0; at < line.size(); at += previous.size() + 1) {
    const std::string_view word = line.c_str() + at;
    if (previous == "-o" || previous == "--output-file") {
      job.cubin = word;
    } else if (word.starts_with("-o=") || word.starts_with("--output-file=")) {
      job.cubin = word.substr(word.find('=') + 1);
    } else if (word.ends_with(".ptx")) {
      if (!job.ptx.empty()) return std::nullopt;
      job.ptx = word;
    }
    previous = word;
  }
  if (job.ptx.empty() || job.cubin.empty() || job.cubin.starts_with("/dev/")) return std::nullopt;
  return job;
}

/// Returns in a child, which goes on to be ptxas. The parent gets the child's wait status.
std::optional<int> run_rest_in_child() {
  (void)std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (child <= 0) return std::nullopt;
  int status = 0;
  return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child ? status : W_EXITCODE(1, 0);
}

bool add_ptx_to_cubin(const Job& job) {
  wire::Bytes cubin;
  try {
    cubin =
        with_carried_code(read_file(job.cubin.front()), linked_image({read_file(job.ptx.front())}));
  } catch (const Refusal&) {
    return true;  // some options make ptxas write nothing
  }
  std::FILE* file = std::fopen(job.cubin.c_str(), "wbe");
  if (file == nullptr) return false;
  const bool is_written = std::fwrite(cubin.data(), 1, cubin.size(), file) == cubin.size();
  return std::fclose(file) == 0 && is_written;
}

}  // namespace
}  // namespace warpstep::client

void warpstep_follow_assembler() {
  using namespace warpstep::client;
  constexpr int kSignalled = 128;
  const std::optional<Job> job = read_command_line();
  if (!job || !was_started_by_cuda_program()) return;
  const std::optional<int> status = run_rest_in_child();
  if (!status) return;
  if (WIFSIGNALED(*status)) _exit(kSignalled + WTERMSIG(*status));
  if (WEXITSTATUS(*status) != 0) _exit(WEXITSTATUS(*status));
  if (add_ptx_to_cubin(*job)) _exit(0);
  std::perror(("warpstep: cannot add the PTX to " + job->cubin).c_str());
  _exit(1);
}
