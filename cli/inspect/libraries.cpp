#include "cli/inspect/libraries.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <set>

#include "ptx/diagnosis.hpp"
#include "ptx/elf.hpp"
#include "ptx/mapped_file.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

namespace fs = std::filesystem;

/// Looks only where a project keeps its own libraries: the system's hold none of the user's code.
std::optional<fs::path> find_library(const std::string& name, const fs::path& user,
                                     const std::string& library_path) {
  std::error_code ignored;
  if (name.find('/') != std::string::npos) {
    return fs::is_regular_file(name, ignored) ? std::optional(name) : std::nullopt;
  }
  const char* from_environment = std::getenv("LD_LIBRARY_PATH");
  const std::string folders =
      fmt::format("{}:{}", from_environment != nullptr ? from_environment : "", library_path);
  for (const std::string_view entry : split(folders, ':')) {
    std::string folder(entry);
    for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
      if (!folder.starts_with(origin)) continue;
      folder.replace(0, origin.size(), fs::canonical(user, ignored).parent_path().string());
    }
    fs::path candidate = fs::path(folder) / name;
    if (!folder.empty() && fs::is_regular_file(candidate, ignored)) return candidate;
  }
  return std::nullopt;
}

std::vector<fs::path> libraries_of(const std::string& path) {
  const ptx::MappedFile file(path);
  if (!ptx::ElfFile::is_elf(file.bytes())) return {};
  try {
    const ptx::ElfFile elf(file.bytes());
    std::string library_path;
    for (const auto tag : {DT_RPATH, DT_RUNPATH}) {
      for (const std::string_view folders : elf.dynamic_strings(tag)) library_path = folders;
    }
    std::vector<fs::path> libraries;
    for (const std::string_view name : elf.dynamic_strings(DT_NEEDED)) {
      const auto library = find_library(std::string(name), path, library_path);
      if (library && !ptx::is_closed_library(name)) libraries.push_back(*library);
    }
    return libraries;
  } catch (const ptx::Error&) {
    return {};  // taking its inventory will say what is wrong
  }
}

}  // namespace

std::vector<std::string> with_its_libraries(const std::string& path) {
  std::error_code ignored;
  std::vector<std::string> files = {path};
  std::set<fs::path> seen = {fs::canonical(path, ignored)};
  for (std::size_t next = 0; next < files.size(); ++next) {
    for (const fs::path& library : libraries_of(files[next])) {
      if (seen.insert(fs::canonical(library, ignored)).second) files.push_back(library);
    }
  }
  return files;
}

}  // namespace warpstep::cli
