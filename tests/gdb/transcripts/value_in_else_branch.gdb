# program: values.cu
# prints: 1\n
break values.cu:@lower if key == 5 && low == 0 && high == 16
continue
#> values\.cu:@lower
print low
#> = 0$
print high
#> = 16$
delete
watch low
continue
#> Old value = 0$
#> New value = 1$
reverse-continue
#> New value = 0$
delete
continue
