#include "interpreter/profile/source_lines.hpp"

#include <algorithm>
#include <tuple>

#include "interpreter/code/source_place.hpp"
#include "ptx/demangle.hpp"
#include "ptx/inlined_calls.hpp"

namespace warpstep::profile {
namespace {

bool has_users_file(const ptx::Module& module) {
  return std::ranges::any_of(module.files,
                             [](const auto& entry) { return !is_library_file(entry.second); });
}

}  // namespace

class FunctionLines::Builder {
 public:
  Builder(FunctionLines& lines, const ptx::Module& module, std::uint32_t function,
          Fallback fallback)
      : lines_(lines),
        module_(module),
        function_(function),
        body_(module.body(function)),
        fallback_(fallback) {}

  void run() {
    // Those of one `.loc` share a list, which spares most searches of the debug information.
    std::map<std::uint32_t, std::uint32_t> by_location;
    for (std::uint32_t index = 0; index < body_.instructions.size(); ++index) {
      const ptx::Instruction& statement = body_.instructions[index];
      std::uint32_t list = 0;
      if (body_.locations.empty() && fallback_ == Fallback::library_or_ptx_line) {
        list = add_list({copy_of(0, {module_.name, statement.position.line})});
        // That is the line which lines_in() gives it.
        if (const ptx::Function& function = module_.functions[function_];
            index == 0 && function.is_kernel) {
          lines_.lists_[list].push_back(copy_of(0, {module_.name, function.position.line}));
        }
      } else if (statement.location && body_.locations[*statement.location].line != 0) {
        const auto [entry, is_new] = by_location.try_emplace(*statement.location);
        if (is_new) entry->second = add_list(copies_in(frames_of(index, entry->first)));
        list = entry->second;
      }
      lines_.list_of_.push_back(list);
    }
  }

 private:
  struct Frame {
    std::uint32_t file = 0;
    std::uint32_t line = 0;
    std::uint32_t column = 0;

    friend auto operator<=>(const Frame&, const Frame&) = default;
  };

  std::uint32_t add_list(std::vector<std::uint32_t> copies) {
    lines_.lists_.push_back(std::move(copies));
    return static_cast<std::uint32_t>(lines_.lists_.size() - 1);
  }

  std::uint32_t copy_of(std::size_t calls, Line line) {
    const auto [entry, is_new] = copies_.try_emplace({calls, line}, lines_.copies_.size());
    if (is_new) lines_.copies_.push_back(line);
    return entry->second;
  }

  /// From the outside in.
  [[nodiscard]] std::vector<Frame> frames_of(std::uint32_t statement, std::uint32_t first) const {
    std::vector<Frame> frames;
    for (std::optional location = first; location && frames.size() <= body_.locations.size();
         location = body_.locations[*location].inlined_at) {
      const ptx::Location& at = body_.locations[*location];
      frames.push_back({at.file, at.line, at.column});
    }
    if (frames.size() == 1) {
      const auto calls = ptx::inlined_calls(module_, function_, statement);
      for (auto call = calls.rbegin(); call != calls.rend(); ++call)
        frames.push_back({call->file, call->line});
    }
    std::erase_if(frames, [&](const Frame& frame) {
      return frame.line == 0 || !module_.files.contains(frame.file);
    });
    std::ranges::reverse(frames);
    return frames;
  }

  bool is_users(std::uint32_t file) {
    const auto [entry, is_new] = is_users_.try_emplace(file);
    if (is_new) entry->second = !is_library_file(module_.files.at(file));
    return entry->second;
  }

  /// The index of the frame that a finding would name.
  [[nodiscard]] std::size_t telling_frame(const std::vector<Frame>& frames) const {
    std::vector<SourcePlace> places;
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
      places.push_back({module_.files.at(frame->file), frame->line});
    return frames.size() - 1 - user_frame(places);
  }

  std::vector<std::uint32_t> copies_in(const std::vector<Frame>& frames) {
    const bool falls_back =
        fallback_ != Fallback::nothing && !frames.empty() &&
        std::ranges::none_of(frames, [&](const Frame& frame) { return is_users(frame.file); });
    const std::size_t telling = falls_back ? telling_frame(frames) : frames.size();
    std::vector<std::uint32_t> copies;
    std::size_t calls = 0;
    for (std::size_t index = 0; index < frames.size(); ++index) {
      const Frame& frame = frames[index];
      if (index == telling || is_users(frame.file))
        copies.push_back(copy_of(calls, {module_.files.at(frame.file), frame.line}));
      calls = call_chains_.try_emplace({calls, frame}, call_chains_.size() + 1).first->second;
    }
    std::ranges::reverse(copies);
    return copies;
  }

  FunctionLines& lines_;
  const ptx::Module& module_;
  std::uint32_t function_;
  const ptx::Body& body_;
  Fallback fallback_;
  /// Numbers each chain of inlined calls, by the chain around it and its last call. 0 is no call.
  std::map<std::pair<std::size_t, Frame>, std::size_t> call_chains_;
  std::map<std::pair<std::size_t, Line>, std::uint32_t> copies_;
  std::map<std::uint32_t, bool> is_users_;
};

FunctionLines::FunctionLines(const ptx::Module& module, std::uint32_t function, Fallback fallback) {
  Builder(*this, module, function, fallback).run();
}

std::optional<Line> FunctionLines::bearer_of(std::size_t statement) const {
  if (copies_.empty()) return std::nullopt;
  const auto has_line = [](std::uint32_t list) { return list != 0; };
  const auto end = list_of_.begin() + static_cast<std::ptrdiff_t>(statement) + 1;
  const auto before = std::find_if(std::make_reverse_iterator(end), list_of_.rend(), has_line);
  const std::uint32_t list =
      before != list_of_.rend() ? *before : *std::find_if(end, list_of_.end(), has_line);
  return lists_[list].empty() ? std::nullopt : std::optional(copies_[lists_[list].front()]);
}

Fallback fallback_under(const ptx::Module& module, std::uint32_t kernel) {
  const std::vector<ptx::Location>& locations = module.body(kernel).locations;
  if (locations.empty()) return Fallback::library_or_ptx_line;
  const auto file = module.files.find(locations.front().file);
  const bool is_library = file != module.files.end() && is_library_file(file->second);
  return is_library ? Fallback::library_line : Fallback::nothing;
}

Profile lines_in(const ptx::Module& module) {
  Profile lines;
  if (!module.files.empty() && !has_users_file(module)) return lines;
  for (std::uint32_t index = 0; index < module.functions.size(); ++index) {
    const ptx::Function& function = module.functions[index];
    if (!function.is_defined) continue;
    const std::string kernel = function.is_kernel ? ptx::short_name(function.name) : "";
    if (module.files.empty()) {
      if (function.is_kernel) lines[{module.name, function.position.line, kernel}];
      continue;
    }
    try {
      const FunctionLines own(module, index, Fallback::nothing);
      for (const Line& line : own.copies()) lines[{std::string(line.file), line.number, kernel}];
    } catch (const ptx::Error&) {
      // A launch of it would be refused, so it has not run.
      lines[{module.name, function.position.line, kernel}];
    }
  }
  return lines;
}

}  // namespace warpstep::profile
