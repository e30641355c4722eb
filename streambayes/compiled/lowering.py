"""Teaches Numba to read and write the fields of a struct, which compiled code holds as the address of its table."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, lower_setattr_generic, models, register_model
from numba.np.arrayobj import populate_array

from streambayes.compiled.jit import keep_loops_rolled

WORD = ir.IntType(64)


class StructType(types.Type):
    """`fields` gives each field's place in the table and its type."""

    def __init__(self, name: str, fields: dict[str, tuple[int, Any]]) -> None:
        super().__init__(name)
        self.fields = fields


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: StructType) -> None:
        super().__init__(manager, struct, WORD.as_pointer())


@infer_getattr
class _StructAttributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:  # type: ignore[override]
        return struct.fields[name][1] if name in struct.fields else None


def array_at(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """The contiguous array of this type and shape whose first item is at `data`."""
    array = context.make_array(kind)(context, builder)
    itemsize = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    strides = [WORD(itemsize)]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(size, strides[0]))
    data = builder.bitcast(data, array.data.type)
    return populate_array(array, data, shape, strides, itemsize=itemsize, meminfo=None)._getvalue()


def _word(builder: Any, table: Any, offset: int, holds: Any) -> Any:
    return builder.bitcast(builder.gep(table, [WORD(offset)]), holds.as_pointer())


@lower_getattr_generic(StructType)
def _read(context: Any, builder: Any, struct: StructType, table: Any, name: str) -> Any:
    keep_loops_rolled(builder)
    offset, kind = struct.fields[name]
    if not isinstance(kind, types.Array):
        return builder.load(_word(builder, table, offset, context.get_value_type(kind)))
    data = builder.load(_word(builder, table, offset, context.get_data_type(kind.dtype).as_pointer()))
    shape = [builder.load(_word(builder, table, offset + 1 + axis, WORD)) for axis in range(kind.ndim)]
    return array_at(context, builder, kind, data, shape)


@lower_setattr_generic(StructType)
def _write(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    offset, kind = signature.args[0].fields[name]
    value = context.cast(builder, args[1], signature.args[1], kind)
    builder.store(value, _word(builder, args[0], offset, value.type))
