pkg_check_modules(containers REQUIRED IMPORTED_TARGET GLOBAL libelf libzstd liblz4)
warpstep_library(warpstep_ptx HOT
  LINKS warpstep_text warpstep_model Boost::headers fmt::fmt PkgConfig::containers)
