"""Teaches Numba to read and write the fields of a struct or record, which compiled code holds as an address."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, lower_setattr_generic, models, register_model

from streambayes.compiled.spans import ADDRESS, WORD, SpanType, labelled, make_span


class StructType(types.Type):
    """`fields` gives each field's place in bytes, and its type. Only a record has a `size`."""

    def __init__(self, name: str, fields: dict[str, tuple[int, Any]], size: int = 0) -> None:
        super().__init__(name)
        self.fields, self.size = fields, size


def item_type(dtype: np.dtype) -> Any:
    if not dtype.fields:
        return numba.from_dtype(dtype)
    fields = {name: (field[1], numba.from_dtype(field[0])) for name, field in dtype.fields.items()}
    return StructType(f"record of {', '.join(fields)}", fields, dtype.itemsize)


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: StructType) -> None:
        super().__init__(manager, struct, ADDRESS)


@infer_getattr
class _StructAttributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:  # type: ignore[override]
        return struct.fields[name][1] if name in struct.fields else None


def _pointer(builder: Any, table: Any, offset: int, holds: Any) -> Any:
    return builder.bitcast(builder.gep(table, [WORD(offset)], inbounds=True), holds.as_pointer())


def _fixed(builder: Any, table: Any, offset: int, holds: Any) -> Any:
    """Loads an address or a length. Only Python changes these, so LLVM may keep them in registers."""
    value = builder.load(_pointer(builder, table, offset, holds))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(StructType)
def _read(context: Any, builder: ir.IRBuilder, struct: StructType, table: Any, name: str) -> Any:
    offset, kind = struct.fields[name]
    if isinstance(kind, StructType):
        return _fixed(builder, table, offset, ADDRESS)
    if isinstance(kind, SpanType):
        shape = [_fixed(builder, table, offset + 8 * (1 + axis), WORD) for axis in range(kind.ndim)]
        return make_span(builder, _fixed(builder, table, offset, ADDRESS), shape)
    return labelled(builder.load(_pointer(builder, table, offset, context.get_value_type(kind))), name)


@lower_setattr_generic(StructType)
def _write(context: Any, builder: ir.IRBuilder, signature: Any, args: Any, name: str) -> None:
    offset, kind = signature.args[0].fields[name]
    value = context.cast(builder, args[1], signature.args[1], kind)
    labelled(builder.store(value, _pointer(builder, args[0], offset, value.type)), name)
