"""Any text as a file name that is safe and distinct on Linux, macOS and Windows."""

import re
import unicodedata
from collections import Counter

_LONGEST = 120  # bytes; leaves room for a number and a suffix below any file system's limit
_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|com\d|lpt\d|(com|lpt)[¹²³]) *(\.|$)", re.IGNORECASE)


def safe_name(text: str) -> str:
    """Never empty, hidden, a device, a path, or taken by a command for an option."""
    name = _FORBIDDEN.sub("_", unicodedata.normalize("NFC", text))
    name = name.encode()[:_LONGEST].decode(errors="ignore")
    name = re.sub(r"^[.\-]", "_", re.sub(r"^\s+|[\s.]+$", "", name))
    return f"_{name}" if not name or _DEVICE.match(name) else name


def folded(name: str) -> str:
    """What a file system that ignores case and the encoding of accents sees."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).upper().casefold())


class Names:
    """The names within one folder."""

    def __init__(self, *taken: str) -> None:
        self._taken = set(map(folded, taken))
        self._tries: Counter[str] = Counter()

    def claim(self, stem: str, suffix: str = "") -> str:
        """`stem` and `suffix` made safe, with a number between them if that name has been given."""
        stem, suffix = safe_name(stem), suffix and f".{safe_name(suffix[1:11])}"
        name = stem + suffix
        wish = folded(name)
        while folded(name) in self._taken:
            self._tries[wish] += 1
            name = f"{stem} ({self._tries[wish] + 1}){suffix}"
        self._taken.add(folded(name))
        return name
