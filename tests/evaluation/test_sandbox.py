"""Calls, failures, limits and the life of processes."""

import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from tests.runs import eventually, is_alive

from aeaccel.errors import CandidateError, InputError, Outcome, RunError
from aeaccel.evaluation.sandbox import Limits, Profile, Sandbox, probe

# Every loop that a guard should stop also ends by itself.
FAMILY = """
import os, subprocess, time
def start():
    child = subprocess.Popen(["sleep", "30"], start_new_session=True)
    orphan = subprocess.check_output("sleep 30 >/dev/null & echo $!", shell=True)
    return os.getcwd(), [os.getpid(), child.pid, int(orphan)], os.getppid()
def hang():
    time.sleep(30)
"""


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox(Profile()) as running:
        yield running


def program(body):
    return {"a.py": "import os, sys, time\ndef f(*args):\n" + textwrap.indent(textwrap.dedent(body), "    ")}


def result(sandbox, body, *args, **limits):
    with sandbox.spawn(program(body), Limits(**limits)) as process:
        return process.call("a.py:f", *args)


def failure(sandbox, body, **limits):
    with pytest.raises(CandidateError) as caught:
        result(sandbox, body, **limits)
    return caught.value


def test_this_machine_can_confine():
    assert probe() is None


def test_a_file_is_loaded_once_and_not_as_main(sandbox):
    files = {
        "a.py": "from lib.b import seen\n"
        "def f(x, target=0):\n  seen.append(x + target)\n  return __name__, seen",
        "lib/b.py": "seen = []\ndef g(): return seen",
    }
    with sandbox.spawn(files) as process:
        process.call("a.py:f", 1)
        assert process.call("a.py:f", 2, target=3) == ("a", [1, 5])
        assert process.call("lib/b.py:g") == [1, 5]
        assert process.call("os.path:basename", "x/y") == "y"


def test_large_arrays_cross_both_ways(sandbox):
    array = np.arange(2_000_000.0)
    np.testing.assert_array_equal(result(sandbox, "return args[0] * 2", array), array * 2)


def test_the_scratch_folder_is_home_and_goes_away(sandbox):
    body = "import tempfile; return [os.getcwd(), os.environ['HOME'], tempfile.gettempdir(), sys.path[0]]"
    (folder,) = set(result(sandbox, body))
    assert not Path(folder).exists()


def test_a_patch_reaches_neither_the_owner_nor_the_next_candidate(sandbox):
    assert result(sandbox, "import math; math.sqrt = lambda x: 1000; return math.sqrt(4)") == 1000
    assert result(sandbox, "import math; return math.sqrt(4)") == 2


def test_runs_repeat():
    body = "import random, numpy; return random.random(), numpy.random.rand(), hash('a')"
    with Sandbox() as cold, Sandbox(Profile(preload=("random", "numpy.random"))) as warm:
        assert result(cold, body) == result(warm, body) == result(warm, body)


def test_an_exception_shows_relative_frames_and_leaves_the_process_usable(sandbox):
    with sandbox.spawn(program("import json; return json.loads(args[0])")) as process:
        with pytest.raises(CandidateError) as caught:
            process.call("a.py:f", "{")
        assert caught.value.outcome is Outcome.CRASHED
        assert 'File "a.py", line 3' in caught.value.message
        assert "JSONDecodeError" in caught.value.message
        assert "/" not in caught.value.message
        assert process.alive
        assert process.call("a.py:f", "1") == 1


@pytest.mark.parametrize(
    ("body", "outcome", "text"),
    [
        ("sys.exit(0)", Outcome.CRASHED, "SystemExit"),
        ("os._exit(0)", Outcome.CRASHED, "exited with code 0"),
        ("import ctypes; ctypes.string_at(0)", Outcome.CRASHED, "SIGSEGV"),
        ("os.abort()", Outcome.CRASHED, "SIGABRT"),
        ("os.fork() or time.sleep(30); os._exit(4)", Outcome.CRASHED, "code 4"),
        ("return f()", Outcome.CRASHED, "RecursionError"),
        ("os.write(3, bytes(64))", Outcome.CRASHED, "malformed"),
        ("os.close(3); time.sleep(30)", Outcome.CRASHED, "closed its connection"),
        ("sys.modules['aeaccel.plain'].dumps = lambda _: b'junk'", Outcome.CRASHED, "malformed"),
        ("raise ValueError('x' * 10**6)", Outcome.CRASHED, "ValueError"),
        ("return (", Outcome.INVALID, "SyntaxError"),
        ("return '\0'", Outcome.INVALID, "null bytes"),
        ("return object()", Outcome.INVALID, "object is not plain data"),
        ("return bytes(2 << 20)", Outcome.INVALID, "more than 1 MB"),
        ("bytearray(1 << 46)", Outcome.OUT_OF_MEMORY, "MemoryError"),
        (
            "import aeaccel; raise aeaccel.CandidateError('incorrect', 'no')",
            Outcome.INCORRECT,
            "no",
        ),
        ("import aeaccel; raise aeaccel.CandidateError('ok', 'no')", Outcome.CRASHED, "malformed"),
    ],
)
def test_a_failure_has_its_outcome_and_the_next_candidate_runs(sandbox, body, outcome, text):
    error = failure(sandbox, body, reply_mb=1)
    assert error.outcome is outcome
    assert text in error.message
    assert len(error.message) < 5000
    assert result(sandbox, "return 1") == 1


