# program: ../../checks/cases/units.cu too_many_bytes_announced
# nvcc: -std=c++17 -gencode=arch=compute_90a,code=compute_90a -g -G
# script
break units.cu:@issued
continue
info cuda async
#> \(0,0,0\) +32 +units.cu:\d+ from units.cu:\d+ +128 +the mbarrier at full.* cp.async.bulk
info cuda barriers
#> full .* 0 \(parity 0\) +lacks no arrival and 176 bytes +1 at units.cu
delete
continue
#> SIGUSR2
info cuda async
#> No copy or product
info cuda barriers
#> full .* lacks no arrival and 48 bytes
#> empty .* lacks 32 of its 32 arrivals and no bytes
