// Runs the program's callbacks, on a thread of our own, when their turn in a stream comes.
#pragma once

#include <functional>

#include "runtime_shim/client/operation.hpp"

namespace warpstep::client {

/// `call` runs even if a fault drops the work before it, and is then given that error.
void submit_host_call(Queue& queue, std::function<void(Status)> call);
/// For every API call. One that waited for the device would otherwise wait for its own callback.
void refuse_in_callback();

}  // namespace warpstep::client
