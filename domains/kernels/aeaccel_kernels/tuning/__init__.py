"""Evolving a function that ranks a kernel's configs, from a timing table."""
