"""A program is a set of files, in which only the text between EVOLVE markers may change."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from aeaccel.errors import InputError
from aeaccel.files import read_text

START, END = "EVOLVE-BLOCK-START", "EVOLVE-BLOCK-END"
MAX_FILES = 500
MAX_FILE_MB = 8
SURROGATE = re.compile(r"[\ud800-\udfff]")

_MARKER = re.compile(r"EVOLVE-BLOCK-(START|END)")
_ALONE = re.compile(
    r"\s*(#+|//+|--|;+|%+|!|/\*+|\(\*|<!--)\s*EVOLVE-BLOCK-(START|END)\s*+(\*+/|\*\)|-->)?\s*"
)
_TOKEN = re.compile(r"\d[\d.]*(?:[eE][+-]?\d+)?|\w+|[^\w\s]")
_PYTHON_NOTES = re.compile(r'#[^\n]*|^[ \t]*[rR]?(?:""".*?"""|\'\'\'.*?\'\'\')', re.DOTALL | re.MULTILINE)
_OTHER_NOTES = re.compile(r"//[^\n]*|/\*.*?\*/|^[ \t]*(?:#|--|;|%)(?=\s)[^\n]*", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Block:
    """The lines between two markers: `text` is `files[path][start:end]`."""

    path: str
    start: int
    end: int
    text: str

    @property
    def code(self) -> str:
        """The text without its comments and docstrings."""
        if self.path.endswith(".py"):
            return _PYTHON_NOTES.sub("", self.text)
        # Each opening that is never closed would cost a search to the end of the text.
        closed, close, rest = self.text.rpartition("*/")
        return _OTHER_NOTES.sub("", closed + close + rest.replace("/*", "/\0*")).replace("/\0*", "/*")


@dataclass(frozen=True)
class Program:
    """Files by relative path, and their blocks in order. Make one with `parse` or `read`."""

    files: Mapping[str, str]
    blocks: tuple[Block, ...]

    @classmethod
    def parse(cls, files: Mapping[str, str], *, strict: bool = True) -> Program:
        """Find the blocks.

        With `strict=False`, a marker's line may hold other text, a block may be empty, and
        a program without markers evolves whole.
        """
        if not 0 < len(files) <= MAX_FILES:
            raise InputError(f"a program has 1 to {MAX_FILES} files, not {len(files)}")
        blocks = tuple(block for path, text in files.items() for block in _find_blocks(path, text, strict))
        if not blocks and not strict:
            blocks = tuple(Block(path, 0, len(text), text) for path, text in files.items())
        if strict and not any(block.code.strip() for block in blocks):
            raise InputError(
                f"{', '.join(files)}: no code to evolve. "
                f"Put it between two comment lines that read {START} and {END}."
            )
        return cls(dict(files), blocks)

    @classmethod
    def read(cls, folder: str | Path, paths: Iterable[str], *, strict: bool = True) -> Program:
        """Read the files at `paths` under `folder`."""
        return cls.parse({path: read_text(Path(folder, path), MAX_FILE_MB) for path in paths}, strict=strict)

    def write(self, folder: Path) -> None:
        for path, text in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8", newline="")

    def with_blocks(self, texts: Sequence[str]) -> Program:
        """The same skeleton, byte for byte, around new block texts. Line ends follow the file's."""
        files = dict(self.files)
        for block, text in reversed(list(zip(self.blocks, texts, strict=True))):
            if text == block.text:
                continue
            if _MARKER.search(text):
                raise ValueError("a block may not hold an EVOLVE-BLOCK marker")
            old = files[block.path]
            text = text.replace("\r\n", "\n")
            text += "\n" if text and not text.endswith("\n") else ""
            text = text.replace("\n", "\r\n") if "\r\n" in self.files[block.path] else text
            files[block.path] = old[: block.start] + text + old[block.end :]
        return Program.parse(files, strict=False)

    @cached_property
    def skeleton(self) -> tuple[str, ...]:
        """All the text outside the blocks."""
        pieces = []
        for path, text in self.files.items():
            position = 0
            for block in self.blocks:
                if block.path == path:
                    pieces.append(text[position : block.start])
                    position = block.end
            pieces.append(text[position:])
        return tuple(pieces)

    @cached_property
    def key(self) -> bytes:
        """Equal for programs that differ only in blank lines, line ends and trailing spaces."""
        lines = (line.rstrip() for path, text in self.files.items() for line in (path, *text.split("\n")))
        return hashlib.blake2b("\n".join(filter(None, lines)).encode(), digest_size=16).digest()

    @cached_property
    def size(self) -> int:
        """The count of tokens in the blocks, comments aside."""
        return sum(len(_TOKEN.findall(block.code)) for block in self.blocks)


def _find_blocks(path: str, text: str, strict: bool) -> Iterator[Block]:
    parts = PurePosixPath(path).parts
    if not parts or parts[0].startswith("/") or ".." in parts or "\0" in path:
        raise InputError(f"{path!r}: a program's file needs a relative path without '..'")

    def fault(position: int, cause: str) -> InputError:
        return InputError(f"{path}, line {text.count(chr(10), 0, position) + 1}: {cause}")

    if not text.isascii() and (half := SURROGATE.search(text)):
        raise fault(half.start(), "half a surrogate pair, which UTF-8 cannot hold")
    opened: int | None = None
    for marker in _MARKER.finditer(text):
        begin = text.rfind("\n", 0, marker.start()) + 1
        end = text.find("\n", marker.end()) + 1 or len(text)
        if len(_MARKER.findall(text, begin, end)) > 1:
            bare = "\r" in text[begin:end].rstrip()
            raise fault(
                begin, "lines end in CR alone; save it with LF or CRLF" if bare else "two markers on one line"
            )
        if strict and not _ALONE.fullmatch(text, begin, end):
            raise fault(begin, f"{marker[0]} must stand alone in a comment on its line")
        if marker[0] == START:
            if opened is not None:
                raise fault(begin, f"{START} inside an open block")
            opened = end
        elif opened is None:
            raise fault(begin, f"{END} with no open block")
        else:
            yield Block(path, opened, begin, text[opened:begin])
            opened = None
    if opened is not None:
        raise fault(opened - 1, f"this block is never closed by {END}")
