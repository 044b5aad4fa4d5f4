# The library that is loaded into programs compiles these sources too, so they use only std.
warpstep_library(warpstep_model HOT)
