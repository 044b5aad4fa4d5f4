warpstep_library(warpstep_text LINKS fmt::fmt)
