# program: trails.cu
# nvcc: -g -G -arch=sm_75
# script
break trails.cu:@end
continue
set $b = b
set $c = c
set $tile = busy
cuda history b[1024]
#> No allocation holds it
cuda history table[1]
#> \Alaunch \d+ \(use_table\) .*trails\.cu:@table  7\nIt starts with the initial value of table
cuda origin $c[8]
#> It starts with the initial value of table
cuda origin $b[5]
#> stored at trails\.cu:@pass
#> computed at trails\.cu:@make by block \(0,0,0\) thread \(5,0,0\) of launch 1
continue
cuda origin $c[2]
#> written in parts; the trail follows the last, byte 1 of its 4
#> computed at trails\.cu:@bytes by block \(0,0,0\) thread \(1,0,0\)
continue
cuda origin $c[0]
#> left as it was at trails\.cu:@fails
#> computed at trails\.cu:@make
continue
cuda origin $c[1]
#> stored at trails\.cu:@swaps by block \(0,0,0\) thread \(3,0,0\)
#> computed at trails\.cu:@next by block \(0,0,0\) thread \(3,0,0\)
continue
cuda origin *(float*)&$c[9]
#> stored at .* thread \(7,0,0\)
#> The NaN was made at trails\.cu:@term
continue
cuda origin $tile[18]
#> computed at trails\.cu:@make by block \(0,0,0\) thread \(33,0,0\)
