"""Fills the files in `templates/`. In HTML, every value is escaped unless it is marked as safe."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from fuzz.reports import console, markdown

if TYPE_CHECKING:
    import jinja2

FOLDER = Path(__file__).parent / "templates"


def fill(name: str, /, **values: object) -> str:
    """The filled template, with any control character spelled out."""
    return console.printable(_environment().get_template(name).render(values))


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2  # here, so that commands which fill no template start sooner

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: "" if value is None else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(text=markdown.escaped, fenced=markdown.fenced)
    return environment
