# This runs last and finds nothing, and must not replace the report of the other test of its name.
warpstep_add_test(NAME without_barrier COMMAND reverse)
