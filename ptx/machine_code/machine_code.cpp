#include "ptx/machine_code/machine_code.hpp"

#include "ptx/bytes.hpp"
#include "ptx/fat_binary.hpp"
#include "ptx/machine_code/cubin.hpp"
#include "ptx/machine_code/ptxas.hpp"

namespace warpstep::ptx {
namespace {

/// `make_cubin(kernel)` gives machine code. The PTX runs all the same if that is missing or
/// damaged.
template <class MakeCubin>
std::shared_ptr<const Resources> resources_from(MakeCubin make_cubin) {
  return std::make_shared<Resources>(
      [make = std::move(make_cubin)](std::string_view kernel) mutable {
        try {
          const std::string& cubin = make(kernel);
          return read_resources(std::as_bytes(std::span(cubin)), kernel);
        } catch (const std::runtime_error&) {
          return ResourceTable{};
        }
      });
}

}  // namespace

std::shared_ptr<const Resources> resources_in(std::span<const CodeImage> images,
                                              const model::DeviceModel& gpu) {
  const CodeImage* best = nullptr;
  for (const CodeImage& image : images) {
    // Unlike PTX, machine code never serves a later major capability.
    const bool fits = image.kind == CodeImage::Kind::cubin && gpu.runs(image.target) &&
                      image.target.number / 10 == gpu.capability / 10;
    if (fits && (best == nullptr || image.target.includes(best->target))) best = &image;
  }
  if (best == nullptr) return nullptr;
  return resources_from([image = *best, packed = std::string(as_text(best->payload)),
                         cubin = std::string()](std::string_view) mutable -> const std::string& {
    image.payload = std::as_bytes(std::span(packed));
    if (cubin.empty()) cubin = decompress(image);
    return cubin;
  });
}

std::shared_ptr<const Resources> resources_by_assembling(std::shared_ptr<const Module> module,
                                                         std::string_view options,
                                                         const model::DeviceModel& gpu) {
  const model::Target target{gpu.capability, module->target.portability};
  return resources_from([code = std::move(module), target, words = std::string(options),
                         whole = std::optional<std::string>()](std::string_view kernel) mutable {
    // ptxas takes all of a debug module, whichever kernel it is asked for.
    if (!code->is_debug) return assemble(*code, kernel, target, words);
    if (!whole) whole = assemble(*code, {}, target, words);
    return *whole;
  });
}

}  // namespace warpstep::ptx
