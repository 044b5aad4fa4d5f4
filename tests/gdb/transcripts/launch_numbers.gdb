# program: launches.cu
# options: --devices 2
# script
break second
break third
continue
info cuda kernels
#> ^\* +2 +running +0 +1 .* launches\.cu:@second +second
cuda kernel 2
#> Switching focus
cuda kernel 1
#> Kernel 1 is not running
continue
info cuda kernels
#> ^\* +3 +running +1 .* launches\.cu:@third +third
