"""A task's context files, as text."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from aeaccel.errors import InputError
from aeaccel.files import read_text

MAX_CHARACTERS = 1_000_000
MAX_PDF_MB = 100


def read_documents(paths: Sequence[Path]) -> list[tuple[str, str]]:
    """Each file's name and text. Every prompt carries them all, so their total size is limited."""
    documents, room = [], MAX_CHARACTERS
    for path in map(Path, paths):
        text = _read_pdf(path, room) if path.suffix.lower() == ".pdf" else read_text(path, 4)
        room -= len(text)
        if room < 0:
            raise InputError(
                f"{path}: the context files pass the limit of {MAX_CHARACTERS:,} characters. "
                "Keep only the parts that matter."
            )
        documents.append((path.name, text))
    return documents


def _read_pdf(path: Path, room: int) -> str:
    import pypdf

    text = ""
    try:
        if path.stat().st_size > MAX_PDF_MB << 20:
            raise InputError(f"{path}: larger than the limit of {MAX_PDF_MB} MB")
        for page in pypdf.PdfReader(path).pages:
            text += page.extract_text() + "\n"
            if len(text) > room:
                break
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (pypdf.errors.PyPdfError, pypdf.errors.DependencyError) as error:
        raise InputError(f"{path}: not a readable PDF ({error}). Save its text as a text file.") from None
    if not text.strip():
        raise InputError(f"{path}: this PDF holds no text; it may be a scan. Save its text as a text file.")
    return text.encode(errors="replace").decode()
