"""The HTML file. Data enters it only as JSON, and its policy lets nothing but the page's own script and style run."""

import base64
import gzip
import hashlib
import json
from importlib.resources import files
from string import Template
from typing import Any

_SCRIPTS = ("elements.js", "people.js", "review.js", "map.js", "search.js", "start.js")


def render(content: dict[str, Any], index: bytes) -> bytes:
    style, script = _asset("page.css"), '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    # Without a "<", no text can end the script element or open a comment in it.
    data = _json(content).replace("<", "\\u003c")
    page = Template(_asset("page.html"))
    return page.substitute(policy=policy, style=style, script=script, data=data, index=to_base64(index)).encode()


def packed(content: Any) -> bytes:
    """For data that the page unpacks only when it is asked for."""
    return gzip.compress(_json(content).encode(), 1, mtime=0)


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _json(content: Any) -> str:
    return json.dumps(content, separators=(",", ":"), allow_nan=False)


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{to_base64(hashlib.sha256(text.encode()).digest())}'"
