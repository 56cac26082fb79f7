"""The prompter chart only tells the router, so it needs no actions."""

from ...machines import prompter
from ..context import Part


class Prompter(Part, chart=prompter.PrompterChart): ...
