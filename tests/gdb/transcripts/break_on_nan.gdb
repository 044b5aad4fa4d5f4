# program: past.cu
# script
set cuda break_on_nan on
continue
#> An infinity is made by\n +cvt\.rn\.f16\.f32 .*\n +with %\w+ = 80000
bt
#> overflow .*past\.cu:@overflow
break past.cu:@end
continue
#> past\.cu:@end
#! is made by
reverse-continue
#> An infinity is made by
