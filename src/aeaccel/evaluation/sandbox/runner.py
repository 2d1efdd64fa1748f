"""Serve the owner's calls inside a confined process. The owner trusts nothing that this sends."""

from __future__ import annotations

import ast  # noqa: F401 - traceback would import it anew for each candidate that fails
import importlib
import linecache
import os
import sys
import traceback
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, BinaryIO, NoReturn

from aeaccel import plain
from aeaccel.evaluation.sandbox import imports, scratch
from aeaccel.evaluation.sandbox.wire import CHANNEL, HEADER

_FRAMES = 8
_MESSAGE_CHARACTERS = 4000


class _Invalid(Exception):
    """The program does not offer what was asked of it."""


class Runner:
    """The modules loaded from one scratch folder."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._loaded: dict[str, ModuleType] = {}
        self._module_count = len(sys.modules)

    def serve(self) -> NoReturn:
        pid = os.getpid()
        imports.seed_generators()
        while True:
            size, ticket = HEADER.unpack(_receive(HEADER.size))
            reply = self._reply(_receive(size))
            for stream in (sys.stdout, sys.stderr):
                with suppress(AttributeError, OSError, ValueError):  # It may have been closed or replaced.
                    stream.flush()
            if os.getpid() != pid:
                os._exit(0)  # The candidate forked, and both halves returned.
            sent = os.writev(CHANNEL, [HEADER.pack(len(reply), ticket), reply]) - HEADER.size
            while sent < len(reply):
                sent += os.write(CHANNEL, memoryview(reply)[sent:])

    def call(self, target: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        where, _, name = target.rpartition(":")
        module = self._load(where) if where.endswith(".py") else importlib.import_module(where)
        function = getattr(module, name, None)
        if not callable(function):
            raise _Invalid(f"{where} does not define a function named '{name}'")
        return function(*args, **kwargs)

    def run(self, argv: list[str], stdin: bytes) -> tuple[int, bytes, bytes]:
        import subprocess

        # Files rather than pipes: they count against the limit on files, and need no draining.
        with self._unnamed_file() as out, self._unnamed_file() as err:
            code = subprocess.run(argv, input=stdin, stdout=out, stderr=err, cwd=self._folder).returncode
            out.seek(0)
            err.seek(0)
            return code, out.read(), err.read()

    def reload(self, files: dict[str, str | bytes]) -> None:
        scratch.write(self._folder, files)
        self._loaded.clear()
        inside = self._folder + "/"
        for name in list(sys.modules)[self._module_count :]:
            spec = getattr(sys.modules[name], "__spec__", None)
            if spec and (spec.origin or "").startswith(inside):
                if (parent := sys.modules.get(name.rpartition(".")[0])) is not None:
                    vars(parent).pop(name.rpartition(".")[2], None)
                del sys.modules[name]
        for path in [path for path in sys.path_importer_cache if f"{path}/".startswith(inside)]:
            del sys.path_importer_cache[path]
        linecache.clearcache()  # Tracebacks and Triton read source through it.
        imports.seed_generators()

    def _unnamed_file(self) -> BinaryIO:
        path = f"{self._folder}/.output"
        file = open(path, "w+b")  # noqa: SIM115 - the caller closes it
        os.unlink(path)
        return file

    def _load(self, file: str) -> ModuleType:
        if file in self._loaded:
            return self._loaded[file]
        path, name = f"{self._folder}/{file}", file.removesuffix(".py").replace("/", ".")
        name = "__candidate__" if name == "__main__" else name
        if getattr(sys.modules.get(name), "__file__", None) == path:
            return sys.modules[name]  # Another scratch file has imported it.
        try:
            with open(path, "rb", buffering=0) as source:
                code = compile(source.read(), path, "exec", dont_inherit=True)
        except (FileNotFoundError, ValueError, SyntaxError) as error:
            raise _Invalid(
                _summary(error) if isinstance(error, SyntaxError) else f"{file}: {error}"
            ) from None
        module = ModuleType(name)
        module.__spec__ = ModuleSpec(name, None, origin=path)
        module.__file__, module.__package__ = path, name.rpartition(".")[0]
        sys.modules.setdefault(name, module)
        try:
            exec(code, vars(module))
        except BaseException:
            if sys.modules.get(name) is module:
                del sys.modules[name]
            raise
        self._loaded[file] = module
        return module

    def _reply(self, request: bytearray) -> bytes:
        try:
            method, *args = plain.loads(request)
            value = getattr(self, method)(*args)
            try:
                return plain.dumps((None, value))
            except (TypeError, ValueError) as error:
                raise _Invalid(f"the return value cannot be sent: {error}") from None
        except BaseException as error:  # noqa: BLE001 - whatever the candidate raises is its result
            return plain.dumps(self._describe(error))

    def _describe(self, error: BaseException) -> tuple[str, str]:
        if isinstance(error, _Invalid):
            return "invalid", str(error)
        errors = sys.modules.get("aeaccel.errors")
        if errors and isinstance(error, errors.CandidateError):  # A harness chose the outcome.
            return str(error.outcome), error.message
        if isinstance(error, SyntaxError) and (error.filename or "").startswith(self._folder):
            return "invalid", _summary(error)
        exhausted = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
        exhausted = exhausted or (isinstance(error, RuntimeError) and "RESOURCE_EXHAUSTED" in _summary(error))
        return "out_of_memory" if exhausted else "crashed", self._frames(error) + _summary(error)

    def _frames(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename.startswith(self._folder)][-_FRAMES:]
        return "Traceback (most recent call last):\n" + "".join(traceback.format_list(own)) if own else ""


def _summary(error: BaseException) -> str:
    text = "".join(traceback.format_exception_only(error)).strip()
    half = _MESSAGE_CHARACTERS // 2  # Compilers put the cause at either end.
    return text if len(text) <= _MESSAGE_CHARACTERS else f"{text[:half]}\n...\n{text[-half:]}"


def _receive(size: int) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        count = os.readv(CHANNEL, [rest])
        if not count:
            os._exit(0)
        rest = rest[count:]
    return data
