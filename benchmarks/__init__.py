"""Speed, memory and calibration. Run one at a time, with `python -m benchmarks.NAME`."""
