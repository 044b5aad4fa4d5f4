warpstep_pytest(QUICK test_host_side)
