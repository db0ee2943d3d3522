"""Finding what tells one person from another, which a model must not learn and give away."""

import re

import numpy as np

LEAST_ROWS = 5  # An n-gram or a category that fewer distinct rows have is left out.

# Only scripts with spaces. In the others, a whole sentence would count as part of an address.
_LETTER = "0-9A-Za-zÀ-ɏΆ-ԯ"
_GAP = "[ –-]"
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
# What follows is not 2024-12-31, 31-12-2024 or 20241231.
_NO_DATE = (
    r"(?!\d{4}-\d\d-\d\d(?![\d-])|\d\d-\d\d-\d{4}(?![\d-])"
    r"|(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?!\d))"
)
# What follows is not a round amount, such as 2500000 or 25 000 000.
_NO_AMOUNT = r"(?!\d{3,5}(?:0000|9999)(?!\d)|\d{1,3}(?: \d{3}){1,3} 000(?! ?\d))"

# They apply in this order. Each starts only where a run does, so a long text takes linear time.
# An ONNX file holds them, so that its user can prepare a text as we do.
REPLACEMENTS = [
    (r"(?i)(?:https?://|ftp://|\bwww\.)[!-~]+", "[link]"),
    (rf"(?<![\d.]){_OCTET}(?:\.{_OCTET}){{3}}(?!\.?\d)", "[link]"),
    (rf"(?<![{_LETTER}._%+-])[{_LETTER}._%+-]+@[{_LETTER}-]+(?:\.[{_LETTER}-]+)+", "[email]"),
    # As in shop.example.com/u/7
    (r"(?i)(?<![a-z0-9.-])[a-z0-9.-]+\.(?:com|org|net|io|ly|me|co)/[!-~]+", "[link]"),
    # As in +1 (555) 010-0199
    (r"\+\d(?:[ ./()–-]{0,2}\d){8,}", "[phone]"),
    # Cards and bank accounts come in fours.
    (r"(?<!\d)\d{4}(?:(?: ?[/–-] ?|[ .])\d{4}){2,}(?:[ -]\d{1,3}(?!\d))?", "[number]"),
    # As in (555) 010-0199
    (rf"\(\d{{2,5}}\) ?\d(?:{_GAP}?\d){{5,}}", "[phone]"),
    # As in 030/9018 2077 and 01.23.45.67.89
    (rf"(?<![\d.,/-]){_NO_DATE}(?:0\d{{2,4}}/|0[1-9])\d?(?:{_GAP}?\d){{7,}}", "[phone]"),
    (r"(?<![\d.])0\d(?:\.\d\d){4}", "[phone]"),
    # As in 555.010.0199, 555-0199 and 98765 43210. 250-1249 may be a range.
    (
        rf"(?<!\d)(?:\d{{3}}[ .–-]\d{{3}}[ .–-]\d{{4}}|\d{{3}}-0\d{{3}}|\d{{5}} \d{{5}})"
        rf"(?!{_GAP}?\d)",
        "[phone]",
    ),
    # As in 123-45-6789
    (
        rf"(?<!\d){_NO_DATE}{_NO_AMOUNT}(?=(?:{_GAP}?\d){{9}})\d{{2,}}(?:{_GAP}\d+){{2,}}",
        "[number]",
    ),
    # A spreadsheet's form of a long number
    (r"(?<!\d)\d(?:\.\d+)?e\+\d\d", "[number]"),
    (rf"(?<!\d)(?<!\d\.){_NO_DATE}{_NO_AMOUNT}\d{{7,}}", "[number]"),
]
_REPLY_PREFIXES = {"re", "fw", "fwd", "aw", "wg"}
_MAY_HAVE_IDENTIFIER = re.compile(r"[\d@/]|www\.", re.IGNORECASE)


def by_kind(text: str) -> str:
    """Replace each link, e-mail address, phone number and long run of digits with its kind."""
    if _MAY_HAVE_IDENTIFIER.search(text):
        for pattern, kind in REPLACEMENTS:
            text = re.sub(pattern, kind, text)
    return text


def are_identifiers(numbers: np.ndarray) -> bool:
    """Whether a column's numbers are those of phones, accounts or cards, and measure nothing."""
    numbers = numbers[numbers > 1]  # 0 and −1 may stand for none.
    if not len(numbers) or numbers.min() < 1e8:
        return False
    has_fractions, are_round = (numbers % 1).any(), not (numbers % 1000).any()
    if has_fractions or are_round:
        return False
    digits = np.log10(numbers).astype(int) + 1
    # Seconds since 1970, or their thousandths, start with a 1 until 2033.
    if (digits % 3 == 1).all() and (numbers < 2 * 10.0 ** (digits - 1)).all():
        return False
    if digits.min() > 10:
        return True
    # Amounts of nine or ten digits vary in length, and seldom repeat.
    do_repeat = 2 * len(np.unique(numbers)) <= len(numbers)
    return bool(np.ptp(digits) == 0 and (digits[0] == 10 or do_repeat))


def rests_on_few_rows(numbers: np.ndarray) -> bool:
    """Whether their mean and deviation would give away the few that stand out from the others."""
    known = numbers[~np.isnan(numbers)]
    if len(known) < LEAST_ROWS:
        return True
    # If fewer than LEAST_ROWS stand out, the median of so many is one of the ordinary numbers.
    ordinary = np.median(known[: 2 * LEAST_ROWS - 1])
    largest = np.partition(np.abs(known - ordinary), -LEAST_ROWS)[-LEAST_ROWS:]
    return bool(largest.max() > 1e6 * largest.min())


def gist(text: str) -> str:
    """Return what a message shares with its replies and forwards, so that they count as one."""
    words = re.findall(r"\w+", text.casefold())
    return " ".join(word for word in words if word not in _REPLY_PREFIXES)
