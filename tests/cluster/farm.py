"""A real cluster on loopback, started as a user would."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.runs import COMMAND


class Farm(ExitStack):
    """Its workers can open no file under `home`."""

    def __init__(self, folder):
        super().__init__()
        self.home, self.keys, self.scratch = folder / "home", folder / "keys", folder / "scratch"
        self.home.mkdir()
        self.scratch.mkdir()
        self.env = {
            **os.environ,
            "AEACCEL_CLUSTER_KEYS": str(self.keys),
            "TMPDIR": str(self.scratch),
            "XDG_CACHE_HOME": str(self.scratch),
        }
        self.scheduler = self._start([*COMMAND, "cluster", "scheduler", "--port", "0"], {})
        self.address = self.scheduler.stdout.readline().strip()

    def workers(self, count, *options, **env):
        """The command's process, once its workers have joined."""
        blind = [sys.executable, Path(__file__).with_name("blind.py"), self.home]
        process = self._start([*blind, *COMMAND, "cluster", "workers", self.address, *options], env)
        assert all(process.stdout.readline().startswith("tls://127.0.0.1:") for _ in range(count))
        return process

    def _start(self, words, env):
        process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=self.env | env)
        self.enter_context(process)
        self.callback(process.terminate)
        return process
