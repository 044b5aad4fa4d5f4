# program: values.cu
break values.cu:@packed
continue
print range
#> = \{11904, 12032\}$
print/x packed
#> = 0x2f0000002e80$
print own == &range[1] && table[0] == &range[0] && table[1] == own
#> = true$
set var table[0] = own
print *table[0]
#> = 12032$
