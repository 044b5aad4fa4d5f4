// Launches a kernel of a PTX file with the command line's arguments.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "cli/capture/recorder.hpp"
#include "cli/launch/arguments.hpp"
#include "cli/launch/standalone.hpp"
#include "cli/system/exit.hpp"
#include "interpreter/checks/checker.hpp"
#include "interpreter/device/device.hpp"
#include "ptx/demangle.hpp"
#include "ptx/machine_code/machine_code.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

std::string listing(const ptx::Module& module, const std::vector<std::uint32_t>& kernels) {
  constexpr std::size_t kMostListed = 20;
  std::string lines;
  for (std::size_t i = 0; i < std::min(kernels.size(), kMostListed); ++i) {
    const std::string_view name = module.functions[kernels[i]].name;
    const std::string readable = ptx::demangle(name);
    lines += fmt::format("\n  {}  {}", name, readable == name ? "" : readable);
  }
  return kernels.size() > kMostListed ? lines + "\n  ..." : lines;
}

std::uint32_t find_kernel(const ptx::Module& module, const std::string& word) {
  std::vector<std::uint32_t> all;
  std::vector<std::uint32_t> named;
  for (std::uint32_t i = 0; i < module.functions.size(); ++i) {
    const ptx::Function& function = module.functions[i];
    if (!function.is_kernel || !function.is_defined) continue;
    if (function.name == word) return i;
    all.push_back(i);
    if (word.empty() || names_kernel(word, function.name)) named.push_back(i);
  }
  if (named.size() == 1) return named.front();
  if (all.empty()) throw Refusal(module.name + " has no kernel: there is no .entry in it");
  if (named.empty()) {
    throw Refusal(
        fmt::format("{} has no kernel {}; it has{}", module.name, word, listing(module, all)));
  }
  throw Refusal("give --kernel one of" + listing(module, named));
}

std::vector<Argument> read_arguments(const std::vector<std::string>& words,
                                     const ptx::Function& kernel) {
  std::vector<std::string> types(kernel.parameters.size());
  std::transform(kernel.parameters.begin(), kernel.parameters.end(), types.begin(), type_of);
  if (words.size() != types.size()) {
    throw Refusal(fmt::format("{} takes {} ({}), and --arg gave {}", ptx::short_name(kernel.name),
                              counted(types.size(), "argument"), join(types, ", "), words.size()));
  }
  std::vector<Argument> arguments;
  for (std::size_t i = 0; i < words.size(); ++i) {
    try {
      arguments.push_back(read_argument(words[i], kernel.parameters[i]));
    } catch (const Refusal& refusal) {
      throw Refusal(fmt::format("--arg {} for parameter {} ({}): {}", words[i], i + 1, types[i],
                                refusal.what()));
    }
  }
  return arguments;
}

Launch shape_of(const LaunchOptions& options, const ptx::LaunchBounds& bounds) {
  const auto or_required = [](std::optional<Dim3> given, const auto& required) {
    return given || !required ? given : to_dim3(*required);
  };
  const std::optional<Dim3> block = or_required(options.block, bounds.required_threads);
  const std::optional<Dim3> cluster = or_required(options.cluster, bounds.required_cluster);
  if (!options.grid || !block) throw Refusal("a PTX file needs --grid X[,Y,Z] and --block X[,Y,Z]");
  if (bounds.explicit_cluster && !cluster) throw Refusal("this kernel needs --cluster X[,Y,Z]");
  return {.grid = *options.grid,
          .block = *block,
          .cluster = cluster.value_or(Dim3{}),
          .explicit_cluster = cluster.has_value(),
          .cooperative = options.cooperative,
          .dynamic_shared_bytes = options.shared_bytes};
}

class PtxLaunch : public Standalone {
 public:
  PtxLaunch(const Options& options, std::string text)
      : module_(ptx::Module::parse(options.files.front(), std::move(text))),
        kernel_(find_kernel(*module_, options.kernel)),
        shape_(shape_of(options.launch, module_->functions[kernel_].bounds)),
        arguments_(read_arguments(options.launch.arguments, module_->functions[kernel_])) {
    require_target(options, *module_);
  }

  [[nodiscard]] DeviceOptions device_options() const override {
    return {.gpu = model::device_model_for(std::array{std::vector{module_->target}})};
  }

  [[nodiscard]] std::unique_ptr<Host> stage(Device& device, checks::Checker& checker) override {
    Launch launch = shape_;
    launch.kernel.module = device.load(
        {module_}, 0, {}, ptx::resources_by_assembling(module_, "", device.options().gpu));
    launch.kernel.entry = {&launch.kernel.module->units.front(), kernel_};
    const std::vector<std::uint32_t> offsets = parameter_offsets(module_->functions[kernel_]);
    launch.arguments.resize(offsets.back());
    addresses_.resize(arguments_.size());
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      std::byte* slot = launch.arguments.data() + offsets[i];
      if (const auto* bytes = std::get_if<std::string>(&arguments_[i])) {
        std::memcpy(slot, bytes->data(), bytes->size());
      } else {
        addresses_[i] = allocate(device, checker, i);
        std::memcpy(slot, &addresses_[i], sizeof(Address));
      }
    }
    device.submit({.action = std::move(launch)});
    return std::make_unique<Host>(device);
  }

  [[nodiscard]] std::vector<Result> results(const Device& device) const override {
    std::vector<Result> files;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const auto* buffer = std::get_if<BufferArgument>(&arguments_[i]);
      if (buffer == nullptr || buffer->output.empty()) continue;
      files.push_back({buffer->output, buffer->output_header, buffer->is_initialized});
      if (const std::byte* bytes = device.memory().bytes_at(addresses_[i], buffer->size)) {
        files.back().content.append(reinterpret_cast<const char*>(bytes), buffer->size);
      }
    }
    return files;
  }

 private:
  /// As with cudaMalloc, no bytes give a null pointer.
  Address allocate(Device& device, checks::Checker& checker, std::size_t index) {
    auto& buffer = std::get<BufferArgument>(arguments_[index]);
    if (buffer.size == 0) return 0;
    const Allocation* allocation = device.allocate({.size = buffer.size});
    if (allocation == nullptr) {
      throw Refusal(
          fmt::format("there is no room for the {} bytes of argument {}", buffer.size, index + 1));
    }
    const std::string content = std::move(buffer.content);
    std::memcpy(allocation->bytes, content.data(), content.size());
    if (buffer.is_initialized) checker.assume_written(allocation->address, buffer.size);
    return allocation->address;
  }

  std::shared_ptr<const ptx::Module> module_;
  std::uint32_t kernel_;
  Launch shape_;
  std::vector<Argument> arguments_;
  std::vector<Address> addresses_;
};

}  // namespace

std::unique_ptr<Standalone> open_ptx_launch(const Options& options, std::string text) {
  return std::make_unique<PtxLaunch>(options, std::move(text));
}

}  // namespace warpstep::cli
