// The registers and stack that compiled kernels take, which their PTX does not show.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace warpstep::ptx {

struct KernelResources {
  unsigned registers = 0;
  /// The stack that it needs, as far as the compiler could tell.
  std::uint32_t stack_bytes = 0;
  /// The stack frame of the kernel, and of each function that was not inlined.
  std::map<std::string, std::uint32_t, std::less<>> frames;
  /// One more than the highest number that it gives a barrier.
  std::uint8_t barriers = 0;
};

/// By the kernel's name.
using ResourceTable = std::map<std::string, KernelResources, std::less<>>;

/// Finds a kernel's resources when they are first asked for, since that can take long.
class Resources {
 public:
  /// Gives at least that kernel's, or else nothing.
  using Finder = std::function<ResourceTable(std::string_view kernel)>;

  explicit Resources(Finder finder) : finder_(std::move(finder)) {}

  /// Null if they cannot be known. Safe to call from several threads.
  [[nodiscard]] const KernelResources* of(std::string_view kernel) const;
  /// All that have been found so far.
  [[nodiscard]] ResourceTable known() const;

 private:
  Finder finder_;
  mutable std::mutex mutex_;
  mutable ResourceTable known_;
};

}  // namespace warpstep::ptx
