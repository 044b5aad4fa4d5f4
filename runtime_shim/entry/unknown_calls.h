// Calls into a newer libcudart or libcuda than warpstep knows. Its libraries lack their names, so
// the loader would stop the program. They get stubs instead, which the client refuses by name.
#pragma once

#include <link.h>

#include "runtime_shim/entry/symbols.h"

/// For each object as it is mapped, and before it is relocated. `file` is mapped whole.
void adopt_unknown_calls(const struct link_map* object, const MappedFile* file,
                         void (*dispatch)(void));

/// Once all the objects that are being loaded are mapped.
void settle_unknown_calls(void);
