# program: trails.cu
# nvcc: -g -G -arch=sm_75
# script
tbreak trails.cu:@assign
continue
set var sum = 50
set var staged[0] = 60
set var own[0] = 70
set var words[1] = 80
cuda history sum
#> \Aan assignment in gdb  50\n.*trails\.cu:@sum  1\nNothing wrote it
cuda history staged[0]
#> \Aan assignment in gdb  60\n.*trails\.cu:@stage  2\nNothing wrote it
cuda history own[0]
#> \Aan assignment in gdb  70\n.*trails\.cu:@stage  2\nNothing wrote it
cuda history words[1]
#> \Aan assignment in gdb  80\n.*trails\.cu:@store  3\na fill
cuda origin words[1]
#> It was assigned in gdb
tbreak trails.cu:@last
continue
cuda history sum
#> \A.*trails\.cu:@again  80\nan assignment in gdb  50\n.*trails\.cu:@sum  1\nNothing wrote it
cuda history words[1]
#> \Aan assignment in gdb  80\n.*trails\.cu:@store  3\na fill
cuda origin words[2]
#> It was assigned in gdb
cuda origin words[3]
#> It was assigned in gdb
cuda origin words[4]
#> It was assigned in gdb
tbreak trails.cu:@store
reverse-continue
cuda history sum
#! assignment
cuda origin sum
#> computed at trails\.cu:@sum
