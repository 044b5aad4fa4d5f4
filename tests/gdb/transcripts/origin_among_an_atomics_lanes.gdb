# program: trails.cu
# nvcc: -g -G -arch=sm_75
# script
break trails.cu:@end
continue
set $c = c
cuda origin $c[16]
#> computed at trails\.cu:@largest by block \(0,0,0\) thread \(7,0,0\)
#> = 1000, in memory 6$
continue
cuda origin $c[18 + 5]
#> stored at trails\.cu:@exchange by block \(0,0,0\) thread \(5,0,0\)
#> computed at trails\.cu:@mark by block \(0,0,0\) thread \(4,0,0\)
continue
cuda origin *(float*)&$c[10]
#> The infinity was made at trails\.cu:@overflow by block \(0,0,0\) thread \(20,0,0\)
#> = 3e\+38, in memory 3e\+38$
