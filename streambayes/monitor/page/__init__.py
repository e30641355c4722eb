"""The page, as one HTML document that needs nothing else: live, or with a replay's data inside."""

import base64
import functools
import hashlib
from importlib.resources import files
from string import Template
from typing import Any

import msgspec

_SCRIPTS = ("format.js", "charts.js", "tables.js", "page.js")


@functools.cache
def live_page() -> bytes:
    return page(None)


def page(data: dict[str, Any] | None) -> bytes:
    """With no data, the page asks `api/status`. Its policy lets no other script run and no other host be asked."""
    here = files(__name__)
    library = files("plotly").joinpath("package_data", "plotly.min.js").read_text("utf-8")
    script = "\n".join(here.joinpath(name).read_text("utf-8") for name in _SCRIPTS)
    hashes = (base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (library, script))
    document = Template(here.joinpath("page.html").read_text("utf-8")).substitute(
        scripts=" ".join(f"'sha256-{digest}'" for digest in hashes),
        style=here.joinpath("page.css").read_text("utf-8"),
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
        library=library,
        script=script,
    )
    return document.encode()
