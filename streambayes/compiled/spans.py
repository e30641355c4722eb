"""How kernels hold a contiguous array: as a *span*, which is only its address and shape.

A span takes `len`, `shape`, `size`, a `for` loop, whole indexes, and a slice with no step. Unlike in NumPy, **no index
may be negative, and no slice may reach past the end**. That makes the code far shorter than for Numba's own arrays.
"""

import functools
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import NativeValue, infer_getattr, lower_builtin, lower_getattr, models, register_model, unbox

WORD = ir.IntType(64)
ADDRESS = ir.IntType(8).as_pointer()


class SpanType(types.IterableType):
    """Its `item` is a type of number, or a record's `StructType`. Python passes a NumPy array for it."""

    def __init__(self, item: Any, ndim: int) -> None:
        super().__init__(f"span({item}, {ndim})")
        self.item, self.ndim = item, ndim

    @property
    def iterator_type(self) -> Any:
        return _IteratorType(self)

    @property
    def array_type(self) -> Any:
        return types.Array(self.item, self.ndim, "C", readonly=True)

    def indexed(self, count: int) -> Any:
        return self.item if count == self.ndim else SpanType(self.item, self.ndim - count)

    def can_convert_from(self, typing: Any, other: Any) -> Any:
        fits = isinstance(other, types.Array) and other.copy(readonly=True) == self.array_type
        return Conversion.safe if fits else None


class _IteratorType(types.SimpleIteratorType):
    def __init__(self, span: SpanType) -> None:
        super().__init__(f"iter({span})", span.indexed(1))
        self.span = span


def _layout(ndim: int) -> Any:
    return ir.LiteralStructType([ADDRESS, *[WORD] * ndim])


@register_model(SpanType)
class _SpanModel(models.PrimitiveModel):
    def __init__(self, manager: Any, span: SpanType) -> None:
        super().__init__(manager, span, _layout(span.ndim))


@register_model(_IteratorType)
class _IteratorModel(models.StructModel):
    def __init__(self, manager: Any, iterator: _IteratorType) -> None:
        super().__init__(manager, iterator, [("span", iterator.span), ("index", types.EphemeralPointer(types.intp))])


def make_span(builder: Any, address: Any, shape: list[Any]) -> Any:
    span = _layout(len(shape))(ir.Undefined)
    for place, value in enumerate([address, *shape]):
        span = builder.insert_value(span, value, place)
    return span


def labelled(access: Any, label: object) -> Any:
    """Tells LLVM that a load or store shares its memory only with those of the same label.

    A field's label is its name, and that of an array's item is its type.
    """
    add = access.module.add_metadata
    kind = add([str(label), add(["streambayes"]), WORD(0)])
    access.set_metadata("tbaa", add([kind, kind, WORD(0)]))
    return access


def _shape(builder: Any, kind: SpanType, span: Any, first: int = 0) -> list[Any]:
    return [builder.extract_value(span, 1 + axis) for axis in range(first, kind.ndim)]


def size_of(builder: Any, kind: SpanType, span: Any) -> Any:
    return functools.reduce(builder.mul, _shape(builder, kind, span))


def item_pointer(context: Any, builder: Any, kind: SpanType, span: Any, place: Any) -> Any:
    """Counts items from the start, whatever the shape."""
    is_number = isinstance(kind.item, types.Number)
    held = context.get_value_type(kind.item) if is_number else ir.ArrayType(ir.IntType(8), kind.item.size)
    return builder.gep(builder.bitcast(builder.extract_value(span, 0), held.as_pointer()), [place], inbounds=True)


def check_index(context: Any, builder: Any, index: Any, length: Any) -> None:
    if context.enable_boundscheck:
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, length)):
            context.call_conv.return_user_exc(builder, IndexError, (f"out of bounds in {context.fndesc.qualname}",))


def _start(context: Any, builder: Any, kind: SpanType, span: Any, indexes: list[Any]) -> Any:
    place = indexes[0]
    for axis, length in enumerate(_shape(builder, kind, span, 1), 1):
        place = builder.mul(place, length, flags=["nsw"])
        place = builder.add(place, indexes[axis], flags=["nsw"]) if axis < len(indexes) else place
    return item_pointer(context, builder, kind, span, place)


