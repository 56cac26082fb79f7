"""What import-linter cannot check of the layout. Its own contracts are in pyproject.toml."""

import ast
from pathlib import Path

import grimp
import pytest

pytestmark = pytest.mark.structure
ROOT = Path(__file__).parents[1]


def test_no_module_imports_itself_however_indirectly():
    graph = grimp.build_graph("turnkeeper", cache_dir=None)  # imports under TYPE_CHECKING count
    assert len(graph.modules) > 80
    assert [
        (module, imported)
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
        if graph.chain_exists(imported, module)
    ] == []


@pytest.mark.parametrize("shell", ["aio", "cli", "testing", "verify"])
def test_a_shell_uses_no_underscored_attribute_of_another_package(shell):
    trees = [
        ast.parse(path.read_text(encoding="utf-8")) for path in (ROOT / "adapters" / shell).rglob("*.py")
    ]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    assert {node.attr for node in attributes if node.attr[0] == "_" and node.attr[-1] != "_"} <= own
