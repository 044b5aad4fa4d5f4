# program: ../../checks/cases/tensor_memory.cu product_is_right
# nvcc: -std=c++17 -gencode=arch=compute_100a,code=compute_100a -g -G
# script
tbreak tensor_memory.cu:@issued
continue
info cuda tensor
#> 0-31 +allocated +0 +tensor_memory.cu:\d+
#> 32-511 +unused
info cuda async
#> a tcgen05.commit that has not come +tcgen05.mma
info cuda descriptor
#> Product +M 128, N 16, K 16; A f16, K-major; B f16, K-major; D f32
#> D +lane 0, column 0, overwritten
#> A +start 0x\w+ \(shared in shared memory\), leading offset 128, stride 256, no swizzle
info cuda descriptor f16 product|1<<16
#> B f16, N-major; D f32
info cuda descriptor shared 0x4000404000010040
#> start 0x400 .*leading offset 16, stride 1024, 128-byte swizzle
tbreak tensor_memory.cu:@committed
continue
info cuda async
#> the mbarrier at shared .* tcgen05.mma
info cuda tensor 0 1 2
#> 0 +0 +0
tbreak tensor_memory.cu:@finished
continue
info cuda tensor (127<<16)+address+15 4 2
#> Lane +\[15\] +\[16\]
#> 127 +16 +0
info cuda tensor address 1 1 hex
#> 0 +0x41800000
info cuda tensor 512
#> no lane 0, column 512
