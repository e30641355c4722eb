"""`range` in kernels. Numba's own divides to count the steps, and takes a hundred instructions for each loop."""

from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model, type_callable

from streambayes.compiled.spans import WORD


class _RangeType(types.SimpleIteratorType):
    """It is its own iterator, so it serves for one loop."""


_RANGE = _RangeType("plain range", types.intp)


@register_model(_RangeType)
class _RangeModel(models.StructModel):
    def __init__(self, manager: Any, kind: _RangeType) -> None:
        fields = [("counter", types.EphemeralPointer(types.intp)), ("stop", types.intp), ("step", types.intp)]
        super().__init__(manager, kind, fields)


def _plain_range(*ends: int) -> range:
    return range(*ends)


@type_callable(_plain_range)
def _typed(typing: Any) -> Any:
    def signature(*ends: Any) -> Any:
        are_whole = all(isinstance(end, types.Integer | types.Boolean) for end in ends)
        return _RANGE(*[types.intp] * len(ends)) if are_whole else None

    return lambda a, b=None, c=None: signature(*(end for end in (a, b, c) if end is not None))


@lower_builtin(_plain_range, types.VarArg(types.intp))
def _begin(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    start, stop, step = ((WORD(0), *args, WORD(1)) if len(args) == 1 else (*args, WORD(1)))[:3]
    return cgutils.make_anonymous_struct(builder, [cgutils.alloca_once_value(builder, start), stop, step])


@lower_builtin("iternext", _RangeType)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    counter, stop, step = cgutils.unpack_tuple(builder, args[0], 3)
    index, rises = builder.load(counter), builder.icmp_signed(">", step, WORD(0))
    result.set_valid(builder.select(rises, *(builder.icmp_signed(sign, index, stop) for sign in "<>")))
    result.yield_(index)
    builder.store(builder.add(index, step, flags=["nsw"]), counter)


@register_pass(mutates_CFG=False, analysis_only=False)
class PlainRanges(FunctionPass):
    _name = "plain_ranges"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                if isinstance(assignment.value, ir.Global) and assignment.value.value is range:
                    assignment.value = ir.Global("plain_range", _plain_range, assignment.loc)
        return True
