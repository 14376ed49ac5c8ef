"""Vectors for numba, with one robot in each lane, so that a kernel reads as if it stepped one.

LLVM does not vectorise a solver across robots by itself, so these types map straight onto its
vectors, which it compiles for any processor. Lanes never mix. They exist in compiled code only.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_cast, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, models, register_model, type_callable

from ouro_common.jit import compiler
from ouro_sim.kernels import OPTIONS

WIDTH = 8

Reals = Any  # Each lane has a float32.
Points = Any  # Each lane has a complex number, x + iz.
Mask = Any  # Each lane is true or false.
Space = Any  # It has the fields of a numpy record, each with a value for every lane.

kernel = compiler(cached=False, no_cpython_wrapper=True, **OPTIONS)
inline = compiler(cached=False, no_cpython_wrapper=True, forceinline=True, **OPTIONS)

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(64)
_VECTOR = ir.VectorType(_FLOAT, WIDTH)
_ZEROS = ir.Constant(_VECTOR, None)
_FUSED = ("contract",)


class _Lanes(types.Type):
    def __init__(self, name: str, machine_type: Any, layout: Any = None) -> None:
        super().__init__(f"{name}({layout})")
        self.machine_type, self.layout = machine_type, layout


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, kind.machine_type)


_REALS = _Lanes("Reals", _VECTOR)
_POINTS = _Lanes("Points", ir.ArrayType(_VECTOR, 2))
_MASK = _Lanes("Mask", ir.VectorType(ir.IntType(1), WIDTH))


def _memory(layout: np.dtype) -> _Lanes:
    return _Lanes("Memory", _VECTOR.as_pointer(), layout)


def _held(layout: np.dtype) -> _Lanes:
    """Return the type of a field: a value, or the memory of an array or a record."""
    return {"f": _REALS, "c": _POINTS}.get(layout.kind) or _memory(layout)


def _widest(*kinds: Any) -> _Lanes | None:
    if not all(kind in (_REALS, _POINTS) or isinstance(kind, types.Number) for kind in kinds):
        return None
    is_complex = any(kind == _POINTS or isinstance(kind, types.Complex) for kind in kinds)
    return _POINTS if is_complex else _REALS


def _parts(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """Split a value into its real vector and any imaginary one. A number fills all lanes."""
    if kind == _POINTS:
        return cgutils.unpack_tuple(builder, value, 2)
    if isinstance(kind, _Lanes):
        return [value]
    first = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
    return [
        builder.shuffle_vector(builder.insert_element(_ZEROS, part, _INDEX(0)), _ZEROS, first)
        for part in _floats(context, builder, kind, value)
    ]


def _floats(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    if isinstance(kind, types.Complex):
        return cgutils.unpack_tuple(builder, context.cast(builder, value, kind, types.complex64), 2)
    return [context.cast(builder, value, kind, types.float32)]


def _joined(builder: Any, parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else cgutils.pack_array(builder, parts)


def _paired(a: list[Any], b: list[Any]) -> Any:
    return zip([*a, _ZEROS][: max(len(a), len(b))], [*b, _ZEROS], strict=False)


def _define(function: Any, count: int, typer: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Teach numba a function of `count` arguments. `emit` maps their parts to the result's."""

    def typed(*kinds: Any) -> Any:
        return typer(*kinds) if any(isinstance(kind, _Lanes) for kind in kinds) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return _joined(builder, emit(builder, *(_parts(context, builder, *p) for p in pairs)))

    # Numba reads the typer's signature.
    fixed = (lambda a: typed(a), lambda a, b: typed(a, b), lambda a, b, c: typed(a, b, c))
    type_callable(function)(lambda _: fixed[count - 1])
    lower_builtin(function, _Lanes, *[types.Any] * (count - 1))(lower)
    if count == 2:
        lower_builtin(function, types.Number, _Lanes)(lower)


def _add(builder: Any, a: Any, b: Any) -> Any:
    return [builder.fadd(x, y, flags=_FUSED) for x, y in _paired(a, b)]


