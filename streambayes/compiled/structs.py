"""Named numbers and arrays that Python and kernels share, and that store themselves by name.

A kernel gets a struct as one address, so a call costs the same however many arrays it holds. Python owns the memory:
it sizes the arrays by named dimensions, and checks them when they are loaded, since kernels check no bounds.
"""

import array
import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from struct import Struct as Packing
from typing import Any, ClassVar

import numba
import numpy as np

from streambayes.compiled.blocks import Block, Memory, Move, blocks_for, size_of
from streambayes.compiled.jit import instruction
from streambayes.compiled.lowering import StructType, item_type
from streambayes.compiled.spans import ADDRESS, WORD, SpanType
from streambayes.migrations import is_absent

_REAL = Packing("d")


@dataclass
class _Field:
    dtype: Any
    dimensions: tuple[str, ...]
    stored: bool
    default: Any = 0
    struct: type[Struct] | None = None
    offset: int = 0
    is_setting: bool = False

    def __set_name__(self, _: type, name: str) -> None:
        self.name = name

    def __get__(self, struct: Struct | None, _: type | None = None) -> Any:
        """An array gets its NumPy view when Python first asks for it. Most are used by kernels alone."""
        if struct is None:
            return self
        (memory, address), (start, *shape) = struct._memory[self.name], struct._wholes[self.words]
        view = vars(struct)[self.name] = np.ndarray(shape, self.dtype, memory, start - address)
        return view

    @functools.cached_property
    def words(self) -> slice:
        """Where a struct's table has the array's address and shape."""
        return slice(self.offset, self.offset + 1 + len(self.dimensions))

    def reader(self) -> Callable[[Struct], Any]:
        """Gives the field's state."""
        value = operator.attrgetter(self.name)
        if self.struct or np.dtype(self.dtype).names:
            return lambda struct: state_of(value(struct))
        return (lambda struct: value(struct).copy()) if self.dimensions else value

    @property
    def numba_type(self) -> Any:
        if self.struct:
            return self.struct.numba_type
        if self.dimensions:
            return SpanType(item_type(np.dtype(self.dtype)), len(self.dimensions))
        return numba.float64 if self.dtype is np.float64 else numba.int64


def reals(*dimensions: str, stored: bool = True, default: float = 0.0) -> np.ndarray:
    """An array of floats. What is not `stored` is scratch, or follows from the settings."""
    return _Field(np.float64, dimensions, stored, default)  # type: ignore[return-value]


def wholes(*dimensions: str, stored: bool = True, dtype: type = np.int64) -> np.ndarray:
    return _Field(dtype, dimensions, stored)  # type: ignore[return-value]


def real(default: float = 0.0, stored: bool = True) -> float:
    return _Field(np.float64, (), stored, default)  # type: ignore[return-value]


def whole(default: int = 0, stored: bool = True, dtype: type = np.int64) -> int:
    """A narrower `dtype` saves room in an array of `records`."""
    return _Field(dtype, (), stored, default)  # type: ignore[return-value]


def records(struct: type[Struct], *dimensions: str, stored: bool = True) -> np.ndarray:
    """An array of structs that hold only numbers. Kernels write `array[index].name`, and Python `array["name"]`."""
    blank = struct.blank()
    return _Field(blank.dtype, dimensions, stored, blank)  # type: ignore[return-value]


def setting(default: Any) -> Any:
    """A number that is chosen when the struct is made, and is not stored. It is a float if its default is."""
    return _Field(np.float64 if isinstance(default, float) else np.int64, (), False, default, is_setting=True)


def part(struct: type[Struct]) -> Any:
    """A struct that is given to this one. Its owner sizes and stores it."""
    return _Field(np.int64, (), False, struct=struct)


def own[S: Struct](struct: type[S]) -> S:
    """A struct that this one makes, sizes and stores."""
    return _Field(np.int64, (), True, struct=struct)  # type: ignore[return-value]


