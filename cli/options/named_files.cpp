#include "cli/options/named_files.hpp"

#include <unistd.h>

#include "cli/system/files.hpp"

namespace warpstep::cli {
namespace {

std::vector<std::string> inputs_of(const Options& options) {
  std::vector<std::string> inputs = options.check.suppression_files;
  inputs.insert(inputs.end(), options.files.begin(), options.files.end());
  const auto add_if_there = [&](const std::string& path) {
    if (access(path.c_str(), F_OK) == 0) inputs.push_back(path);
  };
  for (const std::string& word : options.command) {
    add_if_there(word);
    add_if_there(word.substr(word.find('=') + 1));
  }
  for (const std::string& argument : options.launch.arguments) {
    if (argument.starts_with("in:")) add_if_there(argument.substr(argument.find(':') + 1));
  }
  // What the shell has redirected.
  for (const char* stream : {"/proc/self/fd/0", "/proc/self/fd/1", "/proc/self/fd/2"}) {
    add_if_there(stream);
  }
  return inputs;
}

/// Those of `inout:FILE` and `out:SIZE:FILE`.
std::vector<std::string> results_of(const LaunchOptions& launch) {
  std::vector<std::string> files;
  for (const std::string& argument : launch.arguments) {
    const std::string rest = argument.substr(argument.find(':') + 1);
    if (argument.starts_with("inout:")) files.push_back(rest);
    if (argument.starts_with("out:") && rest.find(':') != std::string::npos) {
      files.push_back(rest.substr(rest.find(':') + 1));
    }
  }
  return files;
}

}  // namespace

void require_outputs(const Options& options) {
  std::vector<std::string> taken = inputs_of(options);
  std::vector<std::string> outputs = results_of(options.launch);
  outputs.insert(outputs.end(), {options.report, options.trace, options.record, options.output});
  for (const std::string& path : outputs) {
    if (path.empty()) continue;
    require_writable(path, taken);
    taken.push_back(path);
  }
}

}  // namespace warpstep::cli
