"""From a built-in name or a user's file to a `Kernel`, and to the code that its timings depend on."""

from __future__ import annotations

import ast
import functools
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aeaccel import InputError, require_extra
from aeaccel_kernels.kernel import Kernel
from aeaccel_kernels.user_code import blamed, load_module

BUILTIN = {
    "gemm": "gemm.py",
    "attention": "attention.py",
    "rmsnorm": "rmsnorm.py",
    "pallas-gemm": "pallas_gemm.py",
    "pallas-gemm-tpu": "pallas_gemm_tpu.py",
}


def kernel_path(spec: str) -> Path:
    """The file behind a built-in kernel's name or a user's path."""
    if spec in BUILTIN:
        return Path(__file__).parent / "builtin" / BUILTIN[spec]
    path = Path(spec).resolve()
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"{spec}: no such kernel. Name a Python file or one of: {', '.join(BUILTIN)}.")
    return path


@functools.cache
def sources(spec: str) -> dict[str, bytes]:
    """The kernel's file, then the modules and packages beside it that it imports, by relative name."""
    path, found = kernel_path(spec), {}
    queue = [path]
    for file in queue:
        if (name := file.relative_to(path.parent).as_posix()) in found:
            continue
        found[name] = file.read_bytes()
        for module in _imported(found[name], Path(name).parent.parts):
            if spec in BUILTIN:
                module = module.removeprefix(f"{__package__}.builtin.")
            place = path.parent / module.partition(".")[0]
            if (place / "__init__.py").is_file():
                queue += sorted(place.rglob("*.py"))
            elif place.with_suffix(".py").is_file():
                queue.append(place.with_suffix(".py"))
            elif (
                place.is_dir()
            ):  # A package with no __init__.py: only what is named, since it may hold anything.
                queue += filter(Path.is_file, _along(path.parent, module))
    return found


def _along(folder: Path, module: str) -> Iterator[Path]:
    for part in module.split("."):
        folder /= part
        yield folder.with_suffix(".py")
        if (folder / "__init__.py").is_file():
            yield from sorted(folder.rglob("*.py"))


def _imported(source: bytes, package: tuple[str, ...]) -> Iterator[str]:
    """Every dotted name that may be a module, with relative ones resolved in `package`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            yield from (".".join(filter(None, (*base, node.module, alias.name))) for alias in node.names)


def source_digest(spec: str) -> str:
    """Identifies a kernel's code. Comments and layout do not count."""
    code = "\n".join(ast.unparse(ast.parse(source)) for source in sources(spec).values())
    return hashlib.sha256(code.encode()).hexdigest()[:12]


@functools.cache
def load_kernel(spec: str) -> Kernel:
    """The `KERNEL` that a file defines. The file is the user's own, and is trusted."""
    require_extra("kernels", "triton", "jax")
    module = load_module(kernel_path(spec), "cannot load the kernel", neighbours=spec not in BUILTIN)
    kernel = getattr(module, "KERNEL", None)
    if not isinstance(kernel, Kernel):
        raise InputError(f"{spec}: the file must define KERNEL = aeaccel_kernels.Kernel(...).")
    return kernel


@contextmanager
def meeting_shapes(spec: str) -> Iterator[None]:
    """Where a kernel's own functions are given new shapes, what they raise is the fault of its file."""
    try:
        yield
    except InputError:
        raise
    except Exception:
        with blamed(kernel_path(spec), "cannot prepare the shapes"):
            raise
