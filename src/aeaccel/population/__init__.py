"""The program database of the paper: which programs are kept, and which breed."""
