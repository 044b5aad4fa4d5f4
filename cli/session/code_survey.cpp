#include "cli/session/code_survey.hpp"

#include "cli/system/console.hpp"
#include "interpreter/code/source_place.hpp"
#include "interpreter/profile/source_lines.hpp"
#include "ptx/diagnosis.hpp"
#include "ptx/inventory.hpp"
#include "ptx/mapped_file.hpp"
#include "text/text.hpp"

namespace warpstep::cli {

bool CodeSurvey::is_new(std::string name) {
  const std::lock_guard lock(mutex_);
  return seen_.insert(std::move(name)).second;
}

void CodeSurvey::add(const ptx::Module& module) {
  // Lines of PTX are named after their module.
  if (!is_new((module.files.empty() ? module.name : "") + digest_of(module.text))) return;
  profile::Profile lines = profile::lines_in(module);
  const std::lock_guard lock(mutex_);
  lines_.merge(lines);
}

void CodeSurvey::add_file(const std::string& path, const model::DeviceModel& gpu) {
  // Those run to gigabytes, and are not the user's to cover.
  const bool is_installed = path.starts_with("/usr/lib") || path.starts_with("/lib") ||
                            is_library_file(path) || ptx::is_closed_library(path);
  if (is_installed || !is_new(path)) return;
  try {
    const ptx::MappedFile file(path);
    for (const ptx::Unit& unit : ptx::take_inventory(path, file.bytes(), gpu, false).units) {
      if (unit.module && !unit.module->files.empty()) add(*unit.module);
    }
  } catch (const ptx::Error& error) {
    say("the profile may lack kernels of " + path + " that were never launched: " + error.what());
  } catch (const std::system_error&) {
    // Code that was made at run time has no file, or has lost it.
  }
}

profile::Profile CodeSurvey::lines() const {
  const std::lock_guard lock(mutex_);
  return lines_;
}

}  // namespace warpstep::cli
