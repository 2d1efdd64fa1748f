"""`blind.py FOLDER COMMAND...` runs a command that can open no file under FOLDER, as on another machine."""

import ctypes
import os
import struct
import sys
from pathlib import Path

from aeaccel.evaluation.sandbox import landlock
from aeaccel.evaluation.sandbox.linux import checked, prctl, syscall

WRITE_AND_READ, REFER, NO_NEW_PRIVILEGES = 2 | 4, 1 << 13, 38

hidden, *command = sys.argv[1:]
way = [Path(hidden), *Path(hidden).parents]
on_folders = WRITE_AND_READ | (REFER if landlock.version() >= 2 else 0)
rules = checked(syscall(444, struct.pack("Q", on_folders), ctypes.c_size_t(8), 0), "landlock_create_ruleset")
for path in (entry for folder in way[1:] for entry in folder.iterdir()):
    try:
        if path not in way and not path.is_symlink():
            rule = struct.pack(
                "=Qi", on_folders if path.is_dir() else WRITE_AND_READ, os.open(path, os.O_PATH)
            )
            syscall(445, rules, 1, rule, 0)
    except FileNotFoundError:  # Another test's.
        pass
prctl(NO_NEW_PRIVILEGES, 1)
checked(syscall(446, rules, 0), "landlock_restrict_self")
os.execv(command[0], command)
