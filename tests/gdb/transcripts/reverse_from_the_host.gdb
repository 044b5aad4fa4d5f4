# program: past.cu
break past.cu:@end
continue
delete
reverse-step
#> The host stays in the present
#> negate .*past\.cu
thread 1
watch -l b[3]
reverse-continue
#> Written by a fill at past\.cu:@clear|Written by a copy at past\.cu:@copy
delete
break past.cu:@answer
continue
#> answer .*past\.cu:@answer
print flags[0]
#> = 41$
delete
reverse-continue
#> No kernel ran before this one
#> fill
