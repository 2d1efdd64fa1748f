"""Designs from text, for the RTL pack's tests."""

import re

from aeaccel_rtl.design import Design


def design(text, top=None, name="design.sv", **options):
    """By default the top module is the first."""
    return Design({name: text}, (name,), top or re.search(r"\bmodule\s+(\w+)", text)[1], **options)
