#include "runtime_shim/client/python_stack.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string_view>

#include "runtime_shim/client/object.hpp"

namespace warpstep::client {
namespace {

/// Offsets in CPython's structures on x86-64.
struct Layout {
  std::string_view version;
  /// In the thread's state; and in what that points to, where it is not the frame itself.
  std::size_t top_frame;
  std::optional<std::size_t> top_frame_within;
  /// In a frame. Without `instruction`, frames are objects that know their line.
  std::size_t previous;
  std::size_t code;
  std::optional<std::size_t> instruction;
  /// In a code object, where its name is the next word.
  std::size_t file_name;
};

constexpr std::array<Layout, 6> kLayouts = {{{"3.9.", 24, {}, 24, 32, {}, 104},
                                             {"3.10.", 24, {}, 24, 32, {}, 104},
                                             {"3.11.", 56, 8, 48, 32, 56, 112},
                                             {"3.12.", 56, 0, 8, 0, 56, 112},
                                             {"3.13.", 72, {}, 8, 0, 56, 112},
                                             {"3.14.", 72, {}, 8, 0, 56, 112}}};
constexpr std::size_t kTypeOfObject = 8;
constexpr std::size_t kBasicSizeOfType = 32;
/// From 3.14 on, references in frames have flags.
constexpr Address kReferenceFlags = 3;

template <class Function>
Function* python_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

Address word_at(Address address) {
  Address word = 0;
  std::memcpy(&word, pointer_to(address), sizeof word);
  return word;
}

Address file_of(Address code) {
  Dl_info info{};
  return dladdr(pointer_to(code), &info) != 0 ? address_of(info.dli_fbase) : 0;
}

/// As Python's file names are encoded: UTF-8, with surrogates for stray bytes.
void append_character(std::string& text, std::uint32_t character) {
  if (character < 0x80 || character >> 7 == 0xdc80 >> 7) {
    return text.push_back(static_cast<char>(character));
  }
  const unsigned more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>(0xff80 >> more | character >> 6 * more));
  for (unsigned left = more; left-- != 0;) {
    text.push_back(static_cast<char>(0x80 | (character >> 6 * left & 0x3f)));
  }
}

/// None of these functions allocates, or needs the interpreter's lock.
struct Interpreter {
  const char* (*version)() = python_function<const char*()>("Py_GetVersion");
  Address (*this_thread)() = python_function<Address()>("PyGILState_GetThisThreadState");
  int (*line_in_frame)(Address) = python_function<int(Address)>("PyFrame_GetLineNumber");
  int (*line_in_code)(Address, int) = python_function<int(Address, int)>("PyCode_Addr2Line");
  long (*length)(Address) = python_function<long(Address)>("PyUnicode_GetLength");
  std::uint32_t (*character)(Address, long) =
      python_function<std::uint32_t(Address, long)>("PyUnicode_ReadChar");
  Address code_type = address_of(dlsym(RTLD_DEFAULT, "PyCode_Type"));
  Address file = file_of(code_type);
  const Layout* layout = find_layout();

  [[nodiscard]] const Layout* find_layout() const {
    if (version == nullptr || code_type == 0) return nullptr;
    const std::string_view text = version();
    const auto* found = std::ranges::find_if(
        kLayouts, [&](const Layout& known) { return text.starts_with(known.version); });
    const bool is_free_threaded = text.find("free-threading") != text.npos;
    return found == kLayouts.end() || is_free_threaded ? nullptr : found;
  }

  [[nodiscard]] std::string text_of(Address string) const {
    std::string text;
    for (long at = 0, end = length(string); at < end; ++at) {
      append_character(text, character(string, at));
    }
    return text;
  }

  [[nodiscard]] Address top_frame() const {
    const Address thread = layout != nullptr ? this_thread() : 0;
    const Address top = thread != 0 ? word_at(thread + layout->top_frame) : 0;
    return top != 0 && layout->top_frame_within ? word_at(top + *layout->top_frame_within) : top;
  }

  /// Nothing for the frames that mark a call from C.
  [[nodiscard]] std::optional<wire::ScriptFrame> read(Address frame) const {
    const Address code = word_at(frame + layout->code) & ~kReferenceFlags;
    if (code == 0 || word_at(code + kTypeOfObject) != code_type) return {};
    const Address bytecode = code + word_at(code_type + kBasicSizeOfType);
    const int line =
        layout->instruction
            ? line_in_code(code, static_cast<int>(word_at(frame + *layout->instruction) - bytecode))
            : line_in_frame(frame);
    wire::ScriptFrame place{text_of(word_at(code + layout->file_name)),
                            text_of(word_at(code + layout->file_name + sizeof(Address))),
                            static_cast<std::uint32_t>(std::max(line, 0))};
    if (place.file == "<shim>") return {};
    return place;
  }
};

bool starts_scripts(std::string_view file) {
  return file.find("/_pytest/") != file.npos || file == "<frozen runpy>" ||
         file.ends_with("/runpy.py");
}

}  // namespace

std::vector<wire::ScriptFrame> python_stack() {
  constexpr std::size_t kMostFrames = 48;
  const auto& python = immortal<Interpreter>();
  std::vector<wire::ScriptFrame> frames;
  for (Address frame = python.top_frame(); frame != 0 && frames.size() < kMostFrames;
       frame = word_at(frame + python.layout->previous)) {
    std::optional<wire::ScriptFrame> place = python.read(frame);
    if (!place || place->file.find("/lib/warpstep/python/") != std::string::npos) continue;
    if (starts_scripts(place->file)) break;
    frames.push_back(std::move(*place));
  }
  const char* test = frames.empty() ? nullptr : std::getenv("PYTEST_CURRENT_TEST");
  if (test != nullptr) frames.push_back({test, "pytest"});
  return frames;
}

bool is_in_python(Address code) {
  const auto& python = immortal<Interpreter>();
  return python.layout != nullptr && file_of(code) == python.file;
}

}  // namespace warpstep::client
