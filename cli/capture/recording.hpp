// The one capture of a run, which the recorders of all its processes compete for.
#pragma once

#include <mutex>
#include <optional>

#include "cli/capture/capture.hpp"
#include "cli/system/output_file.hpp"

namespace warpstep::cli {

/// Whether a user's word names a kernel: by its linkage name, or as in the source.
[[nodiscard]] bool names_kernel(std::string_view word, std::string_view linkage_name);

class Recording {
 public:
  /// A later reason replaces an earlier one.
  enum class Reason : std::uint8_t { none, first, failed, chosen };

  struct Wish {
    /// If it is given, only its launches count.
    std::string kernel;
    /// Counts them from 1.
    std::optional<std::uint64_t> launch;
    bool is_whole_run = false;
  };
  struct Result {
    /// Such as "launch 3 (step)".
    std::string description;
    /// One of these is set.
    std::optional<Capture> launch;
    std::optional<RunCapture> run;
    std::string error;
  };

  Recording(Wish what, const SourceFiles& source_files, std::vector<std::string> checks)
      : wish(std::move(what)), sources(source_files), added_checks(std::move(checks)) {}

  [[nodiscard]] bool wants(Reason reason) const;
  /// False if another has a reason as good. If not, the recorder must later deliver.
  bool claim(Reason reason);
  /// It is dropped if a better reason has been claimed since.
  void deliver(Reason reason, Result result);
  /// Says what it has written. Throws Refusal if there is nothing to write.
  void save(const OutputFile& file) const;

  const Wish wish;
  const SourceFiles& sources;
  const std::vector<std::string> added_checks;

 private:
  mutable std::mutex mutex_;
  Reason reason_ = Reason::none;
  Result result_;
};

}  // namespace warpstep::cli
