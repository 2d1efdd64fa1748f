import json
import signal
import subprocess
import time

import pytest
from tests.runs import COMMAND, cli, cli_json, eventually
from tests.tensor.schemes import published, satisfies_brent, strassen

from aeaccel import InputError, RunError
from aeaccel_tensor import formats
from aeaccel_tensor.archive import opened
from aeaccel_tensor.campaign import Campaign, Member
from aeaccel_tensor.composition import Composer
from aeaccel_tensor.known import ALPHAEVOLVE, BEST_KNOWN
from aeaccel_tensor.library import Library
from aeaccel_tensor.method import Job
from aeaccel_tensor.scheme import Ring, Scheme
from aeaccel_tensor.searching import Options, search, table
from aeaccel_tensor.transforms import kronecker, mod2

FLIPS = Options(max_time=200, methods=["flips"], workers=2)


def with_strassen():
    library = Library(Ring.Q)
    library.add(strassen(), "test")
    return library


def test_the_ranks_shown_are_the_published_ones():
    header, *rows = (line.split(",") for line in published("best_known.csv").read_text().splitlines())
    assert len(rows) == len(ALPHAEVOLVE)
    for row in (dict(zip(header, row, strict=False)) for row in rows):
        shape = tuple(int(row[key]) for key in "mnp")
        assert ALPHAEVOLVE[shape] == int(row["alphaevolve"])
        assert all(BEST_KNOWN[ring][shape] == int(row[f"best_{ring}"]) for ring in Ring)


@pytest.mark.parametrize(
    ("shape", "rank"), [((2, 7, 2), 25), ((4, 4, 4), 49), ((5, 4, 4), 65), ((8, 8, 8), 343), ((3, 1, 5), 15)]
)
def test_strassens_scheme_composes_to_the_known_ranks(shape, rank):
    scheme = with_strassen().scheme(shape)
    assert (scheme.shape, scheme.rank) == (shape, rank)


def test_a_find_is_projected_onto_smaller_shapes():
    library = Library(Ring.Q)
    library.add(kronecker(strassen(), strassen()), "test")
    assert library.rank((4, 3, 4)) < 48
    assert library.method((3, 4, 4)) == "projected from 4x4x4"
    assert satisfies_brent(library.scheme((2, 2, 2)))


def test_a_wrong_scheme_or_one_in_another_ring_is_never_kept():
    right, library = strassen(), Library(Ring.Q)
    for scheme in (Scheme(right.u, right.v, -right.w, right.ring), mod2(right)):
        with pytest.raises(RunError, match="wrong over Q"):
            library.add(scheme, "test")
    assert library.rank((2, 2, 2)) == 8


@pytest.mark.parametrize(
    ("stops", "goals"),
    [
        ({(4, 4, 8): (96,)}, {(4, 4, 8): 96, (4, 4, 4): 48}),
        ({(4, 4, 8): (96,), (2, 2, 2): (7,)}, {(4, 4, 4): 48}),
        ({(4, 4, 8): (95,)}, {(4, 4, 8): 95}),
        ({(2, 2, 9): (32,)}, {}),
        ({(6, 6, 6): (156, 153)}, {(6, 6, 6): 156}),
        ({(4, 4, 4): (49, 48)}, {(4, 4, 4): 48}),
        ({(4, 8, 8): (0,)}, {(4, 8, 8): 0, (2, 4, 4): 26}),
    ],
)
def test_a_shape_that_its_parts_would_settle_gives_way_to_them(stops, goals):
    assert Campaign(with_strassen(), stops, [], None, print).goals() == goals


def test_published_ranks_alone_give_no_scheme():
    assert Composer(BEST_KNOWN[Ring.Q]).rank((4, 4, 8)) == 96
    result = search("4x4x8", 96, options=Options(max_time=0))
    assert (result.found, result.scheme.rank, result.method) == (False, 128, "naive")


class Idle:
    """A method whose jobs sleep."""

    def __init__(self, seconds):
        self.seconds, self.jobs = seconds, 0

    def job(self, goals, ranks):
        self.jobs += 1
        return Job(lambda: time.sleep(self.seconds))

    def learn(self, result):
        return []

    def offer(self, scheme):
        pass


def test_methods_share_time_and_not_jobs():
    slow, quick = Idle(0.1), Idle(0.005)
    members = [Member("slow", lambda: slow), Member("quick", lambda: quick)]
    Campaign(Library(Ring.Q), {(2, 2, 2): (7,)}, members, None, print).run(time.monotonic() + 1, 1)
    assert quick.jobs > slow.jobs > 0


