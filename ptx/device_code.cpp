#include "ptx/device_code.hpp"

#include <algorithm>
#include <tuple>

#include "ptx/bytes.hpp"
#include "ptx/elf.hpp"
#include "ptx/fat_binary.hpp"

namespace warpstep::ptx {
namespace {

/// From the first `.target sm_NN`.
model::Target target_of(std::string_view text) {
  for (std::size_t at = 0; (at = text.find(".target", at)) != std::string_view::npos; ++at) {
    const std::string_view line = text.substr(at, 64);
    const std::size_t start = line.find("sm_");
    if (start == std::string_view::npos) continue;
    const std::string_view name = line.substr(start + 3);
    return model::parse_target(name.substr(0, name.find_first_not_of("0123456789af")))
        .value_or(model::Target{});
  }
  return {};
}

/// The images of one kind, best first.
std::vector<const CodeImage*> ranked(std::span<const CodeImage> images, CodeImage::Kind kind,
                                     const model::DeviceModel& gpu, bool strict) {
  std::vector<const CodeImage*> result;
  for (const CodeImage& image : images) {
    if (image.kind == kind && (!strict || gpu.runs(image.target))) result.push_back(&image);
  }
  std::ranges::stable_sort(result, {}, [&](const CodeImage* image) {
    const auto [least, most] = std::minmax(image->target.number, gpu.capability);
    const bool runs = gpu.runs(image->target);
    const int features = static_cast<int>(image->target.portability);
    return std::tuple(!runs, most - least, runs ? -features : features);
  });
  return result;
}

std::optional<std::string> ptx_kept_in(const CodeImage& image) {
  const std::string bytes = decompress(image);
  const ElfFile cubin(std::as_bytes(std::span(bytes)));
  const auto section = std::ranges::find_if(cubin.sections(), [](const ElfFile::Section& each) {
    return each.name.starts_with(".nv_debug_ptx_txt");
  });
  if (section == cubin.sections().end() || section->data.empty()) return std::nullopt;
  std::string text(as_text(section->data));
  std::ranges::replace(text, '\0', '\n');
  return text;
}

}  // namespace

std::vector<CodeImage> code_images(Bytes container) {
  if (is_fat_binary(container)) return fat_binary_entries(container);
  CodeImage image{.payload = container, .decompressed_size = container.size()};
  if (ElfFile::is_elf(container)) {
    image.kind = CodeImage::Kind::cubin;
    image.target.number = ElfFile(container).cuda_architecture();
    if (image.target.number == 0) throw Error("this ELF file holds host code, and is not a cubin");
  } else if (as_text(container).starts_with("\xed\x43\x4e\x7f") ||
             as_text(container).starts_with("BC\xc0\xde")) {
    image.kind = CodeImage::Kind::lto;
  } else if (as_text(container).starts_with("\x7fTileIR")) {
    image.kind = CodeImage::Kind::tile;
  } else {
    // Whatever else it is, the PTX parser says best what is wrong with it.
    image.kind = CodeImage::Kind::ptx;
    image.target = target_of(as_text(container));
  }
  return {image};
}

std::optional<ChosenPtx> choose_ptx(std::span<const CodeImage> images,
                                    const model::DeviceModel& gpu, bool strict) {
  if (const auto best = ranked(images, CodeImage::Kind::ptx, gpu, strict); !best.empty()) {
    std::string text = decompress(*best.front());
    text.erase(text.find_last_not_of('\0') + 1);
    return ChosenPtx{std::move(text), best.front()->options, false};
  }
  for (const CodeImage* cubin : ranked(images, CodeImage::Kind::cubin, gpu, strict)) {
    if (auto text = ptx_kept_in(*cubin)) return ChosenPtx{std::move(*text), {}, true};
  }
  return std::nullopt;
}

}  // namespace warpstep::ptx
