warpstep_pytest()
