"""Programs: files, their EVOLVE blocks, and the edits that a proposer may make."""
