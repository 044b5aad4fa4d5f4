"""warpstep declares the APIs by itself; these tests hold its declarations against NVIDIA's."""

import re
import sys

from runtime_shim import document_calls
from tests.support.tools import ROOT, run

# Ours, NVIDIA's, and pairs of fields. "=" after ours demands the same size too.
STRUCTS = """
PitchedPointer= cudaPitchedPtr pitch:pitch height:ysize
Copy3D= cudaMemcpy3DParms from.memory:srcPtr to.array:dstArray to.position:dstPos kind:kind
PeerCopy3D= cudaMemcpy3DPeerParms from_device:srcDevice to.array:dstArray extent:extent
BatchCopy3D= cudaMemcpy3DBatchOp from.pointer:src.op.ptr.ptr to.place:dst.op.array.offset
DriverCopy2D= CUDA_MEMCPY2D from.type:srcMemoryType to.device:dstDevice width:WidthInBytes
DriverCopy3D= CUDA_MEMCPY3D from.pitch:srcPitch to.type:dstMemoryType extent:WidthInBytes
DriverCopy3D= CUDA_MEMCPY3D_PEER from.context:srcContext to.height:dstHeight
Memset= cudaMemsetParams element_size:elementSize height:height
Memset= CUDA_MEMSET_NODE_PARAMS value:value width:width
Access= cudaMemAccessDesc flags:flags
PoolProperties cudaMemPoolProps location:location most_bytes:maxSize
AllocationProperties= CUmemAllocationProp location:location flags:allocFlags
PointerAttributes cudaPointerAttributes on_device:devicePointer on_host:hostPointer
LaunchAttribute= cudaLaunchAttribute value:val
LaunchAttribute= CUlaunchAttribute value:value
LaunchConfig<size_t>= cudaLaunchConfig_t stream:stream attribute_count:numAttrs
LaunchConfig<unsigned>= CUlaunchConfig dynamic_shared:sharedMemBytes attributes:attrs
FunctionAttributes cudaFuncAttributes local:localSizeBytes values:maxThreadsPerBlock
KernelNode= cudaKernelNodeParams dynamic_shared:sharedMemBytes extra:extra
DriverKernelNode= CUDA_KERNEL_NODE_PARAMS common.arguments:kernelParams kernel:kern
AllocateNode= cudaMemAllocNodeParams size:bytesize address:dptr
ConditionalNode= cudaConditionalNodeParams size:size bodies:phGraph_out
NodeParameters cudaGraphNodeParams details:kernel
NodeParameters CUgraphNodeParams details:kernel
InstantiateParameters= cudaGraphInstantiateParams result:result_out
UpdateResult= cudaGraphExecUpdateResultInfo from_node:errorFromNode
ChannelFormat= cudaChannelFormatDesc kind:f
DriverArray2D= CUDA_ARRAY_DESCRIPTOR format.channels:NumChannels
DriverArray3D= CUDA_ARRAY3D_DESCRIPTOR format:Format flags:Flags
Resource<ChannelFormat> cudaResourceDesc width:res.linear.sizeInBytes pitch:res.pitch2D.pitchInBytes
Resource<DriverFormat> CUDA_RESOURCE_DESC width:res.pitch2D.width pitch:res.pitch2D.pitchInBytes
Texture= cudaTextureDesc border:borderColor mipmapping.bias:mipmapLevelBias srgb:sRGB
DriverTexture CUDA_TEXTURE_DESC mipmapping.most_level:maxMipmapLevelClamp border:borderColor
"""

ERROR_TEXTS = r"""
#include <cstdio>
#include <cuda_runtime_api.h>
int main() {
  for (int code = 0; code <= 1000; code++)
    printf("%s %s\n", cudaGetErrorName(cudaError_t(code)), cudaGetErrorString(cudaError_t(code)));
}
"""


def test_structs_are_laid_out_as_in_the_toolkit(nvcc):
    lines = [f"#include <{name}>" for name in ("cuda.h", "cuda_runtime_api.h")]
    lines += ['#include "runtime_shim/api/abi.hpp"', "using namespace warpstep::client::abi;"]
    for row in STRUCTS.strip().splitlines():
        marked, theirs, *pairs = row.split()
        ours, relation = marked.rstrip("="), "==" if marked.endswith("=") else "<="
        lines.append(f"static_assert(sizeof({ours}) {relation} sizeof({theirs}));")
        for mine, its in (pair.split(":") for pair in pairs):
            lines.append(f"static_assert(offsetof({ours}, {mine}) == offsetof({theirs}, {its}));")
    assert nvcc.text("\n".join(lines), "-std=c++17", "-c", "-I", ROOT, name="abi.cpp").exists()


def test_error_names_and_texts_are_the_real_runtimes(warpstep, nvcc):
    program = nvcc.text(ERROR_TEXTS, name="errors.cpp")
    real = run(program).stdout.splitlines()
    ours = warpstep("run", "--", program).stdout.splitlines()
    known = [pair for pair in zip(ours, real, strict=True) if pair[0].startswith("cuda")]
    assert len(known) > 100
    assert [pair for pair in known if pair[0] != pair[1]] == []


def test_each_implemented_name_is_exported_and_implemented_once():
    exported = document_calls.exported_names()
    implemented = [name for _, names in document_calls.families() for name in names]
    assert len(implemented) == len(set(implemented))
    assert {re.sub(r"@\d+", "", name) for name in implemented} - exported == set()


def test_the_manuals_table_is_current():
    done = run(sys.executable, ROOT / "runtime_shim/document_calls.py", "--check")
    assert done.returncode == 0, done.stderr
