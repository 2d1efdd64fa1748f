"""Rewrites that need no model: find the parts of a design worth rebuilding, and build them anew."""
