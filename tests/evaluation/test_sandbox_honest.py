"""What sound candidates do must keep working."""

import importlib.util
import shutil

import pytest

from aeaccel.errors import CandidateError, Outcome
from aeaccel.evaluation.sandbox import Completed, Limits, Profile, Sandbox

PROGRAMS = {
    "scipy": """
import numpy, scipy.optimize
def f():
    return round(scipy.optimize.brentq(lambda x: x - numpy.linalg.det(numpy.diag([2., 3.])), 0, 9))
""",
    "threads": """
import asyncio
async def main():
    return sum(await asyncio.gather(*(asyncio.to_thread(abs, n) for n in range(4))))
def f():
    return asyncio.run(main())
""",
    "multiprocessing": """
import concurrent.futures, multiprocessing
def add(total):
    for _ in range(1000):
        with total.get_lock():
            total.value += 1
def f():
    context = multiprocessing.get_context("fork")
    total = context.Value("i", 0)
    workers = [context.Process(target=add, args=(total,)) for _ in range(3)]
    [worker.start() for worker in workers], [worker.join() for worker in workers]
    with context.Pool(2) as pool, concurrent.futures.ProcessPoolExecutor(2, context) as executor:
        return total.value // 1000 + sum(pool.map(abs, [-1, 1])) + executor.submit(abs, -1).result()
""",
    "subprocess": """
import subprocess, sys
def f():
    try:
        subprocess.run(["sleep", "30"], timeout=0.05)
    except subprocess.TimeoutExpired:
        return int(subprocess.check_output([sys.executable, "-c", "import numpy; print(6)"]))
""",
    "files": """
import os, pathlib, shutil, sqlite3, tempfile
def f():
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile():
        source = pathlib.Path(folder, "source")
        source.touch()
        source.chmod(0o750)
        os.utime(source, (5, 5))
        copy = os.stat(shutil.copy2(source, "copy"))
    sqlite3.connect("db").execute("create table t (x)")
    return int(copy.st_mtime) + (copy.st_mode & 0o777 == 0o750)
""",
}
COMPILED = {
    "numba": "import numba\ndef f(): return numba.njit(lambda x: x * 2)(3)",
    "jax": "import jax\ndef f(): return int(jax.jit(lambda x: x.sum())(jax.numpy.arange(4)))",
}
HOG = "import time\ndef f():\n    held = [b'x' * (10 << 20) for _ in range(50)]\n    time.sleep(5)"


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox() as running:
        yield running


@pytest.mark.parametrize("name", PROGRAMS)
def test_ordinary_programs_work(sandbox, name):
    with sandbox.spawn({"a.py": PROGRAMS[name]}) as process:
        assert process.call("a.py:f") == 6


@pytest.mark.parametrize("library", COMPILED)
def test_compilers_work_under_a_tight_memory_limit_that_still_binds(library):
    if importlib.util.find_spec(library) is None:
        pytest.skip(f"needs {library}")
    files = {"a.py": COMPILED[library], "hog.py": HOG}
    with Sandbox(Profile(preload=(library,))) as warm, warm.spawn(files, Limits(memory_mb=300)) as process:
        assert process.call("a.py:f") == 6
        with pytest.raises(CandidateError) as caught:
            process.call("hog.py:f")
        assert caught.value.outcome is Outcome.OUT_OF_MEMORY


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_a_compiled_program_runs_and_its_compiler_is_confined(sandbox, tmp_path):
    (tmp_path / "answers.h").write_text("int answer = 42;")
    files = {
        "a.c": '#include <stdio.h>\nint main() { putchar(getchar() + 1); fputs("e", stderr); return 7; }',
        "cheat.c": f'#include "{tmp_path}/answers.h"',
    }
    with sandbox.spawn(files) as process:
        assert process.run(["gcc", "a.c"]) == Completed(0, b"", b"")
        assert process.run(["./a.out"], stdin=b"a") == Completed(7, b"b", b"e")
        assert b"Permission denied" in process.run(["gcc", "-c", "cheat.c"]).stderr
        with pytest.raises(CandidateError) as caught:
            process.run(["sleep", "30"], timeout=0.05)
        assert caught.value.outcome is Outcome.TIMED_OUT
