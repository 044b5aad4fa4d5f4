# program: past.cu
# options: --history-memory 0
# script
break past.cu:@bump
continue
next
set var *counter = 0
reverse-next
#> No history is kept
cuda history *counter
#> No history is kept
