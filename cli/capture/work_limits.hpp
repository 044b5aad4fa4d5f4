#pragma once

#include "interpreter/state/work.hpp"

namespace warpstep::cli {

/// Throws Refusal for bare work that the runtime would never queue, and that the device trusts it
/// not to. The device itself tests launches, and whether memory is mapped.
void require_sound(const Work& work);

}  // namespace warpstep::cli
