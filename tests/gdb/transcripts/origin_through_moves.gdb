# program: past.cu
# script
break past.cu:@end
continue
set $a = a
cuda origin c[9]
#> a copy from the host at past\.cu:@upload
cuda origin a[102]
#> stored at past\.cu:@answer
#> The host, or another process
cuda origin a[2]
#> taken from lane 3 at past\.cu:@shuffle
#> copied at past\.cu:@stage by block \(0,0,0\) thread \(60,0,0\)
#> moved by a copy at past\.cu:@copy
#> computed at past\.cu:@fill by block \(0,0,0\) thread \(61,0,0\) of launch 1
print threadIdx.x
#> = 61$
cuda origin base
#> an argument of launch 1 \(fill\), from past\.cu:@first
continue
#> past\.cu:@end
cuda origin $a[100]
#> stored at past\.cu:@recurse
#> computed at past\.cu:@fill by block \(0,0,0\) thread \(4,0,0\)
continue
cuda origin $a[101]
#> computed at past\.cu:@heap
continue
cuda origin *(float*)&$a[103]
#> passed on at past\.cu:@negate
#> The infinity was made at past\.cu:@overflow
#> = 80000$
print big
#> = 40000$
