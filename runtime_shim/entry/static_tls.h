// Room for the thread-local data of a program's libraries.
//
// With an audit library, the loader lays out static TLS before it has seen those libraries, and
// they must fit in a small spare area: jemalloc and ThreadSanitizer do not. A tunable enlarges it,
// but it comes out of every thread's stack, so each process gets only what it needs.
#pragma once

/// For each library that is loaded at start-up, mapped whole at `file`. If it does not fit, this
/// starts the process again with more room. None of the program's code has run by then.
void make_room_for_tls(const char* file);
