"""From a user's module to an evolving program, from patches to source text, and on to drop-in files."""

from aeaccel_rtl.source.layout import Layout, read_layout

__all__ = ["Layout", "read_layout"]
