# program: ../../checks/cases/units.cu products_overlap
# nvcc: -std=c++17 -gencode=arch=compute_90a,code=compute_90a -g -G
# script
tbreak units.cu:@committed
continue
info cuda async
#> units.cu:\d+ +- +wait_group 0 +wgmma.mma_async
