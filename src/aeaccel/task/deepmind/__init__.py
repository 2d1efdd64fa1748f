"""The task format of DeepMind's minimal AlphaEvolve, unchanged: a program that scores itself."""
