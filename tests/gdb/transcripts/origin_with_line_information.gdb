# program: past.cu
# nvcc: -g -lineinfo
# script
break past.cu:@end
continue
cuda history a[2]
#> launch 2 \(mirror\) .*past\.cu:@mirror  1183
cuda origin a[2]
#> computed at past\.cu:@fill by block \(0,0,0\) thread \(61,0,0\)
cuda origin %r1
#> an argument of launch 1|was (set|computed)
