warpstep_unit_test(conformance_units warpstep_interpreter)
# The reference results come from changing the host's rounding mode.
target_compile_options(conformance_units PRIVATE -frounding-math)
warpstep_pytest(QUICK test_refusals test_register_facts)
