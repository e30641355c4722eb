"""Eight floats at a time.

LLVM vectorises short triangular loops badly, and may only do so by reordering sums. Here the order is written out,
so a result does not depend on where an array lies in memory or on how much room it has.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from streambayes.compiled.jit import instruction
from streambayes.compiled.spans import check_index, item_pointer, labelled, size_of

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_ZEROS = ir.Constant(_VECTOR, [0.0] * WIDTH)
_WHOLES = ir.VectorType(ir.IntType(64), WIDTH)
# Added to a small whole number, 2**52 leaves it in the low bits of the float. A float's exponent has a bias of 1023.
_SHIFT = ir.Constant(_VECTOR, [2.0**52] * WIDTH)
_BIASED_SHIFT = ir.Constant(_VECTOR, [2.0**52 + 1023] * WIDTH)

Lanes = Any
"""Eight floats in compiled code. They take `+ - * /`, with each other or with a number."""


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Any) -> None:
        super().__init__(manager, lanes, _VECTOR)


def padded(count: int) -> int:
    """The least whole number of lanes that holds `count` floats."""
    return -(-count // WIDTH) * WIDTH


def _shuffle(builder: Any, left: Any, right: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), picks))


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    first = builder.insert_element(_ZEROS, context.cast(builder, value, kind, types.float64), ir.IntType(32)(0))
    return _shuffle(builder, first, _ZEROS, [0] * WIDTH)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, start: Any, count: int) -> Any:
    for index in (start, builder.add(start, start.type(count - 1))) if context.enable_boundscheck else ():
        check_index(context, builder, index, size_of(builder, kind, array))
    pointer = item_pointer(context, builder, kind, array, start)
    return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, WIDTH).as_pointer()) if count > 1 else pointer


def _load(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    lanes = labelled(builder.load(_pointer(context, builder, kind, array, start, WIDTH), align=4), kind.item)
    return lanes if lanes.type == _VECTOR else builder.fpext(lanes, _VECTOR)


@instruction
def load(typing: Any, array: Any, start: Any) -> Any:
    """`array[start : start + 8]` of a flat array of floats, whose precision may be single."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _load(context, builder, array, *args)

    return _LANES(array, types.intp), emit


