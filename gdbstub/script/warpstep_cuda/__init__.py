"""The parts of warpstep_gdb.py. Importing one adds its commands or printers to gdb."""