def _indexes(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    (kind, index_kind, *_), (span, index, *_) = signature.args, args
    several = isinstance(index_kind, types.BaseTuple)
    given = zip(cgutils.unpack_tuple(builder, index), index_kind, strict=True) if several else [(index, index_kind)]
    indexes = [context.cast(builder, *each, types.intp) for each in given]
    for axis, each in enumerate(indexes if context.enable_boundscheck else []):
        check_index(context, builder, each, _shape(builder, kind, span)[axis])
    return indexes


def _at(context: Any, builder: Any, kind: SpanType, span: Any, indexes: list[Any]) -> Any:
    pointer = _start(context, builder, kind, span, indexes)
    if len(indexes) < kind.ndim:
        return make_span(builder, builder.bitcast(pointer, ADDRESS), _shape(builder, kind, span, len(indexes)))
    if isinstance(kind.item, types.Number):
        return labelled(builder.load(pointer), kind.item)
    return builder.bitcast(pointer, ADDRESS)


@infer_global(operator.getitem)
class _GetItem(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        span, index = args
        if not isinstance(span, SpanType):
            return None
        count = len(index) if isinstance(index, types.BaseTuple) else 1
        return (span if index == types.slice2_type else span.indexed(count))(span, types.unliteral(index))


@infer_global(operator.setitem)
class _SetItem(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        span, index, _ = args
        count = len(index) if isinstance(index, types.BaseTuple) else 1
        fits = isinstance(span, SpanType) and count == span.ndim and index != types.slice2_type
        return types.none(span, types.unliteral(index), span.item) if fits else None


@infer_global(len)
class _Length(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        return types.intp(*args) if isinstance(args[0], SpanType) else None


@infer_getattr
class _Attributes(AttributeTemplate):
    key = SpanType

    def generic_resolve(self, span: SpanType, name: str) -> Any:  # type: ignore[override]
        return {"shape": types.UniTuple(types.intp, span.ndim), "size": types.intp}.get(name)


@lower_builtin(operator.getitem, SpanType, types.Integer)
@lower_builtin(operator.getitem, SpanType, types.BaseTuple)
def _get(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _at(context, builder, signature.args[0], args[0], _indexes(context, builder, signature, args))


@lower_builtin(operator.getitem, SpanType, types.SliceType)
def _slice(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind, (span, given) = signature.args[0], args
    (length, *rest), start, stop = _shape(builder, kind, span), *(builder.extract_value(given, end) for end in (0, 1))
    stop = builder.select(builder.icmp_signed("<", stop, length), stop, length)
    check_index(context, builder, start, builder.add(stop, WORD(1)))
    address = builder.bitcast(_start(context, builder, kind, span, [start]), ADDRESS)
    return make_span(builder, address, [builder.sub(stop, start), *rest])


@lower_builtin(operator.setitem, SpanType, types.Any, types.Any)
def _set(context: Any, builder: Any, signature: Any, args: Any) -> None:
    kind = signature.args[0]
    pointer = _start(context, builder, kind, args[0], _indexes(context, builder, signature, args))
    if isinstance(kind.item, types.Number):
        labelled(builder.store(args[2], pointer), kind.item)
    else:
        cgutils.raw_memmove(builder, pointer, args[2], WORD(1), kind.item.size)


@lower_builtin(len, SpanType)
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 1)


@lower_getattr(SpanType, "shape")
def _whole_shape(context: Any, builder: Any, kind: SpanType, span: Any) -> Any:
    return cgutils.pack_array(builder, _shape(builder, kind, span))


@lower_getattr(SpanType, "size")
def _size(context: Any, builder: Any, kind: SpanType, span: Any) -> Any:
    return size_of(builder, kind, span)


@lower_builtin("getiter", SpanType)
def _iterate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    iterator = context.make_helper(builder, signature.return_type)
    iterator.span, iterator.index = args[0], cgutils.alloca_once_value(builder, WORD(0))
    return iterator._getvalue()


@lower_builtin("iternext", _IteratorType)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    span, counter = cgutils.unpack_tuple(builder, args[0], 2)
    index = builder.load(counter)
    result.set_valid(valid := builder.icmp_signed("<", index, builder.extract_value(span, 1)))
    with builder.if_then(valid):
        result.yield_(_at(context, builder, signature.args[0].span, span, [index]))
        builder.store(cgutils.increment_index(builder, index), counter)


@unbox(SpanType)
def _from_python(kind: SpanType, given: Any, c: Any) -> Any:
    native = c.unbox(kind.array_type, given)
    array = c.context.make_array(kind.array_type)(c.context, c.builder, native.value)
    span = make_span(c.builder, c.builder.bitcast(array.data, ADDRESS), cgutils.unpack_tuple(c.builder, array.shape))
    return NativeValue(span, native.is_error, native.cleanup)
