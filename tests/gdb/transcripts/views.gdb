# program: tour.cu
# script
break tour.cu:17 if i == 40
continue
delete
info cuda barriers
#> waiting at barrier 0 +tour\.cu:17 +0-31
#> not arrived +tour\.cu:17 +32-63
info cuda threads
#> \(0,0,0\)-\(31,0,0\) +32 +waiting at barrier 0
info cuda blocks
#> \(0,0,0\) +1 +running
#> \(1,0,0\) +1 +not started
next
#> ^18\t
info cuda warps
#> 0-1 +active .*tour\.cu:18
tbreak twice if threadIdx.x == 41
continue
info cuda lanes
#> diverged +tour\.cu:23 +0,2,4
info cuda stack
#> ^#0 +0xaaaaaaaa +tour\.cu:7 +return +twice
#> 0xffffffff +tour\.cu:23
info cuda registers
#> ^%r1 +v +18 +the same$
info cuda registers %r1 %lanemask_lt
#> ^Lane +%r1 +%lanemask_lt
info cuda registers %nothing
#> no register %nothing
print $ptx("%r1") + $ptx("%laneid")
#> = 27$
up
lanes x
#> ^ +9 +61\.5$
info cuda ptx
#> ^=> +\d+\s+mul\.lo\.s32
help cuda
#> cuda dump FILE
monitor help
#> monitor break-on-launch on\|off
monitor nonsense
#> no command `nonsense`
