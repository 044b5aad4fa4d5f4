# program: values.cu
# prints: 3\n
# Each assignment must reach the registers that later code reads, a kernel's argument too.
tbreak values.cu:@lower if key == 5
continue
set var low = 2
set var key = 25
break values.cu:@found
continue
print low
#> = 3$
continue
