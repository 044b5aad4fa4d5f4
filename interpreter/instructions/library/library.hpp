// The functions that device code calls but that no PTX defines: the driver supplies them on a GPU.
#pragma once

#include <span>
#include <string_view>

#include "interpreter/execution/warp_context.hpp"
#include "interpreter/instructions/decoder.hpp"

namespace warpstep {

/// One thread's call.
class LibraryCall {
 public:
  LibraryCall(WarpContext& of_warp, const Instruction& in, unsigned of_lane)
      : warp(of_warp), lane(of_lane), in_(in) {}

  /// A scalar argument is one chunk; a dim3 is three.
  [[nodiscard]] std::uint64_t argument(std::size_t chunk) const {
    return warp.warp->get(in_.info->sources()[chunk], lane);
  }
  /// Up to 8 bytes at a generic address. A bad one faults.
  [[nodiscard]] std::uint64_t read(Address address, unsigned size) const;
  void write(Address address, unsigned size, std::uint64_t value) const;
  [[nodiscard]] std::string read_text(Address address, std::size_t longest = SIZE_MAX) const;

  WarpContext& warp;
  unsigned lane;

 private:
  const Instruction& in_;
};

inline constexpr Effects kLibraryEffects =
    Effects::action(UndefinedBits::none).touching(MemoryUse::any);

struct LibraryFunction {
  std::string_view name;
  unsigned chunks = 0;
  std::uint64_t (*run)(const LibraryCall& call) = nullptr;
  /// The roles are left out: every argument is a control.
  Effects effects = kLibraryEffects;
};

[[nodiscard]] std::span<const LibraryFunction> c_library();
[[nodiscard]] std::span<const LibraryFunction> device_runtime();

/// Rejects the statement if there is no such function.
void emit_library_call(Decoder& decoder, std::string_view name, const Values& results,
                       const Values& arguments);

}  // namespace warpstep
