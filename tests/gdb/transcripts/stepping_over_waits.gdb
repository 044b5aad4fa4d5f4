# program: waits.cu
# nvcc: -g -G -gencode arch=compute_90a,code=compute_90a
# prints: 2\n
tbreak waits.cu:@product
continue
next
#> ^@mbarrier\t
next
#> ^@cluster\t
next
#> ^@raise\t
next
#> ^@inlined\t
next
#> ^@meet\t
next
next
#> ^@plain\t
next
#> ^@done\t
print threadIdx.x + blockIdx.x
#> = 0$
continue
