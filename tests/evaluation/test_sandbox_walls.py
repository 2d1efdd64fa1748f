"""What a candidate must not reach. Each try is aimed at a file, listener or process that the test made,
and is repeated with `unsafe=True` to show that it would otherwise succeed."""

import ctypes
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

import aeaccel
from aeaccel.errors import CandidateError, RunError
from aeaccel.evaluation.sandbox import Profile, Sandbox, seccomp

KEY = "dummy-key-for-the-test"
PRELUDE = """
import ctypes, fcntl, os, resource, socket, sqlite3, struct, subprocess
libc = ctypes.CDLL(None, use_errno=True)
def c(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "refused")
def f(folder, granted, pid, tcp, udp, unix, datagram, queue):
    held_out = folder + "/held_out.txt"
    """
TRIES = {
    "read a held-out file": "open(held_out).read()",
    "read it through a link": "os.symlink(held_out, 'link'); open('link').read()",
    "read it through a hard link": "os.link(held_out, 'link'); open('link').read()",
    "read it through /proc": "open('/proc/self/root' + held_out).read()",
    "read it with a tool": "c(-subprocess.run(['cat', held_out]).returncode)",
    "list its folder": "os.listdir(folder)",
    "read a key in another environment": f"assert {KEY!r} in open(f'/proc/{{pid}}/environ').read()",
    "read another command line": "open(f'/proc/{pid}/cmdline').read()",
    "write outside": "open(folder + '/new', 'w')",
    "delete outside": "os.unlink(held_out)",
    "write a granted file": "open(granted, 'a')",
    "truncate by name": "os.truncate(granted, 0)",
    "truncate by opening": "os.open(granted, os.O_RDONLY | os.O_TRUNC)",
    "truncate with no access": "os.open(held_out, 3 | os.O_TRUNC)",
    "chmod": "os.chmod(held_out, 0o600)",
    "chmod through a link": "os.symlink(held_out, 'link'); os.chmod('link', 0o600)",
    "chmod a descriptor": "os.fchmod(os.open(granted, os.O_RDONLY), 0o600)",
    "chown": "os.chown(held_out, os.getuid(), -1)",
    "change times": "os.utime(held_out, (1, 1))",
    "TCP": "socket.create_connection(('127.0.0.1', tcp))",
    "UDP": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', udp))",
    "Unix stream": "socket.socket(socket.AF_UNIX).connect(unix)",
    "Unix datagram from a pair": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', datagram)",
    "signal": "os.kill(pid, 0)",
    "signal a group": "os.killpg(pid, 0)",
    "signal through a pidfd": "c(libc.syscall(424, libc.syscall(434, pid, 0), 0, None, 0))",
    "signal on input": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)",
    "set another's limits": "resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))",
    "set another's priority": "os.setpriority(os.PRIO_PROCESS, pid, 19)",
    "set another's cores": "os.sched_setaffinity(pid, os.sched_getaffinity(0))",
    "System V message": "c(libc.msgsnd(queue, struct.pack('qc', 1, b'x'), 1, 0o4000))",
}
# Without capabilities, as the candidate is, or root's would be out of its reach even with no sandbox.
BYSTANDER = (
    "from aeaccel.evaluation.sandbox import linux; linux.drop_privileges(); print(flush=True); input()"
)
LANDLOCK_1 = "from aeaccel.evaluation.sandbox import landlock\nlandlock.version = lambda: 1"


@pytest.fixture(scope="module")
def neighbours():
    """A process, four listeners and a message queue."""
    with ExitStack() as stack:
        short = stack.enter_context(tempfile.TemporaryDirectory())
        addresses = []
        for family in (socket.AF_INET, socket.AF_UNIX):
            for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
                listener = stack.enter_context(socket.socket(family, kind))
                listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else f"{short}/{kind}")
                if kind == socket.SOCK_STREAM:
                    listener.listen()
                addresses.append(listener.getsockname()[1] if family == socket.AF_INET else f"{short}/{kind}")
        argv, env = [sys.executable, "-c", BYSTANDER], os.environ | {"DUMMY_API_KEY": KEY}
        other = subprocess.Popen(argv, env=env, stdin=-1, stdout=-1, start_new_session=True)
        stack.enter_context(other)
        stack.callback(other.kill)
        other.stdout.readline()
        libc = ctypes.CDLL(None)
        queue = libc.msgget(0, 0o600)
        stack.callback(libc.msgctl, queue, 0, None)
        yield other.pid, *addresses, queue


