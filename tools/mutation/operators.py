"""The small changes that turn one node of a syntax tree into a mutant."""

import ast
import copy
from collections.abc import Iterator
from typing import Any

OPERATORS: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Div, ast.Add),
    ast.Div: (ast.Mult, ast.FloorDiv),
    ast.FloorDiv: (ast.Mult,),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.LShift: (ast.RShift,),
    ast.RShift: (ast.LShift,),
    ast.BitXor: (ast.BitOr, ast.Add),
    ast.BitOr: (ast.BitAnd,),
    ast.BitAnd: (ast.BitOr,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Lt: (ast.LtE, ast.Gt),
    ast.LtE: (ast.Lt, ast.GtE),
    ast.Gt: (ast.GtE, ast.Lt),
    ast.GtE: (ast.Gt, ast.LtE),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq, ast.Lt, ast.Gt),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
}
_PAIRS = (
    ("min", "max"),
    ("minimum", "maximum"),
    ("argmin", "argmax"),
    ("sum", "mean"),
    ("any", "all"),
    ("floor", "ceil"),
    ("ones", "zeros"),
    ("ones_like", "zeros_like"),
    ("float32", "float64"),
    ("MT32", "MT64"),
    ("low", "high"),
    ("height", "width"),
    ("rows", "columns"),
)
NAMES = dict(_PAIRS) | {b: a for a, b in _PAIRS} | {"square": "abs", "var": "std"}
PLACEMENT = ("device", "strict")  # keywords that decide no value
FLOAT_FACTOR = 1.25  # a smaller slip than a wrong digit or a wrong exponent


def variants(node: ast.AST) -> Iterator[ast.AST]:
    """Every node that could take this one's place."""
    match node:
        case ast.Constant(value):
            yield from map(ast.Constant, _constants(value))
        case ast.Name(name, ast.Load()) if name in NAMES:
            yield _changed(node, id=NAMES[name])
        case ast.Attribute(_, name, ast.Load()) if name in NAMES:
            yield _changed(node, attr=NAMES[name])
        case ast.UnaryOp(_, operand):
            yield operand
        case ast.BinOp(left, op, right):
            yield from (_changed(node, op=other) for other in _others(op))
            yield from (left, right)
        case ast.AugAssign(_, op):
            yield from (_changed(node, op=other) for other in _others(op))
        case ast.BoolOp(op, values):
            yield from (_changed(node, op=other) for other in _others(op))
            for rest in _shorter(values):
                yield _changed(node, values=rest) if len(rest) > 1 else rest[0]
        case ast.Compare(_, ops):
            for i, before in enumerate(ops):
                for other in _others(before):
                    yield _changed(node, ops=[*ops[:i], other, *ops[i + 1 :]])
        case ast.If() | ast.IfExp():
            yield from (_changed(node, test=ast.Constant(taken)) for taken in (True, False))
        case ast.Call(function, arguments, keywords):
            yield from (one for one in arguments[:2] if not isinstance(one, ast.Starred))
            for keyword, rest in zip(keywords, _shorter(keywords), strict=True):
                if keyword.arg not in PLACEMENT:
                    yield _changed(node, keywords=rest)
            if isinstance(function, ast.Attribute) and not arguments:
                yield function.value
        case ast.Tuple(items, ast.Load()) if all(isinstance(one, ast.Constant) for one in items):
            yield from (_changed(node, elts=rest) for rest in _shorter(items))
    if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.Raise | ast.Break | ast.Return):
        yield ast.Pass()


def _constants(value: object) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value - 1, value + 1]
    if isinstance(value, float) and value == 0:
        return [-0.25, 0.25]
    if isinstance(value, float):
        return [float(f"{x:.9g}") for x in (value / FLOAT_FACTOR, value * FLOAT_FACTOR)]
    return []


def _others(operator: ast.AST) -> list[ast.AST]:
    return [kind() for kind in OPERATORS.get(type(operator), ())]


def _shorter(items: list[Any]) -> list[list[Any]]:
    return [items[:i] + items[i + 1 :] for i in range(len(items))]


def _changed(node: ast.AST, **fields: Any) -> ast.AST:
    other = copy.copy(node)
    vars(other).update(fields)
    return other
