"""Arrays cut down to an address and a shape, for helpers to pass among themselves.

numba hands an array over as seven or more values, and tests each index for a negative sign. In
the solver's short loops, that is much of both the compilation and the run.
"""

import operator
from collections.abc import Callable, Sequence
from typing import TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import (
    intrinsic,
    lower_builtin,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
)

Generator: TypeAlias = Callable[[BaseContext, ir.IRBuilder, Signature, list[ir.Value]], ir.Value]
# What an intrinsic answers to its arguments' types: its signature, and what writes its code.
Typed: TypeAlias = tuple[Signature, Generator]


class Bare(types.Type):
    """To a helper it is an array that is indexed number by number, from 0."""

    def __init__(self, array: types.Array) -> None:
        assert array.layout == "C"
        self.dtype, self.ndim = array.dtype, array.ndim
        super().__init__(f"Bare({self.dtype}, {self.ndim})")


@register_model(Bare)
class _BareModel(models.StructModel):
    def __init__(self, manager: object, kind: Bare) -> None:
        shape = types.UniTuple(types.intp, kind.ndim)
        super().__init__(manager, kind, [("data", types.CPointer(kind.dtype)), ("shape", shape)])


make_attribute_wrapper(Bare, "shape", "shape")


@intrinsic
def bare(_: object, given: types.Type) -> Typed:
    """An array, or a named tuple of them, made bare. The caller must keep the original alive."""
    several = isinstance(given, types.BaseTuple)
    arrays = list(given) if several else [given]
    kinds = [Bare(array) for array in arrays]
    result = types.BaseTuple.from_types(kinds, given.instance_class) if several else kinds[0]

    def generate(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: list[ir.Value]
    ) -> ir.Value:
        made = []
        for array, value in zip(arrays, members(builder, values[0], given), strict=True):
            whole = context.make_array(array)(context, builder, value)
            made.append(cgutils.make_anonymous_struct(builder, [whole.data, whole.shape]))
        return context.make_tuple(builder, result, made) if several else made[0]

    return result(given), generate


def members(builder: ir.IRBuilder, value: ir.Value, kind: types.Type) -> list[ir.Value]:
    """Those of a tuple, or else the value alone."""
    return cgutils.unpack_tuple(builder, value) if isinstance(kind, types.BaseTuple) else [value]


def address(builder: ir.IRBuilder, array: ir.Value, indices: Sequence[ir.Value]) -> ir.Value:
    # Loops that index bare arrays are short, or in vectors already: LLVM is not to unroll them.
    builder.function.attributes.add("optsize")
    offset, *rest = (builder.zext(index, cgutils.intp_t) for index in indices)
    for axis, index in enumerate(rest, 1):
        offset = builder.add(builder.mul(offset, builder.extract_value(array, [1, axis])), index)
    return builder.gep(builder.extract_value(array, 0), [offset], inbounds=True)


def _indexes_a_number(array: types.Type, index: types.Type) -> bool:
    return isinstance(array, Bare) and array.ndim == (
        len(index) if isinstance(index, types.BaseTuple) else 1
    )


@type_callable(operator.getitem)
def _type_of_item(_: object) -> Callable[..., types.Type | None]:
    return lambda array, index: array.dtype if _indexes_a_number(array, index) else None


@type_callable(operator.setitem)
def _type_of_setting(_: object) -> Callable[..., types.Type | None]:
    return lambda array, index, value: types.none if _indexes_a_number(array, index) else None


@lower_builtin(operator.getitem, Bare, types.Any)
def _get(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
) -> ir.Value:
    at = address(builder, values[0], members(builder, values[1], signature.args[1]))
    return context.unpack_value(builder, signature.return_type, at)


@lower_builtin(operator.setitem, Bare, types.Any, types.Any)
def _set(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
) -> ir.Value:
    array, index, given = signature.args
    at = address(builder, values[0], members(builder, values[1], index))
    context.pack_value(
        builder, array.dtype, context.cast(builder, values[2], given, array.dtype), at
    )
    return context.get_dummy_value()
