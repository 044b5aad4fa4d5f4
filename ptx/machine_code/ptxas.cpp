#include "ptx/machine_code/ptxas.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "ptx/bytes.hpp"
#include "ptx/mapped_file.hpp"
#include "ptx/resolve/deferred.hpp"

namespace warpstep::ptx {
namespace {

constexpr rlim_t kMostCpuSeconds = 60;

/// ptxas spends most of its time on a large module in reading the other kernels, so they are
/// emptied. Debug sections point into them, though.
std::string text_for(const Module& module, std::string_view kernel) {
  std::vector<std::string_view> others;
  for (std::size_t index = 0; index < module.functions.size() && !module.is_debug; ++index) {
    const Function& function = module.functions[index];
    const std::string_view body = module.deferred().code[index].text;
    if (function.is_kernel && function.name != kernel && !body.empty()) others.push_back(body);
  }
  std::ranges::sort(others, {}, [](std::string_view body) { return body.data(); });
  std::string text;
  const char* next = module.text.data();
  for (const std::string_view body : others) {
    text.append(next, body.data()).append("{ ret; }");
    next = body.data() + body.size();
  }
  return text.append(next, module.text.data() + module.text.size());
}

/// The options come from the program's file, so only the numbers of those that change the count
/// are passed on.
void add_options(std::string_view options, std::vector<std::string>& words) {
  constexpr std::string_view kDigits = "0123456789";
  for (const auto& [given, passed] : {std::pair{"-maxrregcount", "--maxrregcount="},
                                      {"-O", "--opt-level="},
                                      {"--opt-level", "--opt-level="}}) {
    const std::size_t start = options.find_first_of(kDigits, options.rfind(given));
    if (start == std::string_view::npos) continue;
    words.emplace_back(passed).append(
        options.substr(start, options.find_first_not_of(kDigits, start) - start));
  }
}

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File file_in_memory() { return {fdopen(memfd_create("ptxas", MFD_CLOEXEC), "w+"), std::fclose}; }

/// A run that fails leaves no whole cubin, so its status is not needed.
void run(std::vector<std::string> words, int input, int output) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return;
  const rlimit time{kMostCpuSeconds, kMostCpuSeconds};
  prlimit(child, RLIMIT_CPU, &time, nullptr);
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
}

}  // namespace

std::string assemble(const Module& module, std::string_view kernel, model::Target target,
                     std::string_view options) {
  const File input = file_in_memory();
  const File output = file_in_memory();
  if (!input || !output) return {};
  const std::string text = text_for(module, kernel);
  if (std::fwrite(text.data(), 1, text.size(), input.get()) != text.size() ||
      std::fflush(input.get()) != 0) {
    return {};
  }
  std::vector<std::string> words = {"ptxas", "/proc/self/fd/0", "--output-file=/proc/self/fd/1",
                                    "--gpu-name=" + to_string(target)};
  if (!kernel.empty()) words.push_back(std::string("--entry=").append(kernel));
  add_options(options, words);
  run(std::move(words), fileno(input.get()), fileno(output.get()));
  const MappedFile cubin("/proc/self/fd/" + std::to_string(fileno(output.get())));
  return std::string(as_text(cubin.bytes()));
}

}  // namespace warpstep::ptx
