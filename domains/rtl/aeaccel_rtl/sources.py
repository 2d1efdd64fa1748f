"""Reading the user's files, and those that they include, into a `Design`."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from aeaccel import InputError, read_text
from aeaccel_hardware import DESIGNS
from aeaccel_rtl.design import Design

MAX_FILES = 400
MAX_MB = 8
MAX_LINES = 50_000
"""Of code. Gates can be counted only after elaboration, which takes minutes far past this."""

_NAME = re.compile(r"[A-Za-z_][\w$]*", re.ASCII)
_STRING = r'"(?:\\.|[^"\\\n])*+"?'
_COMMENT = re.compile(rf"(\\\S+|{_STRING})|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
"""With escaped names and strings, in which `//` starts none."""
_NAMED_FILE = re.compile(r'(?:`include|\$readmem[bh]\s*\()\s*"([^"\n]+)"')
# slang would read these as a pattern.
_UNSPEAKABLE = re.compile(r'["\\*?\x00-\x1f]|\.\.\.')
_MISREAD = re.compile(r"\0|\r(?=[^\r\n])")
"""A bare CR ends a comment for slang, and not for Yosys's own parser. NULs show UTF-16 with no mark."""
_CAUSES = {
    "\0": "not UTF-8 text. Save the file as UTF-8.",
    "\r": "it ends in a bare CR. Save the file with LF or CRLF line ends.",
}


def read_design(
    paths: Sequence[str | Path],
    top: str | None = None,
    includes: Sequence[str | Path] = (),
    defines: Sequence[str] = (),
    parameters: Sequence[str] = (),
) -> Design:
    """`defines` are `NAME` or `NAME=VALUE`, and `parameters` are `NAME=VALUE`.

    A path that does not exist may name one of the reference designs.
    """
    paths = [file for path in paths for file in _files_of(path)]
    if top and not _NAME.fullmatch(top):
        raise InputError(f"{top!r} is not a module's name")
    sources, folders = (list(dict.fromkeys(map(_absolute, given))) for given in (paths, includes))
    if not sources:
        raise InputError("name at least one Verilog file")
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise InputError(f"{missing[0]}: no such folder of includes")
    # As in most flows, an include may also lie beside any source.
    folders = list(dict.fromkeys([*folders, *(source.parent for source in sources)]))
    texts: dict[Path, str] = {}
    used: set[Path] = set()
    waiting = sources[::-1]
    while waiting:
        if (path := waiting.pop()) not in texts:
            texts[path] = _read(path)
            for folder, found in _named_files(path, texts[path], folders):
                used.add(folder)
                waiting.append(found)
        if len(texts) > MAX_FILES or sum(map(len, texts.values())) > MAX_MB << 20:
            raise InputError(f"the design passes the limit of {MAX_FILES} files or {MAX_MB} MB")
    lines = sum(bool(line.strip()) for text in texts.values() for line in _uncommented(text).split("\n"))
    if lines > MAX_LINES:
        raise InputError(
            f"the design has {lines:,} lines of code, and the limit is {MAX_LINES:,}. "
            "Use one of its parts as top, and give only the files that it needs."
        )
    root = os.path.commonpath([*(path.parent for path in texts), *used])

    def relative(path: Path) -> str:
        if _UNSPEAKABLE.search(name := os.path.relpath(path, root)):
            raise InputError(f'{path}: Yosys cannot read a name with " \\ * ? or ... in it. Rename it.')
        if path in sources and path.suffix.lower() == ".gz":  # What we write back is plain text.
            if path.with_suffix("") in texts:
                raise InputError(f"{path}: the design has this file both plain and gzipped. Give only one.")
            return name[: -len(".gz")]
        return name

    return Design(
        {relative(path): text for path, text in texts.items()},
        tuple(map(relative, sources)),
        top or _only_top({source: texts[source] for source in sources}),
        _assignments("--define", defines, "1"),
        _assignments("--parameter", parameters, ""),
        tuple(relative(folder) for folder in folders if folder in used),
    )


def included_files(design: Design, first_path: str | Path) -> list[Path]:
    """Where the included files lie. `first_path` is the first that `read_design` was given."""
    root = _absolute(_files_of(first_path)[0]).parents[len(Path(design.sources[0]).parts) - 1]
    return [root / name for name in design.files if name not in design.sources]


def _files_of(path: str | Path) -> Sequence[str | Path]:
    built_in = DESIGNS.get(Path(path).name)
    return built_in.files if built_in and not os.path.isfile(path) else [path]  # noqa: PTH113 - never raises


def _read(path: Path) -> str:
    text = read_text(path, MAX_MB)
    if found := _MISREAD.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise InputError(f"{path}, line {line}: {_CAUSES[found[0]]}")
    return text


def _uncommented(text: str) -> str:
    return _COMMENT.sub(lambda found: found[1] or " ", text)


def _only_top(texts: Mapping[Path, str]) -> str:
    code = re.sub(_STRING, "", "\n".join(map(_uncommented, texts.values())))
    mentions = Counter(_NAME.findall(re.sub(r"\bendmodule\s*:\s*\w+", "", code)))
    modules = re.findall(r"\bmodule\s+(?:automatic\s+|static\s+)?(\w+)", code)
    tops = modules if len(modules) == 1 else [name for name in modules if mentions[name] == 1]
    if not modules:
        raise InputError(
            f"{', '.join(map(str, texts))}: found no Verilog module. Name the sources themselves, not a list "
            "of them, and no VHDL. If a macro or an include makes the module, name it with --top."
        )
    if len(tops) != 1:
        raise InputError(f"name the top module with --top; the files have: {', '.join(modules)}")
    return str(tops[0])


def _absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - drops `..`, and leaves links as they are


def _named_files(path: Path, text: str, folders: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """Each with the folder it was found from. The parser reports a missing one, unless an `ifdef hides it."""
    for name in _NAMED_FILE.findall(_uncommented(text)):
        folder = next((f for f in (path.parent, *folders) if os.path.isfile(f / name)), None)  # noqa: PTH113
        if folder and Path(name).is_absolute():
            raise InputError(f"{path}: it includes {name} by an absolute path. Use a relative one, with -I.")
        if folder:
            yield folder, _absolute(folder / name)


def _assignments(option: str, items: Sequence[str], default: str) -> Mapping[str, str]:
    values = {}
    for item in items:
        name, equals, value = item.partition("=")
        values[name] = value if equals else default
        if not _NAME.fullmatch(name) or not (value or default) or re.search(r"[\s;#]", value):
            raise InputError(f"{option} {item}: write NAME=VALUE, with no space, ; or # in it")
    return values