@pytest.mark.parametrize(("shape", "ring", "rank"), [("4x2x3", "Q", 20), ("3x2x3", "Z2", 15)])
def test_the_command_writes_a_scheme_that_verifies(tmp_path, shape, ring, rank):
    out = tmp_path / "found.json"
    report = cli_json(
        "tensor", "search", shape, "--ring", ring, "--methods", "flips", "--max-time", "4m", "--out", out
    )
    assert (report["found"], report["rank"], report["best_known"]) == (True, rank, rank)
    cli("tensor", "verify", out, "--shape", shape, "--rank", rank, "--ring", ring)
    assert "exists" in cli("tensor", "search", shape, "--out", out, code=2).stderr


def test_the_solver_runs_on_threads_with_a_users_strategy(tmp_path):
    strategy = tmp_path / "mine.py"
    strategy.write_text(
        "from aeaccel_tensor.solver.defaults import Family, schedule\n"
        "def families(shape, rank):\n    return {Family((), cyclic=True): 1}\n"
    )
    result = search((3, 3, 3), 23, options=Options(200, workers=2, methods=["solver"], strategy=strategy))
    assert (result.found, result.method) == (True, "solver")
    assert satisfies_brent(result.scheme)


def test_a_strategy_that_raises_is_refused_before_the_search(tmp_path):
    (strategy := tmp_path / "mine.py").write_text(
        "schedule = None\ndef families(shape, rank):\n    return 1 / 0\n"
    )
    with pytest.raises(InputError, match="ZeroDivisionError"):
        search("3x3x3", options=Options(strategy=strategy))


def test_a_shape_that_no_method_takes_is_named(caplog):
    assert not search("2x2x33", 100, "Z2", FLIPS).found
    assert "can search 2x2x33" in caplog.text


def test_a_missed_rank_exits_1_and_keeps_the_best_under_another_name(tmp_path):
    arguments = "2x2x2", "--rank", 6, "--methods", "flips", "--max-time", "1s", "--out", "six.json", "--json"
    report = json.loads(cli("tensor", "search", *arguments, code=1, cwd=tmp_path).stdout)
    assert not report["found"]
    assert not (tmp_path / "six.json").exists()
    assert formats.read(tmp_path / report["out"]).rank == report["rank"] > 6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"shape": "4x4"}, "not a shape"),
        ({"shape": "17x17x17"}, "too large to search"),
        ({"rank": 15}, "needs as many"),
        ({"rank": 0}, "needs as many"),
        ({"ring": "R7"}, "not a ring"),
        ({"options": Options(max_time="soon")}, "not a duration"),
        ({"options": Options(max_time=-1)}, "negative"),
        ({"options": Options(workers=0)}, "workers"),
        ({"options": Options(seed=-1)}, "seed"),
        ({"options": Options(methods=["adam"])}, "Choose from flips, solver, growth"),
        ({"options": Options(methods=["solver"]), "ring": "Z2"}, "use flips"),
        ({"options": Options(strategy="missing.py")}, "missing.py"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        search(**{"shape": "4x4x4", **arguments})


def test_a_killed_table_resumes_with_its_finds(tmp_path):
    record = tmp_path / "campaign.json"
    command = [*COMMAND, "tensor", "table", "--out", str(tmp_path), "--methods", "flips"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: record.exists() and "2x3x3" in record.read_text(), 200)
            with pytest.raises(InputError, match="in use"):
                table(tmp_path)
        finally:
            process.send_signal(signal.SIGKILL)
    finds = json.loads(record.read_text())["finds"]
    report = cli_json("tensor", "table", "--out", tmp_path, "--max-time", "0s")
    assert json.loads(record.read_text())["finds"] == finds
    assert len(report["shapes"]) == 54
    assert report["matched"] == sum(row["rank"] <= row["alphaevolve"] for row in report["shapes"])
    for row in report["shapes"]:
        name = "x".join(map(str, row["shape"]))
        assert formats.read(tmp_path / "best" / f"{name}.json").rank == row["rank"]
        assert name not in finds or row["rank"] <= formats.read(tmp_path / "found" / finds[name]["file"]).rank


def test_a_folder_gives_back_only_what_was_found_there(tmp_path):
    search("2x2x2", 7, options=FLIPS, folder=tmp_path)
    formats.write(kronecker(strassen(), strassen()), tmp_path / "found" / "4x4x4_m49_Z.json")
    with opened(tmp_path, library := Library(Ring.Q)):
        assert library.rank((2, 2, 2)) == 7
        assert (4, 4, 4) not in library.finds
    with pytest.raises(InputError, match="over Q, not Z2"):
        search("2x2x2", ring="Z2", folder=tmp_path)
    formats.write(strassen(), next(tmp_path.glob("found/2x2x2_*")))
    with pytest.raises(InputError, match="has changed"):
        search("2x2x2", folder=tmp_path)
    (tmp_path / "campaign.json").write_text('{"format": 2, "ring": "Q"}')
    with pytest.raises(InputError, match="later version"):
        search("2x2x2", folder=tmp_path)


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="other files"):
        table(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
