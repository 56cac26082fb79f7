"""Imports a module of docs/examples."""

import sys
from importlib import import_module
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


def example(name):
    sys.path.insert(0, str(EXAMPLES))
    try:
        return import_module(name)
    finally:
        sys.path.pop(0)
