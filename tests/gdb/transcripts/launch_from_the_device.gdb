# program: nested.cu launch
# nvcc: -g -G -rdc=true
# prints: out 40 41\n
break parent
break child
continue
#> ^@parent\t
next
#> ^@launch\t
continue
#> child \(out=.*, base=40\)
monitor kernels
#> waiting for its children .* parent
#> running .* child
delete
next
print value
#> = 40$
reverse-next
#> ^@child\t
continue
#> exited normally
