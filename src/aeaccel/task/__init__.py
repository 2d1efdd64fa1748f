"""Tasks: what to evolve and how to score it, with one loader per format."""
