"""What lets one compiled entry call another on parts of a row, with no copy and without compiling it again."""

from typing import Any

from numba import types
from numba.core import cgutils

from streambayes.compiled.jit import instruction
from streambayes.compiled.spans import ADDRESS, WORD, SpanType, item_pointer, make_span


@instruction
def address_of(typing: Any, row: Any, start: Any) -> Any:
    """Where `row[start]` lies."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(item_pointer(context, builder, row, *args), WORD)

    return types.int64(row, types.intp), emit


def table_finder(item: Any) -> Any:
    """A compiled function from an address, a number of rows and a width to the array of `item` that lies there."""
    kind = SpanType(item, 2)

    @instruction
    def find(typing: Any, address: Any, rows: Any, width: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return make_span(builder, builder.inttoptr(args[0], ADDRESS), list(args[1:]))

        return kind(types.int64, types.intp, types.intp), emit

    return find


def caller(signature: tuple[Any, ...]) -> Any:
    """A compiled function `call(address, arguments)`, for the `SoleEntry.address` of an entry that returns an int."""

    @instruction
    def call(typing: Any, address: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            convention = context.call_conv
            entry = builder.inttoptr(args[0], convention.get_function_type(types.int64, signature).as_pointer())
            given = zip(cgutils.unpack_tuple(builder, args[1]), arguments, signature, strict=True)
            values = [context.cast(builder, *each) for each in given]
            status, result = convention.call_function(builder, entry, types.int64, signature, values)
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return result

        return types.int64(types.int64, arguments), emit

    return call