class Struct:
    """A subclass declares its fields. An instance has a table with each number, and each array's address and shape."""

    numba_type: ClassVar[Any]
    defaults: ClassVar[dict[str, Any]]
    """Of the fields that are settings."""
    _fields: ClassVar[dict[str, _Field]] = {}
    _words: ClassVar[int] = 0
    _dimensions: ClassVar[tuple[str, ...]]
    _owned: ClassVar[dict[str, type[Struct]]]
    _parts: ClassVar[list[str]]

    def __init_subclass__(cls) -> None:
        added = {name: field for name, field in vars(cls).items() if isinstance(field, _Field)}
        for name, field in added.items():
            field.offset = cls._words
            cls._words += 1 + len(field.dimensions)
            if not field.dimensions and not field.struct:
                setattr(cls, name, _number(field))
        fields = cls._fields = cls._fields | added
        cls.defaults = {name: field.default for name, field in fields.items() if field.is_setting}
        cls._dimensions = tuple({name: None for field in fields.values() for name in field.dimensions})
        cls._owned = {name: field.struct for name, field in fields.items() if field.struct and field.stored}
        cls._parts = [name for name, field in fields.items() if field.struct and not field.stored]
        layout = {name: (8 * field.offset, field.numba_type) for name, field in fields.items()}
        cls.numba_type = StructType(f"{cls.__module__}.{cls.__name__}", layout)

    def __init__(self, **given: Any) -> None:
        """Takes the `part`s, and numbers other than the defaults."""
        parts = {name: given.pop(name) for name in self._parts if name in given}
        self._wholes = wholes = self._first_table(**given)[:]
        self._sizes: tuple[int, ...] | None = None
        self._memory: dict[str, Memory] = {}  # Each array's block.
        self.address: int = wholes.buffer_info()[0]
        for name, struct in self._owned.items():
            parts[name] = struct()
        for name, part in parts.items():
            setattr(self, name, part)
            wholes[self._fields[name].offset] = part.address

    @classmethod
    @functools.lru_cache(maxsize=256)
    def _first_table(cls, **given: Any) -> array.array[int]:
        table = np.zeros(cls._words, np.int64)
        for name, field in cls._fields.items():
            if not field.dimensions:
                view = table.view(np.float64 if field.dtype is np.float64 else np.int64)
                view[field.offset] = given.get(name, field.default)
        return array.array("q", table.tobytes())

    @classmethod
    def blank(cls) -> np.ndarray:
        """The fields' first values, as one NumPy record."""
        dtype = np.dtype([(name, field.dtype) for name, field in cls._fields.items()], align=True)
        return np.array(tuple(field.default for field in cls._fields.values()), dtype)

    def resize(self, sizes: Mapping[str, int]) -> None:
        """Resizes the arrays. Those that are stored keep their contents. Each starts on a cache line."""
        for name in self._owned:
            getattr(self, name).resize(sizes)
        new = tuple(map(sizes.__getitem__, self._dimensions))
        if new == self._sizes:
            return
        table, memory, (blocks, shapes) = self._wholes, self._memory, self._plan(self._sizes, new)
        for block in blocks:
            for name in vars(self).keys() & block.names if memory else ():
                delattr(self, name)
            memory |= dict.fromkeys(block.names, block.place(table, memory))
        for word, size in shapes:
            table[word] = size
        self._sizes = new

    @classmethod
    def cost(cls, **sizes: int) -> int:
        """The bytes that the arrays take at these sizes."""
        own = sum(
            size_of(field.dtype, tuple(map(sizes.__getitem__, field.dimensions)))
            for field in cls._fields.values()
            if field.dimensions
        )
        return own + sum(struct.cost(**sizes) for struct in cls._owned.values())

    @classmethod
    @functools.lru_cache(maxsize=512)
    def _plan(cls, old: tuple[int, ...] | None, new: tuple[int, ...]) -> tuple[list[Block], list[tuple[int, int]]]:
        """The blocks of the arrays whose shape changes, and the words of the table that get another size."""
        sizes, before = (dict(zip(cls._dimensions, each or (), strict=False)) for each in (new, old))
        moves = []
        for name, field in cls._fields.items():
            shape, earlier = (tuple(each.get(size, -1) for size in field.dimensions) for each in (sizes, before))
            if shape != earlier:
                default = np.asarray(field.default, field.dtype)
                kept = earlier if field.stored and min(earlier) > 0 else None
                moves.append(Move(name, field.offset, field.dimensions, shape, kept, default))
        shapes = [(word, n) for move in moves for word, n in enumerate(move.shape, move.word + 1) if n or old]
        return blocks_for(moves), shapes

    def state(self) -> dict[str, Any]:
        return {name: read(self) for name, read in self._readers()}

    @classmethod
    @functools.cache
    def _readers(cls) -> list[tuple[str, Callable[[Struct], Any]]]:
        return [(name, field.reader()) for name, field in cls._fields.items() if field.stored]

    def restore(self, state: Mapping[str, Any]) -> None:
        """Takes the `state` of a struct of the same sizes. A field that an older format lacks keeps its first value."""
        for name, field in self._fields.items():
            if not field.stored or is_absent(state[name]):
                continue
            if field.struct:
                getattr(self, name).restore(state[name])
            elif field.dimensions:
                restore_array(getattr(self, name), state[name], name)
            else:
                restore_array(number := np.array(getattr(self, name)), state[name], name)
                setattr(self, name, number)


def state_of(value: Any) -> Any:
    """A copy of a field, as plain values and arrays."""
    if isinstance(value, np.ndarray):
        return {name: value[name].copy() for name in value.dtype.names} if value.dtype.names else value.copy()
    return value.state() if isinstance(value, Struct) else value


def restore_array(array: np.ndarray, state: Any, name: str) -> None:
    """Fills an array from what `state_of` gave for one of the same type and shape."""
    if array.dtype.names:
        for field in array.dtype.names:
            if not is_absent(state[field]):
                restore_array(array[field], state[field], field)
        return
    stored = np.asarray(state)
    if stored.dtype != array.dtype or stored.shape != array.shape:
        raise ValueError(f"{name} is {stored.dtype} {stored.shape}, which does not fit the model")
    array[...] = stored


def _number(field: _Field) -> property:
    word, byte = field.offset, 8 * field.offset

    def read_real(struct: Struct) -> float:
        return _REAL.unpack_from(struct._wholes, byte)[0]

    def write_real(struct: Struct, value: Any) -> None:
        _REAL.pack_into(struct._wholes, byte, float(value))

    def read_whole(struct: Struct) -> int:
        return struct._wholes[word]

    def write_whole(struct: Struct, value: Any) -> None:
        struct._wholes[word] = int(value)

    return property(read_real, write_real) if field.dtype is np.float64 else property(read_whole, write_whole)


def finder(struct: type[Struct]) -> Any:
    """A compiled function from an address to the struct that lies there."""

    @instruction
    def find(typing: Any, address: Any) -> Any:
        return struct.numba_type(numba.int64), lambda _, builder, __, args: builder.inttoptr(args[0], ADDRESS)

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
                    with builder.if_then(builder.icmp_signed("==", args[0], WORD(index))):
                        table = builder.inttoptr(args[1], ADDRESS)
                        context.get_function(kind, typed)(builder, (table, *args[2:]))

        return numba.types.none(numba.types.int64, numba.types.int64, a, b), emit

    call.callees = [each for case in cases for each in case if each is not None]  # The cache watches their files.
    return call
