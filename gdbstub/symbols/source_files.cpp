#include "gdbstub/symbols/source_files.hpp"

#include <set>
#include <system_error>
#include <utility>

#include "gdbstub/symbols/macros.hpp"
#include "ptx/mapped_file.hpp"

namespace warpstep::gdb {
namespace {

constexpr std::size_t kLargestSource = 16 << 20;
constexpr std::size_t kMostHeaders = 64;

std::string read_source(const std::string& path) {
  try {
    const ptx::MappedFile file(path);
    if (file.bytes().size() > kLargestSource) return {};
    return {reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()};
  } catch (const std::system_error&) {
    return {};
  }
}

}  // namespace

SourceTexts::File& SourceTexts::read(const std::string& path, Language language) {
  const auto [entry, is_new] = files_.try_emplace(path);
  File& file = entry->second;
  if (!is_new) return file;
  if (!carried_) {
    file.text = read_source(path);
  } else if (const auto found = carried_->find(path); found != carried_->end()) {
    file.text = found->second;
  }
  file.written = tokenize(file.text, language);
  return file;
}

Tokens SourceTexts::tokens(const std::string& path, Language language) {
  File& file = read(path, language);
  if (file.expanded) return *file.expanded;
  std::set<std::string> included{path};
  std::string current = path;
  Macros macros(
      [&](std::string_view name) {
        const std::string header = current.substr(0, current.rfind('/') + 1).append(name);
        if (included.size() > kMostHeaders || !included.insert(header).second) return;
        const std::string outer = std::exchange(current, header);
        macros.learn(read(header, language).written);
        current = outer;
      },
      pasted_);
  return file.expanded.emplace(macros.expand(file.written));
}

}  // namespace warpstep::gdb