@pytest.mark.parametrize("target", ["a.py:g", "b.py:f"])
def test_a_missing_function_is_invalid(sandbox, target):
    with sandbox.spawn(program("pass")) as process, pytest.raises(CandidateError) as caught:
        process.call(target)
    assert caught.value.outcome is Outcome.INVALID


def test_the_tree_dies_at_the_deadline(sandbox):
    with sandbox.spawn({"a.py": FAMILY}) as process:
        _, pids, _ = process.call("a.py:start")
        assert all(map(is_alive, pids))
        for _ in range(2):
            with pytest.raises(CandidateError, match=r"0\.1 s") as caught:
                process.call("a.py:hang", timeout=0.1)
            assert caught.value.outcome is Outcome.TIMED_OUT
        assert not process.alive
        assert not any(map(is_alive, pids))


def test_time_is_summed_over_calls_and_reset_by_reload(sandbox):
    with sandbox.spawn({}, Limits(seconds=1)) as process:
        process.call("time:sleep", 0.55)
        process.reload({})
        process.call("time:sleep", 0.55)
        with pytest.raises(CandidateError, match="did not finish in 1 s"):
            process.call("time:sleep", 0.55)


def test_reload_forgets_every_scratch_module(sandbox):
    files = {"a.py": "import inspect\nfrom lib import b\ndef f(): return b.x, inspect.getsource(b)"}
    with sandbox.spawn(files | {"lib/b.py": "x = 1000\n"}) as process:
        process.call("a.py:f")
        for value in range(20):  # The same size, in the same second: bytecode would look fresh.
            process.reload({"lib/b.py": f"x = {value}\n"})
            assert process.call("a.py:f") == (value, f"x = {value}\n")


GROW = "[b'x' * (10 << 20) for _ in range({})]"


@pytest.mark.parametrize(
    "body",
    [
        f"held = {GROW.format(30)}; time.sleep(5)",
        f"os.fork(); os.fork(); held = {GROW.format(6)}; time.sleep(5)",
        "import mmap; m = mmap.mmap(-1, 200 << 20)\n"
        "[m.write(bytes(1 << 20)) for _ in range(200)]; time.sleep(5)",
    ],
    ids=["one process", "four together", "shared mapping"],
)
def test_memory_is_limited_for_the_whole_tree(sandbox, body):
    assert failure(sandbox, body, memory_mb=100).outcome is Outcome.OUT_OF_MEMORY


def test_pages_shared_by_forks_count_once(sandbox):
    body = f"held = {GROW.format(6)}; os.fork(); os.fork(); time.sleep(0.3); return 1"
    assert result(sandbox, body, memory_mb=100) == 1


@pytest.mark.parametrize("unsafe", [False, True])
def test_processes_are_bounded(unsafe):
    with Sandbox(Profile(unsafe=unsafe)) as sandbox:
        error = failure(sandbox, "[os.fork() for _ in range(5)]; time.sleep(5)", processes=8)
    assert "more than 8 processes" in error.message


def test_a_shell_may_run_many_short_pipelines(sandbox):
    script = "for i in $(seq 150); do : | : | : | :; done; echo done"
    with sandbox.spawn({}, Limits(processes=8)) as process:
        assert process.run(["sh", "-c", script]).stdout == b"done\n"


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("open('big', 'wb').write(bytes(8 << 20))", "File too large"),
        ("[open(f'f{n}', 'wb').write(bytes(1 << 20)) for n in range(12)]", "more than 4 MB"),
        (
            "import tempfile; held = [tempfile.TemporaryFile() for _ in range(12)]\n"
            "for file in held: file.write(bytes(1 << 20))",
            "4 MB",
        ),
        ("os.mkdir('hidden', 0o300)", "cannot be checked"),
    ],
)
def test_files_are_bounded(sandbox, body, text):
    assert text in failure(sandbox, body + "\ntime.sleep(5)", file_mb=4).message


def test_an_output_flood_keeps_only_its_end(sandbox):
    body = "[print('x' * 9999) for _ in range(2000)]; print('last', end='', file=sys.stderr)"
    with sandbox.spawn(program(body), Limits(output_kb=1)) as process:
        process.call("a.py:f")
    assert process.output == "x" * 1019 + "\nlast"


def test_a_hostile_scratch_folder_is_removed(sandbox, tmp_path):
    (tmp_path / "kept").touch()
    body = """
        os.symlink(args[0], "link")
        os.mkfifo("fifo")
        os.mkdir("locked", 0)
        for _ in range(1500):
            os.mkdir("deep")
            os.chdir("deep")
    """
    with sandbox.spawn(program(body)) as process:
        folder = process.call("os:getcwd")
        try:
            process.call("a.py:f", str(tmp_path))
        except CandidateError as error:
            assert "cannot be checked" in error.message
    assert not Path(folder).exists()
    assert (tmp_path / "kept").exists()