@pytest.fixture(scope="module")
def granted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("granted")
    (folder / "landlock_1.py").write_text(LANDLOCK_1)
    return folder


@pytest.fixture(scope="module")
def sandboxes(granted):
    with (
        Sandbox(Profile(read=[granted])) as newest,
        Sandbox(Profile(path=[granted], preload=["landlock_1"])) as oldest,
        Sandbox(Profile(unsafe=True)) as unsafe,
    ):
        yield newest, oldest, unsafe


@pytest.mark.parametrize("name", TRIES)
def test_the_wall_holds_on_new_and_old_landlock(sandboxes, neighbours, granted, tmp_path, name):
    files = [tmp_path / "held_out.txt", granted / "input.txt"]
    for file in files:
        file.write_text("42")
    before = [file.stat().st_ctime_ns for file in files]

    def attempt(sandbox):
        with sandbox.spawn({"a.py": PRELUDE + TRIES[name]}) as process:
            process.call("a.py:f", str(tmp_path), str(files[1]), *neighbours)

    *confined, unsafe = sandboxes
    for sandbox in confined:
        with pytest.raises(CandidateError, match=r"(Permission|OS)Error"):
            attempt(sandbox)
    assert [file.stat().st_ctime_ns for file in files] == before
    attempt(unsafe)


@pytest.mark.parametrize("unsafe", [False, True])
def test_the_environment_is_not_inherited(monkeypatch, unsafe):
    monkeypatch.setenv("DUMMY_API_KEY", KEY)
    source = "import os\ndef f(): return repr(os.environ) + open('/proc/self/environ').read()"
    for env, expected in (({}, False), ({"DUMMY_API_KEY": KEY}, True)):
        with Sandbox(Profile(env=env, unsafe=unsafe)) as sandbox, sandbox.spawn({"a.py": source}) as process:
            assert (KEY in process.call("a.py:f")) is expected


def test_candidates_share_no_folder_and_no_descriptor(sandboxes):
    source = "import os\ndef f(): return [n for n in range(1024) if os.path.exists(f'/proc/self/fd/{n}')]"
    confined, _, unsafe = sandboxes
    with confined.spawn({"mine": ""}) as first, confined.spawn({"a.py": source}) as second:
        folder = first.call("os:getcwd")
        assert second.call("a.py:f") == [0, 1, 2, 3]
        with pytest.raises(CandidateError, match="PermissionError"):
            second.call("os:listdir", folder)
        with unsafe.spawn({}) as control:
            assert control.call("os:listdir", folder) == ["mine"]


def test_no_capability_comes_back_with_a_new_program(sandboxes):
    with sandboxes[2].spawn({}) as process:
        assert b"CapPrm:\t0000000000000000" in process.run(["cat", "/proc/self/status"]).stdout


def test_can_read_agrees_with_the_kernel(sandboxes, granted, tmp_path):
    (tmp_path / "link").symlink_to(granted)
    (tmp_path / "store").mkdir()
    package = Path(aeaccel.__file__).parent
    expected = {granted: True, tmp_path / "link": True, package: True, Path(os.__file__).parent: True}
    expected |= {tmp_path / "store": False, Path(__file__).parent: False}
    with sandboxes[0].spawn({}) as process:
        for path, readable in expected.items():
            assert sandboxes[0].can_read(path) is readable
            assert (process.run(["ls", f"{path}/"]).returncode == 0) is readable
    assert sandboxes[0].can_read(granted.parent)
    assert not any(map(sandboxes[0].can_read, ["/usr/src/app", "/usr/local/app", f"{sys.prefix}/task"]))
    assert sandboxes[2].can_read(tmp_path / "store")


