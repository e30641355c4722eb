"""Records of numbers and arrays that Python and kernels share.

A kernel gets a struct as one address, so a call costs the same however many arrays it holds. Python owns the memory:
it sizes the arrays by named dimensions, and checks them when they are loaded, since kernels check no bounds.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)
from numba.np.arrayobj import populate_array

from streambayes.compiled.jit import instruction, keep_loops_rolled
from streambayes.compiled.lanes import WIDTH, padded
from streambayes.migrations import is_absent

_WORD = ir.IntType(64)


@dataclass
class _Field:
    dtype: type
    dimensions: tuple[str, ...]
    stored: bool
    default: float = 0
    struct: "type[Struct] | None" = None
    offset: int = 0
    is_setting: bool = False

    @property
    def numba_type(self) -> Any:
        number = types.float64 if self.dtype is np.float64 else types.int64
        if self.struct:
            return self.struct.numba_type
        return types.Array(number, len(self.dimensions), "C") if self.dimensions else number


def reals(*dimensions: str, stored: bool = True) -> np.ndarray:
    """An array of floats. What is not `stored` is scratch, or follows from the settings."""
    return _Field(np.float64, dimensions, stored)  # type: ignore[return-value]


def wholes(*dimensions: str, stored: bool = True) -> np.ndarray:
    return _Field(np.int64, dimensions, stored)  # type: ignore[return-value]


def real(default: float = 0.0, stored: bool = True) -> float:
    return _Field(np.float64, (), stored, default)  # type: ignore[return-value]


def whole(default: int = 0, stored: bool = True) -> int:
    return _Field(np.int64, (), stored, default)  # type: ignore[return-value]


def setting(default: Any) -> Any:
    """A number that is chosen when the struct is made, and is not stored. It is a float if its default is."""
    return _Field(np.float64 if isinstance(default, float) else np.int64, (), False, default, is_setting=True)


def part(struct: "type[Struct]") -> Any:
    """Another struct."""
    return _Field(np.int64, (), False, struct=struct)


class Struct:
    """A subclass declares its fields. An instance has a table with each number, and each array's address and shape."""

    numba_type: ClassVar[Any]
    defaults: ClassVar[dict[str, Any]]
    """Of the fields that are settings."""
    _fields: ClassVar[dict[str, _Field]]
    _words: ClassVar[int]

    def __init_subclass__(cls) -> None:
        cls._fields = {name: field for name, field in vars(cls).items() if isinstance(field, _Field)}
        cls.defaults = {name: field.default for name, field in cls._fields.items() if field.is_setting}
        cls._words = 0
        for name, field in cls._fields.items():
            field.offset = cls._words
            cls._words += 1 + len(field.dimensions)
            if not field.dimensions and not field.struct:
                setattr(cls, name, _number(field))
        layout = tuple((name, field.offset, field.numba_type) for name, field in cls._fields.items())
        cls.numba_type = _StructType(cls.__name__, layout)

    def __init__(self, **given: Any) -> None:
        self._table = np.zeros(self._words, np.int64)
        self._sizes: dict[str, int] = {}
        self.address: int = self._table.ctypes.data
        for name, field in self._fields.items():
            if field.struct:
                self._table[field.offset] = given[name].address
            if not field.dimensions and (field.default or name in given):
                setattr(self, name, given.get(name, field.default))

    def resize(self, **sizes: int) -> None:
        """Grows the arrays, which keep their contents. Each starts on a cache line."""
        if sizes == self._sizes:
            return
        arrays, size = self._layout(**sizes)
        memory = np.zeros(size // 8 + WIDTH)
        address = memory.ctypes.data
        skipped = -address % (8 * WIDTH)
        table, own = self._table.tolist(), vars(self)
        for name, field, shape, start in arrays:
            array: np.ndarray = np.ndarray(shape, field.dtype, memory, skipped + start)
            if field.stored and name in own and (old := own[name]).size:
                array[tuple(map(slice, old.shape))] = old
            own[name] = array
            table[field.offset : field.offset + 1 + len(shape)] = address + skipped + start, *shape
        self._table[:] = table
        self._sizes, self._memory = sizes, memory

    @classmethod
    def cost(cls, **sizes: int) -> int:
        """The bytes that the arrays take at these sizes."""
        return cls._layout(**sizes)[1]

    @classmethod
    @functools.lru_cache(maxsize=1024)
    def _layout(cls, **sizes: int) -> tuple[list[tuple[str, _Field, tuple[int, ...], int]], int]:
        """Each array with its shape and first byte, and the bytes of them all."""
        arrays, end = [], 0
        for name, field in cls._fields.items():
            if field.dimensions:
                shape = tuple(sizes[dimension] for dimension in field.dimensions)
                arrays.append((name, field, shape, end))
                end += 8 * padded(math.prod(shape))
        return arrays, end

    def state(self) -> dict[str, Any]:
        return {
            name: getattr(self, name).copy() if field.dimensions else getattr(self, name)
            for name, field in self._fields.items()
            if field.stored
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Takes the `state` of a struct of the same sizes. A field that an older format lacks keeps its first value."""
        for name, field in self._fields.items():
            if not field.stored or is_absent(state[name]):
                continue
            value, own = np.asarray(state[name]), getattr(self, name)
            if value.dtype != field.dtype or value.shape != np.shape(own):
                raise ValueError(f"{name} is {value.dtype} {value.shape}, which does not fit the model")
            if field.dimensions:
                own[...] = value
            else:
                setattr(self, name, value)


def _number(field: _Field) -> property:
    def read(struct: Struct) -> Any:
        return struct._table.view(field.dtype).item(field.offset)

    def write(struct: Struct, value: Any) -> None:
        struct._table.view(field.dtype)[field.offset] = value

    return property(read, write)


def finder(struct: type[Struct]) -> Any:
    """A compiled function from an address to the struct that lies there."""

    @instruction
    def find(typing: Any, address: Any) -> Any:
        return struct.numba_type(types.int64), lambda _, builder, __, args: builder.inttoptr(
            args[0], _WORD.as_pointer()
        )

    return find


def switch(cases: Sequence[tuple[type[Struct], Any]]) -> Any:
    """A compiled function `call(case, address, a, b)`, for structs whose kind is known only at run time.

    A case is a kind of struct with its kernel, or None. `call` gives the kernel the struct at `address`, `a` and `b`.
    """

    @instruction
    def call(typing: Any, case: Any, address: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            for index, (struct, kernel) in enumerate(cases):
                if kernel is not None:
                    kind = typing.resolve_value_type(kernel)
                    typed = kind.get_call_type(typing, (struct.numba_type, a, b), {})
                    with builder.if_then(builder.icmp_signed("==", args[0], _WORD(index))):
                        table = builder.inttoptr(args[1], _WORD.as_pointer())
                        context.get_function(kind, typed)(builder, (table, *args[2:]))

        return types.none(types.int64, types.int64, a, b), emit

    return call


class _StructType(types.Type):
    def __init__(self, name: str, layout: tuple[tuple[str, int, Any], ...]) -> None:
        super().__init__(name)
        self.fields = {field: (offset, kind) for field, offset, kind in layout}


@register_model(_StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: _StructType) -> None:
        super().__init__(manager, struct, _WORD.as_pointer())


@infer_getattr
class _StructAttributes(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct: _StructType, name: str) -> Any:  # type: ignore[override]
        return struct.fields[name][1] if name in struct.fields else None


def _word(builder: Any, table: Any, offset: int, holds: Any) -> Any:
    return builder.bitcast(builder.gep(table, [_WORD(offset)]), holds.as_pointer())


@lower_getattr_generic(_StructType)
def _read(context: Any, builder: Any, struct: _StructType, table: Any, name: str) -> Any:
    keep_loops_rolled(builder)
    offset, kind = struct.fields[name]
    if not isinstance(kind, types.Array):
        return builder.load(_word(builder, table, offset, context.get_value_type(kind)))
    array = context.make_array(kind)(context, builder)
    data = builder.load(_word(builder, table, offset, array.data.type))
    shape = [builder.load(_word(builder, table, offset + 1 + axis, _WORD)) for axis in range(kind.ndim)]
    strides = [_WORD(8)]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(size, strides[0]))
    return populate_array(array, data, shape, strides, itemsize=8, meminfo=None)._getvalue()


@lower_setattr_generic(_StructType)
def _write(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    offset, kind = signature.args[0].fields[name]
    value = context.cast(builder, args[1], signature.args[1], kind)
    builder.store(value, _word(builder, args[0], offset, value.type))
