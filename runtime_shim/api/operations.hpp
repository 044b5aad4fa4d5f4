// Checks the API's descriptions of work, and makes operations of them. Streams and graphs share
// these.
#pragma once

#include "runtime_shim/api/abi.hpp"
#include "runtime_shim/api/functions.hpp"
#include "runtime_shim/client/module.hpp"
#include "runtime_shim/client/operation.hpp"

namespace warpstep::client {

[[nodiscard]] CopyOp copy_operation(Address to, Address from, std::size_t size, abi::CopyKind kind);
[[nodiscard]] CopyOp copy_operation(const abi::Copy3D& copy);
[[nodiscard]] CopyOp copy_operation(const abi::DriverCopy3D& copy);
[[nodiscard]] CopyOp copy_operation(const abi::BatchCopy3D& copy);
[[nodiscard]] CopyOp copy_to_symbol(const void* symbol, Address from, std::size_t size,
                                    std::size_t offset, abi::CopyKind kind);
[[nodiscard]] CopyOp copy_from_symbol(Address to, const void* symbol, std::size_t size,
                                      std::size_t offset, abi::CopyKind kind);

[[nodiscard]] wire::Fill fill_operation(const abi::Memset& memset);
[[nodiscard]] wire::Fill fill_operation(wire::Place to, wire::Extent extent, std::uint32_t value,
                                        unsigned element_size);

/// The arguments come one by one, or packed in `extra`.
[[nodiscard]] KernelOp kernel_operation(Function& function, wire::Shape shape, void** arguments,
                                        void** extra, Portability portability = {});
[[nodiscard]] wire::Shape shape_of(abi::Dim3 grid, abi::Dim3 block, std::size_t dynamic_shared);
void apply(const abi::LaunchAttribute& attribute, wire::Shape& shape);

[[nodiscard]] AllocateOp allocate_operation(std::size_t size, int device);
/// For a graph.
[[nodiscard]] FreeOp free_operation(Address address);

}  // namespace warpstep::client
