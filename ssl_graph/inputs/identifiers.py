"""What tells one person from another is no feature, since a model would give it away."""

import re

import numpy as np

LEAST_ROWS = 5  # An n-gram or a category that fewer distinct rows have is left out.

_LETTER = "0-9A-Za-zÀ-ɏ"
_NO_DATE = r"(?!\d{4}-\d\d-\d\d(?![\d-])|\d\d-\d\d-\d{4}(?![\d-]))"
_NOT_ROUND = r"(?!\d{3,5}(?:0000|9999)(?!\d))"  # As the ends of a range of prices are.

# They apply in this order. Each starts only where a run does, so a long text takes linear time.
# An ONNX file holds them, so that its user can prepare a text as we do.
REPLACEMENTS = [
    (r"(?i)(?:https?://|ftp://|\bwww\.)[!-~]+", "[link]"),
    (r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)", "[link]"),  # 192.0.2.7
    (rf"(?<![{_LETTER}._%+-])[{_LETTER}._%+-]+@[{_LETTER}-]+(?:\.[{_LETTER}-]+)+", "[email]"),
    (r"\+\d(?:[ ./()-]{0,2}\d){6,}", "[phone]"),  # +1 (555) 010-0199
    (r"(?<!\d)\d{4}(?:[ .-]\d{4}){2,}(?:[ -]\d{1,3}(?!\d))?", "[number]"),  # Cards and accounts
    (r"\(\d{2,5}\) ?\d(?:[ -]?\d){5,}", "[phone]"),  # (555) 010-0199
    (
        rf"(?<![\d.,/-]){_NO_DATE}0(?:\d(?:[ -]?\d){{7,}}|\d(?:\.\d\d){{4}})",
        "[phone]",
    ),  # 030 1234567
    (r"(?<!\d)(?:\d{3}[ .-]\d{3}[ .-]\d{4}|\d{3}-\d{4}(?<!00))(?![ -]?\d)", "[phone]"),  # 555-0199
    (rf"(?<!\d){_NO_DATE}(?=(?:[ -]?\d){{9}})\d{{2,}}(?:[ -]\d+){{2,}}", "[number]"),  # 123-45-6789
    (r"(?<!\d)\d(?:\.\d+)?e\+\d\d", "[number]"),  # A spreadsheet's form of a long one
    (rf"(?<!\d)(?<!\d\.){_NOT_ROUND}\d{{7,}}", "[number]"),
]
_MAY_HAVE_ONE = re.compile(r"\d|@|://|www\.", re.IGNORECASE)


def by_kind(text: str) -> str:
    """Replace each link, e-mail address, phone number and long run of digits with its kind."""
    if _MAY_HAVE_ONE.search(text):
        for pattern, kind in REPLACEMENTS:
            text = re.sub(pattern, kind, text)
    return text


def are_identifiers(numbers: np.ndarray) -> bool:
    """Whether a column's numbers are those of phones, accounts or cards, and measure nothing."""
    if not len(numbers) or numbers.min() < 1e8 or (numbers % 1).any():
        return False
    digits = np.log10(numbers).astype(int) + 1
    # Seconds since 1970, or their thousandths, start with a 1 until 2033.
    are_times = (digits % 3 == 1).all() and (numbers < 2 * 10.0 ** (digits - 1)).all()
    return bool(not are_times and (np.ptp(digits) == 0 or digits.min() >= 12))
