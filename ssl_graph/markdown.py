"""Users' text in a Markdown file, where it must not become a link, an image or HTML."""

import re


def in_markdown(text: str) -> str:
    """On one line. Some readers know no backslash before a <."""
    escaped = re.sub(r"[\\`*\[\]>|&$~]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
    return escaped.replace("<", "&lt;")
