"""Writes small documents of each kind, as their own libraries do."""

from email.message import EmailMessage
from pathlib import Path

import docx
from matplotlib.figure import Figure
from PIL import Image


def write_document(path, text):
    """The suffix says which kind. A PDF without text is a scan."""
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    suffix = path.suffix.lower()
    if suffix == ".pdf" and not text:
        Image.new("L", (40, 40)).save(path, "PDF")
    elif suffix == ".pdf":
        (figure := Figure()).text(0, 0.5, text, size=6)
        figure.savefig(path, format="pdf")
    elif suffix == ".docx":
        first, _, rest = text.partition(" ")
        (document := docx.Document()).add_paragraph(first)
        document.add_table(1, 1).cell(0, 0).text = rest
        document.save(path)
    elif suffix == ".eml":
        message, (subject, _, body) = EmailMessage(), text.partition(" ")
        message["Subject"], message["From"] = subject, "someone@example.org"
        message.set_content(f"<p>{body}</p>", subtype="html", cte="base64")
        message.add_attachment(b"attached", "text", "plain", filename="a.txt")
        path.write_bytes(message.as_bytes())
    elif suffix in (".html", ".htm"):
        path.write_text(f"<html><style>p {{}}</style><p>{text}</p></html>", "utf-8")
    else:
        path.write_text(text, "utf-8")
