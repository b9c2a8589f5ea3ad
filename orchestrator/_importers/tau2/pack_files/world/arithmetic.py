"""Python's arithmetic, without eval and with a bound on the work."""

import ast
import operator
from typing import Any

from orchestrator.world import ToolError

_ALLOWED = frozenset("0123456789+-*/(). ")
_MAX_LENGTH = 10_000
_MAX_BITS = 2**20
"""Of all the whole numbers along the way. A result has at most 1,024."""
_OPERATIONS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


def evaluate(expression: str) -> float:
    if not _ALLOWED.issuperset(expression):
        raise ToolError("An expression may hold only digits, spaces and + - * / ( ) .")
    if len(expression) > _MAX_LENGTH:
        raise ToolError(f"An expression may have at most {_MAX_LENGTH} characters.")
    try:
        return float(_value(ast.parse(expression.strip(), mode="eval").body))
    except ZeroDivisionError:
        raise ToolError("The expression divides by zero.") from None
    except OverflowError:
        raise ToolError("The expression makes a number that is too large.") from None
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        raise ToolError("That is not arithmetic with a real result, such as 2 * (3 + 4).") from None


def _value(root: ast.expr) -> Any:
    values: dict[ast.AST, Any] = {}
    room = _MAX_BITS
    # Breadth first and backwards, operands come before their operation, with no recursion.
    for node in reversed([node for node in ast.walk(root) if isinstance(node, ast.expr)]):
        value: Any
        if isinstance(node, ast.Constant):
            value = node.value
        elif isinstance(node, ast.UnaryOp):
            value = _OPERATIONS[type(node.op)](values[node.operand])
        elif isinstance(node, ast.BinOp):
            left, right = values[node.left], values[node.right]
            whole_power = isinstance(node.op, ast.Pow) and type(left) is type(right) is int
            if whole_power and max(left.bit_length() - 1, 0) * right > room:
                raise OverflowError
            value = _OPERATIONS[type(node.op)](left, right)
        else:
            raise TypeError
        room -= value.bit_length() if isinstance(value, int) else 0
        if room < 0:
            raise OverflowError
        values[node] = value
    return values[root]
