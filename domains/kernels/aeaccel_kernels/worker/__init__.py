"""What runs in the sandbox. Its functions take and return plain data."""
