"""Proposers make candidates from parents; the bandit shares the budget among them."""
