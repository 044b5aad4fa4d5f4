# program: trails.cu
# nvcc: -g -G -arch=sm_75
# script
tbreak trails.cu:@end
continue
awatch -l b[8]
watch -l b[17]
reverse-continue
#> Written by a fill at trails\.cu:@rows
#> New value = 52
delete 3
reverse-continue
#! Written by
#> pass .*trails\.cu:@pass
