#include "interpreter/instructions/library/library.hpp"

#include <fmt/core.h>

#include <cstring>

#include "interpreter/access/general.hpp"
#include "ptx/demangle.hpp"

namespace warpstep {
namespace {

void call_library(WarpContext& warp, const Instruction& in) {
  // Even observers that leave the quick loop alone hear of allocations and launches.
  warp.current = &in;
  for (const unsigned lane : EachLane{warp.active}) {
    const std::uint64_t result = in.mode<const LibraryFunction*>()->run({warp, in, lane});
    if (in.info->result_count != 0) warp.set(in, 0, lane, result);
  }
}

}  // namespace

std::uint64_t LibraryCall::read(Address address, unsigned size) const {
  const AccessMode mode{.agent = Agent::library, .size = static_cast<std::uint16_t>(size)};
  std::uint64_t value = 0;
  std::memcpy(&value, access_lane(warp, mode, lane, address), size);
  return value;
}

void LibraryCall::write(Address address, unsigned size, std::uint64_t value) const {
  const AccessMode mode{
      .kind = AccessKind::store, .agent = Agent::library, .size = static_cast<std::uint16_t>(size)};
  std::memcpy(access_lane(warp, mode, lane, address), &value, size);
}

std::string LibraryCall::read_text(Address address, std::size_t longest) const {
  std::string text;
  while (text.size() < longest) {
    const auto next = static_cast<char>(read(address + text.size(), 1));
    if (next == '\0') break;
    text += next;
  }
  return text;
}

void emit_library_call(Decoder& decoder, std::string_view name, const Values& results,
                       const Values& arguments) {
  constexpr std::string_view kPerThreadSuffix = "_ptsz";
  const std::string_view plain = name.ends_with(kPerThreadSuffix)
                                     ? name.substr(0, name.size() - kPerThreadSuffix.size())
                                     : name;
  for (const std::span<const LibraryFunction> library : {c_library(), device_runtime()}) {
    for (const LibraryFunction& function : library) {
      if (function.name != plain || function.chunks != arguments.size() || results.size() > 1)
        continue;
      decoder
          .emit(straight<call_library>, function.effects.with_roles(0, arguments.size()), results,
                arguments)
          .with_mode(&function);
      return;
    }
  }
  decoder.reject(
      fmt::format("{} is not defined in any unit that was linked, and warpstep does not supply it",
                  ptx::demangle(name)));
}

}  // namespace warpstep
