# program: values.cu
# script
tbreak lower_bound
continue
watch low
#> no value yet
continue
#> New value = 0$
continue
#> New value = 9$
