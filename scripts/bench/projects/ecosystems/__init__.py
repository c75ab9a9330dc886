"""How each ecosystem's projects are found, fetched and tested without the tool."""

from . import c, go, javascript, python, ruby, rust
from .description import Ecosystem

# A Debian package belongs to the first whose pattern fits it.
ECOSYSTEMS: dict[str, Ecosystem] = {
    "python": python.ECOSYSTEM,
    "javascript": javascript.ECOSYSTEM,
    "rust": rust.ECOSYSTEM,
    "go": go.ECOSYSTEM,
    "ruby": ruby.ECOSYSTEM,
    "c": c.ECOSYSTEM,
}
