#include "cli/capture/capture.hpp"

#include <fmt/core.h>

#include "cli/capture/manifest.hpp"
#include "cli/system/exit.hpp"

namespace warpstep::cli {

void encode(const Capture& capture, const Sink& sink) {
  const Manifest manifest = manifest_of(capture);
  Packer packer(kLaunchVersion, sink);
  packer.add_record(manifest.json);
  for (const std::string_view blob : manifest.blobs) packer.add(blob);
  packer.finish();
}

std::variant<Capture, RunCapture> decode_capture(std::string_view file, const std::string& name) {
  Unpacker unpacker(file);
  if (unpacker.version() > kRunVersion) {
    throw Refusal(
        fmt::format("{} is a capture of version {}, and this warpstep reads up to version {}: "
                    "install a newer one",
                    name, unpacker.version(), kRunVersion));
  }
  try {
    if (unpacker.version() == 0) throw Refusal("its header is wrong");
    std::variant<Capture, RunCapture> capture;
    if (unpacker.version() == kRunVersion) {
      capture = decode_run(unpacker);
    } else {
      capture =
          capture_from(unpacker.take_record(), [&](std::uint64_t n) { return unpacker.take(n); });
    }
    unpacker.finish();
    return capture;
  } catch (const Refusal& refusal) {
    throw Refusal(fmt::format("the capture {} is truncated or damaged: {}; copy or record it again",
                              name, refusal.what()));
  }
}

}  // namespace warpstep::cli
