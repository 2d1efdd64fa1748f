"""What a profile lets candidates see: files, importable packages and environment variables.

Grants are narrow because tasks and stores lie in places like /usr/src/app, or beside a virtual
environment: never a whole prefix, checkout or PYTHONPATH entry.
"""

from __future__ import annotations

import glob
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from aeaccel.errors import InputError
from aeaccel.evaluation.gpu import select_gpus
from aeaccel.evaluation.sandbox.settings import Profile

_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg", "*-conda-linux-gnu")
_SYSTEM_READ = (
    *("/bin", "/lib", "/lib64", "/usr/share", "/etc/ld.so.cache", "/etc/localtime", "/etc/mime.types"),
    *("/dev/urandom", "/dev/random", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat"),
    *("/sys/devices/system/cpu", "/sys/devices/system/node"),
)
_SYSTEM_WRITE = ("/dev/null", "/dev/zero")
_GPU_READ = (
    *("/usr/local/nvidia", "/usr/local/cuda*", "/etc/ld.so.conf*", "/sbin/ldconfig*", "/usr/sbin/ldconfig*"),
    *("/proc/driver/nvidia*", "/proc/devices", "/proc/modules", "/proc/filesystems", "/proc/version"),
    *("/proc/sys/vm", "/proc/sys/kernel/osrelease"),
    *("/sys/bus/pci", "/sys/devices", "/sys/module/nvidia*", "/sys/kernel/mm", "/sys/fs/cgroup"),
)
_GPU_WRITE = ("/dev/nvidia*", "/dev/nvidia-caps/*", "/dev/dxg")
_GPU_INHERITED = ("LD_LIBRARY_PATH", "CUDA_HOME", "TRITON_LIBCUDA_PATH", "TRITON_PTXAS_PATH")
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA")


@dataclass(frozen=True)
class Access:
    """A profile resolved against this machine. `read` and `write` hold real paths that exist."""

    read: list[str]
    write: list[str]
    sys_path: list[str]
    packages: dict[str, str]
    """Where to import top-level packages from when the folder around them is not readable."""
    env: dict[str, str]

    def exposes(self, path: str | os.PathLike[str]) -> bool:
        """Whether `path`, or anything that lies under it, is granted."""
        real = Path(os.path.realpath(path))
        return any(real.is_relative_to(g) or Path(g).is_relative_to(real) for g in self.read + self.write)


def resolve(profile: Profile) -> Access:
    """Work out the grants. Raises `InputError` for a granted path or a GPU that does not exist."""
    for path in (*profile.read, *profile.write, *profile.path):
        if not Path(path).exists():
            raise InputError(f"{path}: granted to the sandbox, but it does not exist. Check the path.")
    libraries, packages, env = _libraries(), _packages(profile), _environment(profile)
    prefixes = {"/usr", "/usr/local", sys.prefix, sys.base_prefix, sys.base_exec_prefix}
    read = [path for prefix in prefixes for part in _PREFIX_PARTS for path in Path(prefix).glob(part)]
    read += map(Path, (*_SYSTEM_READ, sys.executable, *libraries, *profile.read, *profile.path))
    read += [file.parent if file.stem == "__init__" else file for file in map(Path, packages.values())]
    if profile.sealed:
        read = [Path(path) for path in (*profile.read, *profile.path)]
    write = [Path(path) for path in (*_SYSTEM_WRITE, *profile.write)]
    if profile.gpu is not None:
        read += _matching(_GPU_READ)
        write += filter(Path.is_char_device, _matching(_GPU_WRITE))
    # Only the libraries: such a folder may be the user's home, or the task's.
    for folder in filter(os.path.isabs, env.get("LD_LIBRARY_PATH", "").split(":")):
        read += [*Path(folder).glob("lib*.so"), *Path(folder).glob("lib*.so.*")]
    sys_path = [*map(os.path.realpath, profile.path), *libraries]
    return Access(_outermost(read), _outermost(write), sys_path, packages, env)


def _libraries() -> list[str]:
    """The entries of `sys.path` that are the standard library or hold installed packages."""
    standard = Path(sysconfig.get_path("stdlib"))
    names = ("site-packages", "dist-packages", "lib-dynload")
    return [p for p in sys.path if Path(p).is_absolute() and (Path(p) == standard or Path(p).name in names)]


def _packages(profile: Profile) -> dict[str, str]:
    """The main files of our own packages and of the preloaded ones, wherever they are installed."""
    names = {"aeaccel", *(target.partition(":")[0].partition(".")[0] for target in profile.preload)}
    for entry in filter(os.path.isabs, sys.path):
        names.update(file.parent.name for file in Path(entry).glob("aeaccel_*/__init__.py"))
    names.update(name for name in list(sys.modules) if name.startswith("aeaccel_"))
    extra = [os.fspath(path) for path in profile.path]
    specs = [
        PathFinder.find_spec(name, extra) or importlib.util.find_spec(name)
        for name in sorted(filter(str.isidentifier, names))
    ]
    return {s.name: str(Path(s.origin).absolute()) for s in specs if s and s.origin and s.has_location}


def _environment(profile: Profile) -> dict[str, str]:
    folders = [str(Path(sys.executable).parent), "/usr/local/bin", "/usr/bin", "/bin"]
    env = {f"{pool}_NUM_THREADS": "1" for pool in _THREAD_POOLS}
    env |= {"LANG": "C.UTF-8", "USER": "candidate", "PYTHONHASHSEED": "0", "PYTHONNOUSERSITE": "1"}
    if profile.gpu is None:
        inherited: Iterable[str] = ["LD_LIBRARY_PATH"]  # Some interpreters cannot start without it.
        env |= {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
    else:
        inherited = _GPU_INHERITED
        folders += ["/usr/local/cuda/bin", "/usr/local/nvidia/bin"]
        env["CUDA_VISIBLE_DEVICES"] = select_gpus(profile.gpu)[0].uuid
        env["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    env |= {name: os.environ[name] for name in inherited if name in os.environ}
    return {**env, "PATH": ":".join(folders), **profile.env}


def _matching(patterns: Iterable[str]) -> list[Path]:
    return [Path(path) for pattern in patterns for path in glob.glob(pattern)]


def _outermost(paths: Iterable[Path]) -> list[str]:
    """Real paths, without those that another covers: each rule costs time in every fork."""
    real = {Path(os.path.realpath(path)) for path in paths}
    return sorted(str(path) for path in real if os.access(path, os.F_OK) and real.isdisjoint(path.parents))
