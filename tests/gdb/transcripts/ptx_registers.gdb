# program: values.cu
# script
info registers
#> ^rax
tbreak values.cu:@stored
continue
info registers both
#> 0x00000000000000020000000000000001
tbreak values.cu:@compare
continue
info registers
#> ^%r\d+ +0x10 +16  \(high\)$
#> ^pc .*lower_bound
#! rax
i r tid.x
#> ^%tid\.x +0x0 +0$
info cuda registers
#> ^%r\d+ +middle +8 +the same$
x/2i $pc
#> ^=> .*cvt\.s64\.s32 %rd\d+, %r\d+
disassemble
#> ld\.param\.u32
#> bra\.uni \S+  // <\+\d+>
#! nop
thread 1
x/i $pc
#! %rd
