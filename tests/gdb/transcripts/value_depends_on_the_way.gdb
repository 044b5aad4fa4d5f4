# program: values.cu
# script
tbreak values.cu:@part
continue
print way
#> = <optimized out>$
cuda thread 40
print limit
#> = 3$
cuda thread 0
tbreak values.cu:@met if threadIdx.x == 0
continue
lanes way
#> ^ +0  10\n +1  20\n +2  <optimized out>\n +3  10$
# The assignment in the loop was compiled to nothing.
print spare
#> = <optimized out>$
print tries
#> = 3$
cuda find way == 20 && threadIdx.x < 8
#> threads 1,4,7$
#> For 10 of them it cannot be computed
