"""One candidate's processes, as the server sees them: count them, weigh them and kill them.

They are one process group, which seccomp does not let them leave. Resource limits would not do: they
are per process, RLIMIT_NPROC does not bind root, and JAX and CUDA reserve far more than they use.
"""

from __future__ import annotations

import os
import signal
import stat
from contextlib import suppress

from aeaccel.evaluation.sandbox import scratch

MAX_THREADS = 2048


class Tree:
    """A live process group. Its leader is reaped last of all, so its id cannot pass to a stranger."""

    def __init__(self, pid: int, folder: str, limits: list[int], counted: bool) -> None:
        self.pid, self.scratch = pid, folder
        self.memory_mb, self.processes, self.file_mb = limits
        self.verdict: tuple[str, str] | None = None
        """The outcome and the reason, once a limit was broken."""
        self._alone = counted  # Forks go through `admit`, and there has been none.
        self._process_bound = self._thread_bound = 1

    def admit(self, thread: bool) -> bool:
        """Whether one more process or thread may start. Counts only once the limit may be near."""
        if self._process_bound >= self.processes or self._thread_bound >= MAX_THREADS:
            members = self._members()
            self._process_bound = len(members)
            self._thread_bound = sum(fields(pid, "status").get("Threads", 0) for pid in members)
        self._thread_bound += 1
        if not thread:
            self._process_bound += 1
            self._alone = False
        self._check_counts(self._process_bound, self._thread_bound)
        return self.verdict is None

    def inspect(self, preloaded_kb: int, disk: bool) -> None:
        """Kill the tree if it is over a limit. `disk` adds the slower look at its files."""
        members = self._members()
        statuses = {pid: _status(pid) for pid in members}
        self._check_counts(len(members), sum(status.get("Threads", 0) for status in statuses.values()))
        allowed_kb = self.memory_mb * 1024 + preloaded_kb
        # Resident sizes count shared pages once per process. Shares are exact, but slow to read.
        if sum(map(_resident_kb, statuses.values())) > allowed_kb and (
            len(members) == 1 or sum(_share_kb(*member) for member in statuses.items()) > allowed_kb
        ):
            self._condemn("out_of_memory", f"used more than {self.memory_mb} MB of memory")
        if disk and (excess := scratch.excess(self.scratch, self.file_mb, _unlinked_bytes(members))):
            self._condemn("crashed", excess)

    def end(self) -> int:
        """Kill and reap every process. Returns the leader's exit code, negative for a signal."""
        self._kill()
        status = os.waitpid(self.pid, 0)[1]
        with suppress(ChildProcessError):
            while True:  # The server is the subreaper, so each orphan becomes its child.
                os.waitpid(-self.pid, 0)
        return os.waitstatus_to_exitcode(status)

    def _check_counts(self, processes: int, threads: int) -> None:
        if processes > self.processes:
            self._condemn("crashed", f"ran more than {self.processes} processes at once")
        elif threads > MAX_THREADS:
            self._condemn("crashed", f"ran more than {MAX_THREADS} threads at once")

    def _condemn(self, outcome: str, reason: str) -> None:
        self.verdict = self.verdict or (outcome, reason)
        self._kill()

    def _kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        os.kill(self.pid, signal.SIGKILL)  # With no filter, the leader can have left its group.

    def _members(self) -> list[int]:
        members = [self.pid]
        for pid in () if self._alone else map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(ProcessLookupError, PermissionError):
                if pid != self.pid and os.getpgid(pid) == self.pid and not _reaped(pid):
                    members.append(pid)
        return members


def fields(pid: int | str, name: str) -> dict[str, int]:
    """The numeric fields of a file in /proc/PID, or none if the process has gone."""
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            rows = [line.split() for line in file.read().split(b"\n")]
    except OSError:
        return {}
    return {row[0][:-1].decode(): int(row[1]) for row in rows if len(row) > 1 and row[1].isdigit()}


def _reaped(pid: int) -> bool:
    try:
        return os.waitpid(pid, os.WNOHANG)[0] != 0
    except ChildProcessError:
        return False


def _status(pid: int) -> dict[str, int]:
    status = fields(pid, "status")
    if "RssAnon" not in status and status.get("Threads", 0) > 1:
        # Its first thread has exited, and the memory shows only under the others.
        with suppress(OSError):
            return fields(os.listdir(f"/proc/{pid}/task")[-1], "status")
    return status


def _resident_kb(status: dict[str, int]) -> int:
    return sum(status.get(name, 0) for name in ("RssAnon", "RssShmem", "VmSwap", "VmPTE"))


def _share_kb(pid: int, status: dict[str, int]) -> int:
    shares = fields(pid, "smaps_rollup")
    if "Pss_Anon" not in shares:
        return _resident_kb(_status(pid))
    return shares["Pss_Anon"] + shares["Pss_Shmem"] + shares["SwapPss"] + status.get("VmPTE", 0)


def _unlinked_bytes(members: list[int]) -> int:
    """The size of open files that have no name: deleted ones, and memfds."""
    sizes = {}
    for pid in members:
        with suppress(OSError):
            for handle in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    info = os.stat(f"/proc/{pid}/fd/{handle}")
                    if info.st_nlink == 0 and stat.S_ISREG(info.st_mode):
                        sizes[info.st_dev, info.st_ino] = info.st_blocks * 512
    return sum(sizes.values())
