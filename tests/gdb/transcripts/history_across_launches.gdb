# program: past.cu
# script
# prints: 1183 217 \n
break past.cu:@end
continue
info cuda launches
#> 1 +fill .* ended +past\.cu:@first$
#> 6 +bump
cuda history a[2]
#> \Alaunch 2 \(mirror\) .*thread \(2,0,0\)  past\.cu:@mirror  1183\nlaunch 1 \(fill\) .*past\.cu:@fill  1006\n
#> allocated at past\.cu:@allocate
cuda history b[3]
#> \Aa fill at past\.cu:@clear  0\na copy at past\.cu:@copy  1012\n
cuda history c[9]
#> \Aa copy from the host at past\.cu:@upload  99\n
cuda history *managed
#> \Athe host.*  217\nlaunch 6 .*  117\nthe host.*  111\nlaunch 5 .*  11\nthe host.*  5\n
cuda history host[0]
#> not in the device's memory
watch -l a[2]
reverse-continue
#> The host stays in the present
#> New value = 1006
#> mirror .*past\.cu:@mirror
set var value = 1
#> Cannot access memory
print value
#> = 1183$
cuda history tile[61]
#> thread \(61,0,0\)  past\.cu:@stage  1186$
delete 2
cuda launch 1
#> Launch of fill
cuda block 1
#> block \(1,0,0\)
print out[0]
#> = 1000$
tbreak past.cu:@bump
continue
#> bump .*past\.cu:@bump
print *counter
#> = 5$
cuda history steps
#> past\.cu:@steps  6\n.*past\.cu:@steps  3\n.*past\.cu:@steps  1\n
delete
continue
#> exited normally
