"""The constants proposer, for a task that resumes."""

import asyncio
import random

from aeaccel import Evaluation, Program, Record, Sample
from aeaccel.proposers.constants.jitter import Jitter


def children(block, count=60):
    program = Program.parse({"p.py": f"# EVOLVE-BLOCK-START\n{block}\n# EVOLVE-BLOCK-END\n"})
    sample, rng = Sample(Record(0, program, Evaluation())), random.Random(0)
    for _ in range(count):
        proposal = asyncio.run(Jitter().propose(sample, rng))
        names = {}
        exec(proposal.program.files["p.py"] if proposal else "", names)
        yield names if proposal else None


def test_settings_move_both_ways_and_keep_their_type_and_sign():
    found = list(children("COUNT = 1\nSIZE = 40\nRATE = -0.5\nOFF = 0.0\ndef f(x): return 2.5 * x"))
    assert {names["f"](2) for names in found} == {5.0}
    counts, sizes, rates, offs = ([names[key] for names in found] for key in ("COUNT", "SIZE", "RATE", "OFF"))
    assert all(type(count) is int for count in counts + sizes)
    assert min(counts) == 1 < max(counts) and min(sizes) < 40 < max(sizes)
    assert min(rates) < -0.5 < max(rates) < 0 and min(offs) == 0 < max(offs)


def test_a_program_with_no_settings_has_its_literals_varied():
    assert len({names["f"](1) for names in children("def f(x): return 2.5 * x")}) > 20


def test_a_program_with_no_numbers_gets_no_child():
    assert list(children("def f(x): return x", 1)) == [None]
