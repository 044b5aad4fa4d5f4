// The device lines that a run's programs have, whether or not they ever run.
#pragma once

#include <mutex>
#include <set>

#include "interpreter/profile/profile.hpp"
#include "model/device_model.hpp"
#include "ptx/module.hpp"

namespace warpstep::cli {

/// Any thread may use it. What it has seen before costs little.
class CodeSurvey {
 public:
  void add(const ptx::Module& module);
  /// The code with line information in a program or shared library, unless it is an installed one.
  void add_file(const std::string& path, const model::DeviceModel& gpu);

  /// All have counts of 0.
  [[nodiscard]] profile::Profile lines() const;

 private:
  bool is_new(std::string name);

  mutable std::mutex mutex_;
  /// The files' paths, and the digests of the modules' texts.
  std::set<std::string> seen_;
  profile::Profile lines_;
};

}  // namespace warpstep::cli
