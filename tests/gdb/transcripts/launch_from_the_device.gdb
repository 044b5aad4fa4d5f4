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
#> ^ +1 +waiting for its children .* parent
#> ^\* +1\.1 +running .* kernel 1 +child
monitor focus kernel 1.1
#> The focus is on
delete
next
print value
#> = 40$
reverse-next
#> ^@child\t
continue
#> exited normally
