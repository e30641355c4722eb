"""The page, as one HTML document that needs nothing else: live, or with a replay's data inside.

The files of `core/`, `parts/` and `page.js` make one script, in that order.
"""

import base64
import functools
import hashlib
from importlib.resources import files
from string import Template
from typing import Any

import msgspec


@functools.cache
def live_page() -> bytes:
    return page(None)


def page(data: dict[str, Any] | None) -> bytes:
    """With no data, the page asks `api/status`. Its policy lets no other script run and no other host be asked."""
    here = files(__name__)
    library = files("plotly").joinpath("package_data", "plotly.min.js").read_text("utf-8")
    script = f'"use strict";\n{_joined("core", ".js")}{_joined("parts", ".js")}{_joined(".", ".js")}'
    hashes = (base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (library, script))
    document = Template(here.joinpath("page.html").read_text("utf-8")).substitute(
        scripts=" ".join(f"'sha256-{digest}'" for digest in hashes),
        style=_joined("styles", ".css"),
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
        library=library,
        script=script,
    )
    return document.encode()


def _joined(folder: str, suffix: str) -> str:
    found = sorted(files(__name__).joinpath(folder).iterdir(), key=lambda file: file.name)
    return "".join(file.read_text("utf-8") for file in found if file.name.endswith(suffix))
