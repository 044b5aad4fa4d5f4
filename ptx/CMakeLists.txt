pkg_check_modules(compression REQUIRED IMPORTED_TARGET GLOBAL libzstd liblz4)
warpstep_library(warpstep_ptx HOT LINKS warpstep_text Boost::headers fmt::fmt PkgConfig::compression)
