"""The text of an ExpressionBasedFunction as a formula. It is parsed, and never run as code."""

import ast
import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from xml.etree.ElementTree import Element

from ouro_common.wording import shown
from ouro_ik.formats.opensim.document import Document, text
from ouro_ik.model.curves import Curve
from ouro_ik.model.formulas import cosine, difference, formula, product, quotient, sine, total
from ouro_ik.model.kinematics import ARCTAN, ERF, LOG, POWER
from ouro_ik.model.transforms import Term

MAX_LENGTH = 2000

_power = partial(formula, POWER)
_exp = partial(_power, math.e)
_abs = partial(formula, Curve((0.0, 0.0), ((-1.0, 0.0), (1.0, 0.0))))


def _asin(x: Term) -> Term:
    return formula(ARCTAN, product(x, _power(difference(1.0, product(x, x)), -0.5)))


_OPERATORS: dict[type, Callable[..., Term]] = {
    ast.Add: total,
    ast.Sub: difference,
    ast.Mult: product,
    ast.Div: quotient,
    ast.Pow: _power,
    ast.USub: partial(product, -1.0),
}
_FUNCTIONS: dict[str, Callable[..., Term]] = {
    "sqrt": lambda x: _power(x, 0.5),
    "square": lambda x: product(x, x),
    "cube": lambda x: product(x, x, x),
    "recip": lambda x: quotient(1.0, x),
    "exp": lambda x: _exp(x),
    "log": lambda x: formula(LOG, x),
    "sin": sine,
    "cos": cosine,
    "tan": lambda x: quotient(sine(x), cosine(x)),
    "sec": lambda x: quotient(1.0, cosine(x)),
    "csc": lambda x: quotient(1.0, sine(x)),
    "cot": lambda x: quotient(cosine(x), sine(x)),
    "asin": _asin,
    "acos": lambda x: difference(math.pi / 2, _asin(x)),
    "atan": lambda x: formula(ARCTAN, x),
    "sinh": lambda x: product(0.5, difference(_exp(x), quotient(1.0, _exp(x)))),
    "cosh": lambda x: product(0.5, total(_exp(x), quotient(1.0, _exp(x)))),
    "tanh": lambda x: difference(1.0, quotient(2.0, total(1.0, _exp(total(x, x))))),
    "erf": lambda x: formula(ERF, x),
    "erfc": lambda x: difference(1.0, formula(ERF, x)),
    "abs": lambda x: _abs(x),
    "step": lambda x: formula(Curve((0.0, 0.0), ((0.0,), (1.0,))), x),
    "min": lambda x, y: product(0.5, difference(total(x, y), _abs(difference(x, y)))),
    "max": lambda x, y: product(0.5, total(x, y, _abs(difference(x, y)))),
}


def read_expression(document: Document, function: Element, count: int) -> Callable[..., Term]:
    written, variables = text(function, "expression"), text(function, "variables").split()
    if len(variables) != count or len(written) > MAX_LENGTH:
        problem = f"it needs {count} <variables>, one for each coordinate"
        raise document.error(function, f"{problem}, and at most {MAX_LENGTH} characters")
    # An underscore before each name keeps it from being one of Python's keywords.
    marked = re.sub(r"(?<![\w.])(?=[A-Za-z_])", "_", " ".join(written.split())).replace("^", "**")
    main, *definitions = marked.split(";")

    def value(*arguments: Term) -> Term:
        known = {f"_{name}": each for name, each in zip(variables, arguments, strict=True)}
        try:
            for name, _, meaning in (each.partition("=") for each in definitions[::-1]):
                known[name.strip()] = _term(ast.parse(meaning.strip(), mode="eval").body, known)
            return _term(ast.parse(main.strip(), mode="eval").body, known)
        except (SyntaxError, KeyError, TypeError, OverflowError, RecursionError, MemoryError):
            problem = f"'{shown(written)}' cannot be read, or nests too deeply"
            raise document.error(function, f"{problem}. Check its names and brackets.") from None

    return value


def _term(node: ast.expr, known: Mapping[str, Term]) -> Term:
    match node:
        case ast.Constant(int() | float() as number):
            return float(number)
        case ast.Name(name):
            return known[name]
        case ast.UnaryOp(operator, operand):
            return _OPERATORS[type(operator)](_term(operand, known))
        case ast.BinOp(left, operator, right):
            return _OPERATORS[type(operator)](_term(left, known), _term(right, known))
        case ast.Call(ast.Name(name), arguments, []):
            return _FUNCTIONS[name[1:]](*(_term(each, known) for each in arguments))
    raise SyntaxError
