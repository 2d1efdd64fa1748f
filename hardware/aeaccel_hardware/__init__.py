"""Reference designs, their cocotb benches, and the generic cell library."""