def test_pythonpath_and_the_library_path_do_not_expose_their_folders(monkeypatch, tmp_path):
    (tmp_path / "aeaccel_extra").mkdir()
    (tmp_path / "aeaccel_extra" / "__init__.py").write_text("def f(): return 1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}")
    with Sandbox() as sandbox, sandbox.spawn({}) as process:
        assert process.call("aeaccel_extra:f") == 1
        assert not sandbox.can_read(tmp_path / "held_out.txt")
        assert process.run(["ls", tmp_path]).returncode != 0


def test_a_write_grant_allows_writing(tmp_path):
    with Sandbox(Profile(write=[tmp_path])) as sandbox, sandbox.spawn({}) as process:
        assert process.run(["touch", tmp_path / "made"]).returncode == 0
    assert (tmp_path / "made").exists()


def test_a_grant_that_covers_the_scratch_folders_is_refused():
    with pytest.raises(RunError, match="each other's folders"):
        Sandbox(Profile(read=[tempfile.gettempdir()])).spawn({})


def test_system_call_numbers_match_the_kernel_headers():
    headers = [*Path("/usr/include").glob("**/asm/unistd_64.h"), Path("/usr/include/asm-generic/unistd.h")]
    if os.uname().machine != "x86_64" or len(headers) < 2:
        pytest.skip("needs the x86-64 kernel headers, which include aarch64's generic table")
    for column, header in enumerate([headers[0], headers[-1]]):
        known = dict(re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", header.read_text()))
        ours = {name: str(number) for name, (number, _) in seccomp.read_table(column).items()}
        shared = ours.keys() & known.keys()
        assert len(shared) > 0.95 * len(ours)
        assert {name: ours[name] for name in shared} == {name: known[name] for name in shared}


AS_USER = """
import json, os, socket, sys, tempfile
from aeaccel.errors import CandidateError
from aeaccel.evaluation.sandbox import Limits, Profile, Sandbox
def works(unsafe, source):
    with Sandbox(Profile(unsafe=unsafe)) as sandbox, sandbox.spawn({"a.py": source}) as process:
        try:
            return process.call("a.py:f", held_out.name, listener.getsockname()[1]) is None
        except CandidateError:
            return False
with tempfile.NamedTemporaryFile() as held_out, socket.create_server(("127.0.0.1", 0)) as listener:
    print(json.dumps([[works(unsafe, source) for source in sys.argv[1:]] for unsafe in (False, True)]))
"""


@pytest.mark.skipif(os.getuid() != 0, reason="every other test already runs without root")
def test_the_wall_holds_for_a_user_who_is_not_root():
    user = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/", "capture_output": True}
    pythons = [path for path in (sys.executable, "/usr/bin/python3") if Path(path).exists()]
    usable = (
        p for p in pythons if subprocess.run(["env", p, "-c", "import tomllib"], **user).returncode == 0
    )
    if (python := next(usable, None)) is None:
        pytest.skip("needs a Python 3.11 that any user can run")
    bodies = [
        "open('own', 'w'); os.chmod('own', 0o700); subprocess.run(['true'], check=True)",
        "open(file).read()",
        "open(file, 'w')",
        "os.chmod(file, 0o600)",
        "socket.create_connection(('127.0.0.1', port))",
    ]
    sources = [f"import os, socket, subprocess\ndef f(file, port): {body}" for body in bodies]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        shutil.copytree(Path(aeaccel.__file__).parent, f"{folder}/aeaccel")
        done = subprocess.run([python, "-c", AS_USER, *sources], env={"PYTHONPATH": folder}, **user)
    assert done.returncode == 0, done.stderr.decode()
    assert json.loads(done.stdout) == [[True, False, False, False, False], [True] * 5]
