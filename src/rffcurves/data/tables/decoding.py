"""Turn a file's bytes into text."""

import codecs
import re

from charset_normalizer import from_bytes

from rffcurves.core.errors import InputError
from rffcurves.data.tables.messages import flag

# UTF-32 comes first, as its mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_CODE_PAGES = ["cp1250", "cp1251", "cp1252", "cp1253", "cp932", "cp949", "gb18030", "mac_roman"]
_CROWDED = re.compile(rb"[\x80-\xff]{4}|[\x80-\x9f][@-\xff][\x80-\x9f]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_BINARY = "This is a binary file, not a table of text. Save the data as CSV, TSV or NPZ."


def decode(raw: bytes, encoding: str | None, notes: list[str]) -> str:
    """Return the text, without a byte order mark and with "\\n" for every line end."""
    chosen = encoding or _unicode_encoding(raw) or _code_page(raw)
    try:
        text = raw.decode(chosen)
    except LookupError:
        raise InputError(
            f"{chosen!r} is not an encoding. Pass one such as {flag('encoding', 'cp1252')}."
        ) from None
    except UnicodeDecodeError as error:
        line = raw[: error.start].decode(chosen, "replace").count("\n") + 1
        raise InputError(
            f"The text on line {line} is not {chosen}. Save the file as UTF-8, "
            f"or pass {flag('encoding', 'NAME')} with the encoding that it has."
        ) from None
    if "\0" in text or _CONTROL.search(text, 0, 4096):
        raise InputError(
            f"{_BINARY} If it is text, check {flag('encoding', encoding)}." if encoding else _BINARY
        )
    if not encoding and chosen != "utf-8":
        notes.append(
            f"Read the text as {chosen}. If names look wrong, pass {flag('encoding', 'NAME')}."
        )
    # DOS programs end a file with Ctrl-Z.
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _unicode_encoding(raw: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if raw.startswith(mark):
            return encoding
    # In UTF-16, every digit and delimiter has a zero byte on the same side.
    head = raw[:4096]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    if b"\0" in head:
        raise InputError(_BINARY)
    return "utf-8" if _decodes(raw, "utf-8") else None


def _code_page(raw: bytes) -> str:
    # A few accents among digits mislead the detector, so it is asked only about other scripts,
    # whose words are crowded with high bytes, and it sees only the lines that have such bytes.
    sample = b"\n".join([line[:1000] for line in raw.splitlines() if not line.isascii()][:100])
    if not _CROWDED.search(sample) and _decodes(raw, "cp1252"):
        return "cp1252"
    guesses = [match.encoding for match in from_bytes(sample, cp_isolation=_CODE_PAGES)]
    return next((name for name in [*guesses, "cp1252"] if _decodes(raw, name)), "latin-1")


def _decodes(raw: bytes, encoding: str) -> bool:
    try:
        raw.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True
