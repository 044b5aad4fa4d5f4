# program: values.cu
# options: --check
# script
break values.cu:@unwritten
continue
print own
#> = \{<unwritten>, 0, <unwritten>, <unwritten>\}$
print tile
#> = \{0, 0, <unwritten>, <unwritten>,
print copy
#> = <unwritten>$
print out[1]@2
#> = \{0, <unwritten>\}$
cuda summary out[0]@64
#> ^unwritten +62, the first at \[2\]$
reverse-next
cuda summary out[0]@64
#> ^unwritten +not known
next
set var own[0] = 5
set var copy = 6
print own[0] + copy
#> = 11$
info locals
#> own = \{5, 0, <unwritten>
#> copy = 6$
