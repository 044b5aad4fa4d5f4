// The calls that each file implements.
#pragma once

#include "runtime_shim/libraries/base/call.hpp"

namespace warpstep::libraries {

Calls blas_helper_calls();
Calls blas_status_calls();
Calls level_1_calls();
Calls product_calls();
Calls rearranging_calls();
Calls solver_calls();
Calls structured_calls();

Calls lt_descriptor_calls();
Calls lt_product_calls();
Calls lt_version_calls();

Calls sparse_conversion_calls();
Calls sparse_descriptor_calls();
Calls sparse_product_calls();

Calls cupti_calls();
Calls fft_calls();
Calls nvml_calls();
Calls rand_calls();

}  // namespace warpstep::libraries
