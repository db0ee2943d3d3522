"""The text of a document: a text file, HTML, an e-mail, a PDF or a Word file."""

import email
import email.policy
import zipfile
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from ssl_graph.errors import InputError, Unreadable, require_extra
from ssl_graph.reading.decoding import decode

MAX_BYTES = 200_000_000  # Of a file, and of the unpacked text of a Word file.
MAX_PAGES = 5000
_MODULES = {".pdf": "pypdfium2", ".docx": "docx"}


def require_readers(files: Iterable[Path]) -> None:
    for suffix in sorted({file.suffix.lower() for file in files} & _MODULES.keys()):
        require_extra("documents", f"reading {suffix} files", _MODULES[suffix])


def text_of(file: Path, name: str, encoding: str | None) -> str:
    """It may still hold the tags of HTML. `name` is for messages."""
    read = _READERS.get(file.suffix.lower())
    try:
        _require_at_most(MAX_BYTES, file.stat().st_size, "bytes")
        return read(file) if read else decode(file.read_bytes(), name, encoding)
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from error
    except (InputError, Unreadable) as error:
        raise Unreadable(str(error)) from error
    except Exception as error:  # Each format's library has its own.
        raise Unreadable(f"it is damaged, or locked with a password: {error}") from error


def _require_at_most(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise Unreadable(f"it has {count:,} {things}; the limit is {limit:,}")


def _pdf(file: Path) -> str:
    from pypdfium2 import PdfDocument

    texts = []
    with file.open("rb") as stream, closing(PdfDocument(stream)) as document:
        _require_at_most(MAX_PAGES, len(document), "pages")
        for page in document:
            with closing(page):
                texts.append(page.get_textpage().get_text_bounded())
    # PDFium leaves a mark where a line's end has parted a word.
    text = "\n".join(texts).replace("\x02", "").replace("\ufffe", "")
    if not text.strip():
        raise Unreadable("it has no text, like a scan that has not been through OCR")
    return text


def _word(file: Path) -> str:
    """All the text of its body, also that in tables, boxes and tracked insertions."""
    import docx

    with zipfile.ZipFile(file) as archive:
        _require_at_most(
            MAX_BYTES, sum(part.file_size for part in archive.infolist()), "bytes unpacked"
        )
    with file.open("rb") as stream:
        parts = docx.Document(stream).element.body.iter("{*}t", "{*}p", "{*}tab", "{*}br", "{*}cr")
    return "".join((part.text or "") if part.tag.endswith("}t") else " " for part in parts)


def _email(file: Path) -> str:
    """Its subject and its body, without its attachments."""
    message = email.message_from_bytes(file.read_bytes(), policy=email.policy.default)
    body = message.get_body(("plain", "html"))
    return f"{message['subject'] or ''}\n{body.get_content() if body else ''}"


_READERS: dict[str, Callable[[Path], str]] = {".pdf": _pdf, ".docx": _word, ".eml": _email}
SUFFIXES = (".txt", ".html", ".htm", *_READERS)
