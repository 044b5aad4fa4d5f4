#include <cstring>

#include "runtime_shim/api/functions.hpp"
#include "runtime_shim/api/operations.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {
namespace {

using wire::Dimensions;

Status status_of(model::LaunchRefusal::Cause cause) {
  using enum model::LaunchRefusal::Cause;
  switch (cause) {
    case shape:
      return this_thread().call.runtime_version == 12 ? Status::invalid_configuration
                                                      : Status::invalid_value;
    case registers:
      return Status::launch_out_of_resources;
    case cluster:
      return Status::invalid_cluster_size;
    case cooperation:
      return Status::cooperative_launch_too_large;
    default:
      return Status::invalid_value;
  }
}

void unpack_extra(void** extra, wire::Bytes& parameters) {
  enum : Address { kEnd, kBuffer, kSize };
  const void* buffer = nullptr;
  std::size_t size = 0;
  for (; address_of(extra[0]) != kEnd; extra += 2) {
    require(address_of(extra[0]) <= kSize && extra[1] != nullptr);
    if (address_of(extra[0]) == kBuffer) buffer = extra[1];
    if (address_of(extra[0]) == kSize) std::memcpy(&size, extra[1], sizeof size);
  }
  require(buffer != nullptr);
  if (size > round_up(parameters.size(), sizeof(Address))) {
    refuse(Status::launch_out_of_resources,
           "its arguments are larger than the kernel's parameters");
  }
  std::memcpy(parameters.data(), buffer, std::min(size, parameters.size()));
}

wire::Bytes pack(const std::vector<wire::Range>& layout, void** arguments, void** extra) {
  if (layout.empty()) return {};
  require((arguments == nullptr) != (extra == nullptr));
  wire::Bytes parameters(layout.back().address + layout.back().size);
  if (extra != nullptr) unpack_extra(extra, parameters);
  for (std::size_t i = 0; arguments != nullptr && i < layout.size(); ++i) {
    require(arguments[i] != nullptr);
    std::memcpy(parameters.data() + layout[i].address, arguments[i], layout[i].size);
  }
  return parameters;
}

}  // namespace

KernelOp kernel_operation(Function& function, wire::Shape shape, void** arguments, void** extra,
                          Portability portability) {
  current_context();
  const wire::KernelInfo& info = function.info();
  model::KernelLimits limits = limits_of(function, portability);
  if (shape.cluster == Dimensions{}) shape.cluster = limits.required_cluster;
  if (depends_on_registers(limits, shape)) function.add_usage(limits);
  if (const auto refusal = check_launch(service().gpu(), limits, shape)) {
    refuse(status_of(refusal->cause), refusal->reason);
  }
  return {&function, shape, pack(info.parameters, arguments, extra)};
}

wire::Shape shape_of(abi::Dim3 grid, abi::Dim3 block, std::size_t dynamic_shared) {
  return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, {}, dynamic_shared};
}

// The other attributes only tune the hardware, or concern the order of launches.
void apply(const abi::LaunchAttribute& attribute, wire::Shape& shape) {
  Dimensions words{};
  std::memcpy(words.data(), attribute.value.data(), sizeof words);
  if (attribute.id == abi::LaunchAttribute::kCooperative) shape.cooperative = words[0] != 0;
  if (attribute.id == abi::LaunchAttribute::kClusterDimension) shape.cluster = words;
  if (attribute.id == abi::LaunchAttribute::kDeviceUpdatable && words[0] != 0) {
    unsupported("a kernel node that device code can update");
  }
}

}  // namespace warpstep::client
