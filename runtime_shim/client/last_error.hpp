// The runtime's last error, which is all that tells a program of a refused `<<<...>>>`.
#pragma once

#include "runtime_shim/client/object.hpp"

namespace warpstep::client {

/// For the end of a runtime call that has failed.
void set_last_error(const Refusal& refusal);
/// The program reads it. This takes the Lock by itself, if need be.
Status fetch_last_error();

}  // namespace warpstep::client
