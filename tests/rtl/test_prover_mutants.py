"""A small run of benchmarks/rtl_mutants.py, in which Icarus says which designs are wrong."""

import random

import pytest
from benchmarks.rtl_mutants import examine, subjects

from aeaccel_rtl.simulation import find_simulators

pytestmark = pytest.mark.skipif("icarus" not in find_simulators().programs, reason="needs Icarus Verilog")


@pytest.mark.parametrize(
    "name", ["lock, one-hot", "filter, retimed", "phases", "registered MAC, restructured"]
)
def test_no_mutant_is_proved_and_the_control_is(name):
    subject = next(subject for subject in subjects(random.Random(0)) if subject.name == name)
    tally = examine(subject, count=6, seed=0, seconds=2)
    assert tally["control", "proved"] == 1 and tally.total() == 7
    assert not tally["edit", "proved"] + tally["rare", "proved"]
    assert tally["edit", "refuted"] + tally["rare", "refuted"]
