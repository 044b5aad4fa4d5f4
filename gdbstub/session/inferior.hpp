#pragma once

#include <sys/types.h>

#include <functional>
#include <vector>

#include "interpreter/base/ids.hpp"
#include "interpreter/code/source_place.hpp"

namespace warpstep {
class SharedDevice;
}  // namespace warpstep

namespace warpstep::gdb {

/// A process that uses CUDA.
struct Inferior {
  /// 0 for a device with no host program.
  pid_t pid = 0;
  SharedDevice* device = nullptr;
  /// As gdb::HostFrames.
  std::function<std::vector<SourcePlace>(HostSite)> host_frames;
};

}  // namespace warpstep::gdb
