"""Changed copies of the adapters' functions, put in place of the ones that run.

mutmut names a module by its file's path, and `adapters/` is installed as `turnkeeper`, so it cannot.
"""

import ast
import gc
import importlib
import pkgutil
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import NamedTuple

import turnkeeper

ROOT = Path(turnkeeper.__file__).parent
_NOT_ADAPTERS = ("machines", "testing", "verify", "wire", "__main__")
_PAIRS = [
    (ast.Eq, ast.NotEq),
    (ast.Is, ast.IsNot),
    (ast.In, ast.NotIn),
    (ast.Lt, ast.GtE),
    (ast.Gt, ast.LtE),
    (ast.And, ast.Or),
    (ast.Add, ast.Sub),
]
_OPPOSITE = dict(_PAIRS) | {second: first for first, second in _PAIRS}


class CodeMutant(NamedTuple):
    file: str
    function: str
    line: int
    node: int  # its place in the function's walk
    change: str

    def __str__(self):
        return f"{Path(self.file).relative_to(ROOT)}: {self.function}: {self.change}"


def _changed(node):
    """This node with its operator turned round, or without its effect; None if neither applies."""
    match node:
        case ast.Compare(left, [operator], others) if type(operator) in _OPPOSITE:
            return ast.Compare(left, [_OPPOSITE[type(operator)]()], others)
        case ast.BoolOp(operator, values):
            return ast.BoolOp(_OPPOSITE[type(operator)](), values)
        case ast.BinOp(left, operator, right) if type(operator) in _OPPOSITE:
            return ast.BinOp(left, _OPPOSITE[type(operator)](), right)
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.Expr(ast.Call() | ast.Await()) if not ast.unparse(node).startswith("logger."):
            return ast.Pass()
        case ast.Assign([ast.Attribute()]) | ast.AugAssign():
            return ast.Pass()
    return None


def _functions(tree, within=""):
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            yield from _functions(node, f"{within}{node.name}.")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield within + node.name, node


@cache
def _sources():
    found = pkgutil.walk_packages(turnkeeper.__path__, "turnkeeper.")
    names = [each.name for each in found if each.name.split(".")[1] not in _NOT_ADAPTERS]
    files = [importlib.import_module(name).__file__ for name in names]
    return {file: Path(file).read_text(encoding="utf-8") for file in files}


def all_code_mutants():
    for file, source in _sources().items():
        for name, function in dict(_functions(ast.parse(source))).items():  # the last of any overloads
            for index, node in enumerate(ast.walk(function)):
                if new := _changed(node):
                    change = f"{ast.unparse(node)} => {ast.unparse(new)}"
                    yield CodeMutant(file, name, node.lineno, index, change)


def _code_named(code, name):
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    found = [each for each in inner if name == each.co_qualname]
    return found or [deeper for each in inner for deeper in _code_named(each, name)]


@cache
def running_functions():
    functions = [each for each in gc.get_objects() if type(each) is FunctionType]
    return {
        (each.__code__.co_filename, each.__code__.co_qualname): each
        for each in functions
        if each.__code__.co_filename in _sources()
    }


def plant(mutant):
    """For good, so call it in a process of its own."""
    tree = ast.parse(_sources()[mutant.file])
    old = list(ast.walk(dict(_functions(tree))[mutant.function]))[mutant.node]

    class Swap(ast.NodeTransformer):
        def visit(self, node):
            return ast.copy_location(_changed(node), node) if node is old else self.generic_visit(node)

    module = compile(ast.fix_missing_locations(Swap().visit(tree)), mutant.file, "exec")
    function, code = (
        running_functions()[mutant.file, mutant.function],
        _code_named(module, mutant.function)[-1],
    )
    function.__code__ = code.replace(co_freevars=function.__code__.co_freevars)
