# program: formats.cu
# script
tbreak formats.cu:@launch
continue
print on_host
#> = 0\.125$
tbreak formats.cu:@ready if narrow > 4 && brain < scaled && scaled > 4.5f
continue
#> thread \(1,0,0\)
info locals
#> narrow = 4\.5$
#> brain = -2\.5$
#> pair = \{x = 1, y = 0\.25\}$
#> tiny = 1\.75$
#> four = \{1, -2, 0\.5, 57344\}$
#> front = span of length 2 = \{1, 2\.5\}$
#> sums = this lane's part of a 16x16x16 accumulator = \{3, 3, 3, 3, 3, 3, 3, 3\}$
print (float)narrow * brain
#> = -11\.25$
print values
#> = span of length 5 = \{1, 2\.5, nan\(0x400000\), -4, inf\}$
cuda summary values
#> ^minimum +-4 at \[3\]$
#> ^mean +-0\.166666667$
#> ^NaN +1, the first at \[2\]$
#> ^infinite +1, the first at \[4\]$
#> ^unwritten +not known
cuda summary grid
#> ^elements +12 \(2 x 3 x 2\)$
#> ^maximum +5 at \[1\]\[2\]\[0\]$
cuda summary brains
#> Say how many elements
set $limit = 4.5
cuda find scaled != scaled || scaled > $limit && threadIdx.x < 5
#> threads 1-2,4,7,12,17,22,27$
#> holds for 8 of the 32 resident threads
cuda find sqrtf(scaled) > 1
#> cannot evaluate `sqrtf`
thread 1
frame function main
print values
#> device_vector of length 5 = \{1, 2\.5, nan
