"""The README and the pages of docs/, and their code samples."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]}


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def samples(page):
    return re.findall(r"```python\n(.*?)```", text_of(page), re.S)


def load(*pages, change=("", "")):
    names = {"__name__": "sample"}
    for page in pages:
        for sample in samples(page):
            exec(compile(sample.replace(*change), page, "exec"), names)
    return names
