warpstep_unit_test(model_tests warpstep_ptx)
warpstep_pytest()
