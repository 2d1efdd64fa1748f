"""Evaluation: the cascade, its workers and the sandbox."""