def _masked(context: Any, builder: Any, name: str, kind: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Loads or stores only the lanes that lie within a flat array of doubles."""
    left = builder.insert_element(_WHOLES(None), builder.sub(size_of(builder, kind, array), start), ir.IntType(32)(0))
    mask = builder.icmp_signed("<", _WHOLES(list(range(WIDTH))), _shuffle(builder, left, left, [0] * WIDTH))
    pointer = item_pointer(context, builder, kind, array, start)
    args, gives = ([pointer, mask, lanes], _VECTOR) if name == "load" else ([lanes, pointer, mask], ir.VoidType())
    signature = ir.FunctionType(gives, [each.type for each in args])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.masked.{name}.v{WIDTH}f64.p0")
    return labelled(builder.call(function, args), kind.item)


@instruction
def load_or(typing: Any, array: Any, start: Any, fill: Any) -> Any:
    """`load` for an array that is not padded. Lanes past its end get `fill`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _masked(context, builder, "load", array, args[0], args[1], _spread(context, builder, args[2], fill))

    return _LANES(array, types.intp, fill), emit


@instruction
def store_within(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """`store` for an array that is not padded."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        is_whole = builder.icmp_signed(
            "<=", builder.add(args[1], args[1].type(WIDTH)), size_of(builder, array, args[0])
        )
        with builder.if_else(is_whole) as (whole, partial):
            with whole:  # A load that follows a masked store must wait for it.
                _store(context, builder, array, *args)
            with partial:
                _masked(context, builder, "store", array, *args)

    return types.none(array, types.intp, _LANES), emit


@instruction
def gathered(typing: Any, array: Any, indexes: Any) -> Any:
    """`array[indexes[:8]]` of a flat array of floats, whose precision may be single."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = _ZEROS
        for lane in range(WIDTH):
            index = builder.load(_pointer(context, builder, indexes, args[1], _WHOLES.element(lane), 1))
            value = builder.load(_pointer(context, builder, array, args[0], labelled(index, indexes.item), 1))
            value = context.cast(builder, labelled(value, array.item), array.item, types.float64)
            lanes = builder.insert_element(lanes, value, ir.IntType(32)(lane))
        return lanes

    return _LANES(array, indexes), emit


def _store(context: Any, builder: Any, kind: Any, array: Any, start: Any, lanes: Any) -> None:
    target = _pointer(context, builder, kind, array, start, WIDTH)
    held = target.type.pointee
    labelled(builder.store(lanes if held == _VECTOR else builder.fptrunc(lanes, held), target, align=4), kind.item)


@instruction
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _store(context, builder, array, args[0], args[1], _spread(context, builder, args[2], lanes))

    return types.none(array, types.intp, lanes), emit


def _operation(build: Callable[..., Any], gives: Any = _LANES) -> Any:
    """A compiled function of lanes from what builds its instructions. A number stands for eight of itself."""

    def typed(*kinds: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return build(builder, *(_spread(context, builder, *given) for given in zip(args, kinds, strict=True)))

        return gives(*kinds), emit

    by_arity = [lambda _, a: typed(a), lambda _, a, b: typed(a, b), lambda _, a, b, c: typed(a, b, c)]
    by_arity.append(lambda _, a, b, c, d: typed(a, b, c, d))
    return instruction(by_arity[build.__code__.co_argcount - 2])


def _llvm(builder: Any, name: str, *args: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(args))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64"), args)


def _fold(builder: Any, lanes: Any, join: Callable[[Any, Any], Any]) -> Any:
    for half in (4, 2, 1):
        lanes = join(lanes, _shuffle(builder, lanes, lanes, [lane ^ half for lane in range(WIDTH)]))
    return builder.extract_element(lanes, ir.IntType(32)(0))


@instruction
def totals(typing: Any, table: Any) -> Any:
    """The `total` of each row of an 8 by 8 table."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = [_load(context, builder, table, args[0], _WHOLES.element(row * WIDTH)) for row in range(WIDTH)]
        for half in (4, 2, 1):
            low = [WIDTH + (lane ^ half) if lane & half else lane for lane in range(WIDTH)]
            high = [pick + half for pick in low]
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.fadd(_shuffle(builder, *pair, low), _shuffle(builder, *pair, high)) for pair in pairs]
        return rows[0]

    return _LANES(table), emit


def _before(builder: Any, lanes: Any) -> Any:
    def moved(by: int) -> Any:
        return _shuffle(builder, _ZEROS, lanes, [WIDTH + lane - by for lane in range(WIDTH)])

    lanes = moved(1)
    for by in (1, 2, 4):
        lanes = builder.fadd(lanes, moved(by))
    return lanes


def _least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _any_positive(builder: Any, lanes: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", lanes, _ZEROS), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _exponent(builder: Any, lanes: Any) -> Any:
    biased = builder.lshr(builder.bitcast(lanes, _WHOLES), ir.Constant(_WHOLES, 52))
    return builder.fsub(builder.bitcast(builder.or_(biased, builder.bitcast(_SHIFT, _WHOLES)), _VECTOR), _BIASED_SHIFT)


def _power_of_two(builder: Any, lanes: Any) -> Any:
    biased = builder.bitcast(builder.fadd(lanes, _BIASED_SHIFT), _WHOLES)
    return builder.bitcast(builder.shl(biased, ir.Constant(_WHOLES, 52)), _VECTOR)


spread = _operation(lambda builder, number: number)
fma = _operation(lambda builder, a, b, c: _llvm(builder, "fmuladd", a, b, c))
"""`a * b + c`."""
root = _operation(lambda builder, a: _llvm(builder, "sqrt", a))
larger = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
"""The larger of each pair, or the second where either is NaN."""
smaller = _operation(_least)
rounded = _operation(lambda builder, a: _llvm(builder, "rint", a))
exponent = _operation(_exponent)
"""The base-2 logarithm of positive numbers, rounded down."""
power_of_two = _operation(_power_of_two)
"""For whole numbers from -1022 to 1023."""
where_positive = _operation(lambda builder, a, b, c: builder.select(builder.fcmp_ordered(">", a, _ZEROS), b, c))
"""`b` where `a > 0`, else `c`."""
where_equal = _operation(lambda builder, a, b, c, d: builder.select(builder.fcmp_ordered("==", a, b), c, d))
"""`c` where `a == b`, else `d`."""
absolute = _operation(lambda builder, a: _llvm(builder, "fabs", a))
counting = _operation(lambda builder, first: builder.fadd(first, _VECTOR([float(lane) for lane in range(WIDTH)])))
"""`first`, `first + 1` and so on."""
any_positive = _operation(_any_positive, types.boolean)
total = _operation(lambda builder, a: _fold(builder, a, builder.fadd), types.float64)
least = _operation(lambda builder, a: _fold(builder, a, lambda b, c: _least(builder, b, c)), types.float64)
product = _operation(lambda builder, a: _fold(builder, a, builder.fmul), types.float64)
sum_before = _operation(_before)
"""For each lane, the sum of the lanes before it."""
last = _operation(lambda builder, a: _shuffle(builder, a, a, [WIDTH - 1] * WIDTH))
"""The last lane, in every lane."""


def polynomial(*coefficients: float) -> Any:
    """A compiled function of lanes, from the constant term up. By Estrin's scheme, few steps wait for each other."""

    def build(builder: Any, power: Any) -> Any:
        terms = [_VECTOR([each] * WIDTH) for each in coefficients]
        while len(terms) > 1:
            pairs = itertools.batched(terms, 2, strict=False)
            terms = [_llvm(builder, "fmuladd", *high, power, low) if high else low for low, *high in pairs]
            power = builder.fmul(power, power)
        return terms[0]

    return _operation(build)


def _define(symbol: Any, method: str) -> None:
    @type_callable(symbol)
    def typed(typing: Any) -> Any:
        return lambda a, b: _LANES if _LANES in (a, b) else None

    @lower_builtin(symbol, _LanesType, _LanesType)
    @lower_builtin(symbol, _LanesType, types.Number)
    @lower_builtin(symbol, types.Number, _LanesType)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (_spread(context, builder, *given) for given in zip(args, signature.args, strict=True))
        return getattr(builder, method)(a, b)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
