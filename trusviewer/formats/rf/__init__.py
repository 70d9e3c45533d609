"""Micro-ultrasound RF and IQ: the scanner's export, MATLAB, NumPy and HDF5."""
