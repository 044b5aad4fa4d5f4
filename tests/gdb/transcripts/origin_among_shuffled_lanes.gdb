# program: trails.cu
# nvcc: -g -G -arch=sm_75
# options: --seed 5
# script
break trails.cu:@end
continue
set $c = c
set $last = c[17] - 500
set $before = c[18 + $last] - 500
cuda origin $c[17]
print threadIdx.x == $last && $last != 31
#> = true$
continue
cuda origin $c[18 + $last]
#> computed at trails\.cu:@mark
print threadIdx.x == $before
#> = true$
