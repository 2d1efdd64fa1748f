"""Google's AlphaEvolve Cloud API. The server proposes programs, and its clients evaluate them."""
