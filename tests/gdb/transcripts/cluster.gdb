# program: nested.cu cluster
# nvcc: -g -G -rdc=true
break nested.cu:@fill if blockIdx.x == 2 && threadIdx.x == 5
continue
delete
# A call whose inlined body starts with another inlined call is still one line.
next
#> ^@meet\t
print theirs[5]
#> = 0$
next
#> ^@read\t
print theirs[5]
#> = 305$
print tile[5]
#> = 205$
watch -l theirs[5]
reverse-continue
#> block \(3,0,0\) thread \(5,0,0\)
#> ^Old value = 305\nNew value = 0
delete
break nested.cu:@meet
#> line @meet\.
delete
continue
#> exited normally
