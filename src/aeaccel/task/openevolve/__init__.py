"""OpenEvolve's task format, unchanged: a program, an evaluator and a config."""
