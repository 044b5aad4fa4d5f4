# program: expressions.cu
# prints: bump\nbump\n342 11\n
break expressions.cu:@end if twice(own) == 2
continue
#> thread \(1,0,0\)
print twice(own + 3)
#> = 8$
print mix(-1, 2, 3.5, 4, true, -6, 7, 8, 9)
#> = 27\.5$
print factorial(5)
#> = 120$
print a + b
#> = \{x = 4, y = 6\}$
print (a + b).norm()
#> = 52$
print geo::dot(a, a + b)
#> = 16$
print &a[1] == &a.y
#> = true$
print row.total<int>()
#> = 6$
print weigh.operator()(3)
#> = 136$
print bump(&tile[0], own)
#> ^bump$
#> = 101$
print bump(&calls, calls)
#> = 2$
print tile[0] + calls + counter
#> = 101$
print overwrite(own, own)
#> = 5$
print add_up(pair.values)
#> = 23$
print meet()
#> works together with other threads
print bump(0, own)
#> it faults
print (int)getpid()
#> host code
print own
#> = 1$
jump expressions.cu:@total
#> Could not write
print own
#> = 1$
continue
#> exited normally