def _subtract(builder: Any, a: Any, b: Any) -> Any:
    return [builder.fsub(x, y, flags=_FUSED) for x, y in _paired(a, b)]


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    terms = [builder.fmul(x, y, flags=_FUSED) for x in a for y in b]
    if len(terms) < 4:
        return terms
    return _subtract(builder, terms[:1], terms[3:]) + _add(builder, terms[1:2], terms[2:3])


def _native(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
        return [builder.call(function, a)]

    return emit


def _compare(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: [builder.fcmp_ordered(sign, *a, *b)]


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: [builder.select(builder.fcmp_ordered(sign, *a, *b), *a, *b)]


def where(mask: Mask, chosen: Any, otherwise: Any) -> Any:
    """Take `chosen` in the lanes of the mask, and `otherwise` in the rest."""


def larger(a: Reals, b: Reals) -> Reals:
    """Return the larger value in each lane."""


def smaller(a: Reals, b: Reals) -> Reals:
    """Return the smaller value in each lane."""


def conj(point: Points) -> Points:
    """Return the complex conjugate."""


def point(x: Reals, z: Reals) -> Points:
    """Return x + iz."""


def bits(mask: Mask) -> Any:
    """Return a whole number whose bit n is lane n. It is true if any lane is."""


def _arithmetic() -> None:
    for plain, in_place, emit in (
        (operator.add, operator.iadd, _add),
        (operator.sub, operator.isub, _subtract),
        (operator.mul, operator.imul, _multiply),
    ):
        _define(plain, 2, _widest, emit)
        _define(in_place, 2, _widest, emit)
    _define(operator.truediv, 2, _widest, lambda to, a, b: [to.fdiv(x, *b) for x in a])
    _define(operator.neg, 1, _widest, lambda to, a: [to.fneg(x) for x in a])
    for function, name in ((abs, "fabs"), (math.sqrt, "sqrt"), (round, "rint")):
        _define(function, 1, _widest, _native(name))
    for comparison, sign in ((operator.lt, "<"), (operator.gt, ">"), (operator.eq, "==")):
        _define(comparison, 2, lambda *_: _MASK, _compare(sign))
    _define(operator.and_, 2, lambda *_: _MASK, lambda to, a, b: [to.and_(*a, *b)])
    _define(operator.or_, 2, lambda *_: _MASK, lambda to, a, b: [to.or_(*a, *b)])
    _define(larger, 2, _widest, _extreme(">"))
    _define(smaller, 2, _widest, _extreme("<"))
    _define(conj, 1, _widest, lambda to, a: [a[0], to.fneg(a[1])])
    _define(point, 2, lambda *_: _POINTS, lambda _, x, z: x + z)
    _define(
        where,
        3,
        lambda _, *kinds: _widest(*kinds),
        lambda to, mask, a, b: [to.select(*mask, x, y) for x, y in _paired(a, b)],
    )
    _define(
        bits,
        1,
        lambda _: types.int64,
        lambda to, mask: [to.zext(to.bitcast(*mask, ir.IntType(WIDTH)), _INDEX)],
    )


_arithmetic()


def allocator(layout: np.dtype) -> Callable[[], Any]:
    """Return a function that makes room for `layout` on the stack of the kernel that calls it.

    The layout has float32 and complex64 values, in arrays and records. `array[i]` and
    `record.name` are all lanes of a value, and `array[i, lane]` is one of them.
    """

    def allocate() -> Any:
        return layout  # The cache of compiled code finds the layout here.

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        room = ir.ArrayType(_VECTOR, layout.itemsize // 4)
        with builder.goto_entry_block():
            return builder.bitcast(builder.alloca(room), _VECTOR.as_pointer())

    type_callable(allocate)(lambda _: lambda: _memory(layout))
    lower_builtin(allocate)(lower)
    return allocate


def flat(memory: Any) -> Any:
    """View a record as the array of its floats."""


_define(flat, 1, lambda a: _memory(np.dtype(("f4", (a.layout.itemsize // 4,)))), lambda _, a: a)


def _load(builder: Any, layout: np.dtype, start: Any) -> Any:
    if layout.kind == "V":
        return start
    rows = range(layout.itemsize // 4)
    return _joined(builder, [builder.load(builder.gep(start, [_INDEX(row)])) for row in rows])


def _store(builder: Any, layout: np.dtype, start: Any, parts: list[Any]) -> None:
    for row, part in enumerate([*parts, _ZEROS][: layout.itemsize // 4]):
        builder.store(part, builder.gep(start, [_INDEX(row)]))


@lower_cast(types.Number, _Lanes)
def _spread(context: Any, builder: Any, kind: Any, wanted: _Lanes, value: Any) -> Any:
    parts = [*_parts(context, builder, kind, value), _ZEROS]
    return _joined(builder, parts[: 2 if wanted == _POINTS else 1])


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Lanes

    def generic_resolve(self, kind: _Lanes, name: str) -> Any:  # type: ignore[override]
        return _REALS if kind == _POINTS else _held(kind.layout[name])


@lower_getattr_generic(_Lanes)
def _get_field(context: Any, builder: Any, kind: _Lanes, value: Any, name: str) -> Any:
    if kind == _POINTS:
        return builder.extract_value(value, ("real", "imag").index(name))
    layout, offset = kind.layout.fields[name]
    return _load(builder, layout, builder.gep(value, [_INDEX(offset // 4)]))


@lower_setattr_generic(_Lanes)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    layout, offset = signature.args[0].layout.fields[name]
    parts = _parts(context, builder, signature.args[1], values[1])
    _store(builder, layout, builder.gep(values[0], [_INDEX(offset // 4)]), parts)


def _item_type(array: Any, index: Any) -> Any:
    if array in (_REALS, _POINTS):
        return types.float32 if array == _REALS else types.complex64
    if isinstance(array, _Lanes):
        return types.float32 if isinstance(index, types.BaseTuple) else _held(array.layout.base)
    return None


def _locate(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Return the layout and address of an item, or None and the address of one of its lanes."""
    array, kind = signature.args[:2]
    is_lane = isinstance(kind, types.BaseTuple)
    indices = cgutils.unpack_tuple(builder, values[1]) if is_lane else [values[1]]
    size = _INDEX(array.layout.base.itemsize // 4)
    start = builder.gep(values[0], [builder.mul(indices[0], size)], inbounds=True)
    if is_lane:
        return None, builder.gep(builder.bitcast(start, _FLOAT.as_pointer()), indices[1:])
    return array.layout.base, start


type_callable(operator.getitem)(lambda _: _item_type)
type_callable(operator.setitem)(lambda _: lambda a, i, value: _item_type(a, i) and types.none)


@lower_builtin(operator.getitem, _Lanes, types.Any)
def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    if signature.args[0].layout is None:
        parts = _parts(context, builder, signature.args[0], values[0])
        floats = [builder.extract_element(part, values[1]) for part in parts]
        return floats[0] if len(floats) == 1 else cgutils.make_anonymous_struct(builder, floats)
    layout, start = _locate(context, builder, signature, values)
    return builder.load(start) if layout is None else _load(builder, layout, start)


@lower_builtin(operator.setitem, _Lanes, types.Any, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    layout, start = _locate(context, builder, signature, values)
    if layout is None:
        builder.store(*_floats(context, builder, signature.args[2], values[2]), start)
    else:
        _store(builder, layout, start, _parts(context, builder, signature.args[2], values[2]))
    return context.get_dummy_value()


@inline
def clip(value: Reals, low: Reals, high: Reals) -> Reals:
    return smaller(larger(value, low), high)


@inline
def dot(a: Points, b: Points) -> Reals:
    return a.real * b.real + a.imag * b.imag


@inline
def turned(a: Points) -> Points:
    """Return i · a."""
    return point(-a.imag, a.real)


@inline
def wrapped(angle: Reals) -> Reals:
    return angle - 2 * math.pi * round(angle * (0.5 / math.pi))


@inline
def direction(angle: Reals) -> Points:
    """Return exp(i · angle), as the square of the half angle's Taylor series."""
    x = 0.5 * wrapped(angle)
    y = x * x
    sine = 1 + y * (-1 / 6 + y * (1 / 120 + y * (-1 / 5040 + y * (1 / 362880 - y * 2.46e-8))))
    cosine = 1 + y * (-0.5 + y * (1 / 24 + y * (-1 / 720 + y * (1 / 40320 - y * 2.705e-7))))
    half = point(cosine, x * sine)
    return half * half
