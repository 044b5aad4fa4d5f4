# program: tour.cu
# script
# prints: 106\n
break tour.cu:16
continue
set $start = (long) $pc
nexti
print (long) $pc - $start
#> = 2$
continue
#> thread \(32,0,0\)
stepi
print (long) $pc - $start
#> = 2$
stepi 2
print (long) $pc - $start
#> = 6$
continue
#> block \(1,0,0\) thread \(0,0,0\)
delete
continue
#> exited normally