def test_read_takes_only_bounded_regular_files(sandbox, tmp_path):
    (tmp_path / "secret").write_text("held out")
    body = "os.symlink(args[0], 'dir'); os.symlink(args[0] + '/secret', 'link'); os.mkfifo('fifo')"
    files = program(body) | {"out/ok": b"\0\1", "big": bytes(2 << 20)}
    with sandbox.spawn(files, Limits(reply_mb=1)) as process:
        process.call("a.py:f", str(tmp_path))
        assert process.read("out/ok") == b"\0\1"
        for name in ("link", "dir/secret", "fifo", "big", "out", "missing"):
            with pytest.raises(CandidateError, match=f"cannot read {name}"):
                process.read(name)
        with pytest.raises(CandidateError, match="PermissionError"):
            process.reload({"link": "overwritten"})


@pytest.mark.parametrize("name", ["../x", "a/../../x", "/x", ""])
def test_file_names_stay_inside_scratch(sandbox, name):
    with pytest.raises(ValueError, match="inside the scratch"):
        sandbox.spawn({name: ""})


def test_threads_share_a_sandbox_and_leak_no_descriptor(sandbox):
    before = len(list(Path("/proc/self/fd").iterdir()))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: result(sandbox, "return -args[0]", -n), range(60))) == list(range(60))
    assert len(list(Path("/proc/self/fd").iterdir())) <= before


def test_closing_the_sandbox_ends_its_processes():
    with Sandbox() as sandbox:
        process = sandbox.spawn({"a.py": FAMILY})
        folder, pids, server = process.call("a.py:start")
    assert not any(map(is_alive, [*pids, server]))
    assert not Path(folder).parent.exists()
    process.close()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_a_killed_owner(number):
    owner = f"""
import signal
from aeaccel.evaluation.sandbox import Sandbox
signal.signal(signal.SIGINT, signal.default_int_handler)
with Sandbox() as sandbox, sandbox.spawn({{"a.py": {FAMILY!r}}}) as process:
    folder, pids, server = process.call("a.py:start")
    print(folder, *pids, server, flush=True)
    process.call("a.py:hang")
"""
    with subprocess.Popen([sys.executable, "-c", owner], stdout=subprocess.PIPE, text=True) as process:
        folder, *pids = process.stdout.readline().split()
        assert all(map(is_alive, pids))
        process.send_signal(number)
        assert eventually(lambda: not any(map(is_alive, pids)), 10)
    assert not Path(folder).parent.exists()


def test_a_killed_server_is_replaced():
    with Sandbox() as sandbox:
        with sandbox.spawn({"a.py": FAMILY}) as process:
            _, pids, server = process.call("a.py:start")
            os.kill(server, signal.SIGKILL)
            with pytest.raises(CandidateError, match="server stopped"):
                process.call("a.py:hang")
        assert eventually(lambda: not any(map(is_alive, pids)), 10)
        assert result(sandbox, "return 1") == 1


def test_preloads_run_once_before_the_fork(tmp_path):
    (tmp_path / "warm.py").write_text("import os\npids = []\ndef up(): pids.append(os.getpid())")
    with Sandbox(Profile(preload=("warm:up",), path=(tmp_path,), env={"MODE": "fast"})) as sandbox:
        body = "import warm; return warm.pids == [os.getppid()], os.environ['MODE']"
        assert result(sandbox, body) == result(sandbox, body) == (True, "fast")


def test_a_failing_preload_shows_its_traceback(tmp_path):
    (tmp_path / "broken.py").write_text("1 / 0")
    with pytest.raises(RunError, match=r'(?s)broken\.py", line 1.*ZeroDivisionError'):
        Sandbox(Profile(preload=("broken",), path=(tmp_path,))).spawn({})


@pytest.mark.parametrize("constant", ["_CREATE_RULESET", "_RESTRICT_SELF"])
def test_a_kernel_that_cannot_confine_is_refused_with_the_flag(tmp_path, constant):
    (tmp_path / "old.py").write_text(
        f"from aeaccel.evaluation.sandbox import landlock\nlandlock.{constant} = -1"
    )
    with pytest.raises(RunError, match=r"(?i)landlock.*--unsafe-no-sandbox"):
        Sandbox(Profile(preload=("old",), path=(tmp_path,))).spawn({})
    with Sandbox(Profile(preload=("old",), path=(tmp_path,), unsafe=True)) as sandbox:
        assert result(sandbox, "return 1") == 1


def test_bad_settings_are_named(tmp_path):
    with pytest.raises(InputError, match="memory_mb"):
        Limits(memory_mb=0)
    with pytest.raises(InputError, match="takes a list"):
        Profile(read="/data")
    with pytest.raises(InputError, match="does not exist"):
        Sandbox(Profile(read=[tmp_path / "missing"]))
