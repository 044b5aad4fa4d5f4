# program: values.cu
# options: --source ptx
break wide
continue
print both
#> = <optimized out>$
watch *(int*)param_0
continue
print/x both
#> = 0x20000000000000001$
