"""Vectors of 64 bytes for numba, which LLVM maps onto whatever the processor has.

The solver's loops are short. Left to vectorise them itself, LLVM spends most of the compilation
on checks and remainders, and the processor most of the run. Here the order of every sum is also
fixed, so freshly compiled and cached code give the same bits.

Nothing checks bounds: matrices are bare, and padded by `layout.padded_zeros`.
"""

import operator
from collections.abc import Callable

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .bare import Bare, Generator, Typed, address, members

INT = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype, self.lanes = dtype, 512 // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, vector: Vector) -> None:
        number = ir.FloatType() if vector.dtype == types.float32 else ir.DoubleType()
        super().__init__(manager, vector, ir.VectorType(number, vector.lanes))


def _pick(builder: ir.IRBuilder, vector: ir.Value, lanes: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT, len(lanes))(lanes))


def _repeat(builder: ir.IRBuilder, number: ir.Value, lanes: int) -> ir.Value:
    one = builder.insert_element(ir.VectorType(number.type, lanes)(None), number, INT(0))
    return _pick(builder, one, [0] * lanes)


def _lanewise(result: Vector | types.UniTuple, write: Callable[..., ir.Value]) -> Generator:
    """Numbers are repeated to fill a vector, and tuples of vectors are taken member by member."""
    several = isinstance(result, types.UniTuple)
    vector = result.dtype if several else result

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        def operand(value: ir.Value, kind: types.Type, member: int) -> ir.Value:
            if isinstance(kind, types.UniTuple):
                return builder.extract_value(value, member)
            if isinstance(kind, Vector):
                return value
            return _repeat(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)

        results = [
            write(
                builder,
                *(operand(*pair, member) for pair in zip(values, signature.args, strict=True)),
            )
            for member in range(len(result) if several else 1)
        ]
        return context.make_tuple(builder, result, results) if several else results[0]

    return generate


def _define_operator(symbol: Callable[..., object], name: str) -> None:
    @type_callable(symbol)
    def infer(_: object) -> Callable[[types.Type, types.Type], Vector | None]:
        return lambda a, b: next((kind for kind in (a, b) if isinstance(kind, Vector)), None)

    @lower_builtin(symbol, Vector, Vector)
    @lower_builtin(symbol, Vector, types.Number)
    @lower_builtin(symbol, types.Number, Vector)
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        write = _lanewise(signature.return_type, getattr(ir.IRBuilder, name))
        return write(context, builder, signature, values)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _addresses(
    context: BaseContext,
    builder: ir.IRBuilder,
    signature: Signature,
    values: list[ir.Value],
    lanes: int,
) -> list[ir.Value]:
    """Of the vectors at (matrix, row, start), where the row or the start may be a tuple."""
    rows, starts = (members(builder, values[k], signature.args[k]) for k in (1, 2))
    pointer = ir.VectorType(context.get_data_type(signature.args[0].dtype), lanes).as_pointer()
    places = [address(builder, values[0], (row, start)) for row in rows for start in starts]
    return [builder.bitcast(place, pointer) for place in places]


@intrinsic
def load(_: object, matrix: Bare, row: types.Type, start: types.Type) -> Typed:
    """The vector at matrix[row, start:]. A tuple of rows, or of starts, gives a tuple of them."""
    vector = Vector(matrix.dtype)
    counts = [len(kind) for kind in (row, start) if isinstance(kind, types.BaseTuple)]
    result = types.UniTuple(vector, counts[0]) if counts else vector

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        addresses = _addresses(context, builder, signature, values, vector.lanes)
        loaded = [builder.load(at, align=4) for at in addresses]
        return context.make_tuple(builder, result, loaded) if counts else loaded[0]

    return result(matrix, row, start), generate


@intrinsic
def store(_: object, matrix: Bare, row: types.Type, start: types.Type, value: types.Type) -> Typed:
    """The reverse of `load`."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        addresses = _addresses(context, builder, signature, values, Vector(matrix.dtype).lanes)
        for vector, at in zip(members(builder, values[3], value), addresses, strict=True):
            builder.store(vector, at, align=4)
        return context.get_dummy_value()

    return types.none(matrix, row, start, value), generate


@intrinsic
def zeros(_: object, matrix: Bare) -> Typed:
    """A vector of zeros, of the matrix's type."""
    vector = Vector(matrix.dtype)
    return vector(matrix), lambda context, *_: context.get_constant_null(vector)


@intrinsic
def fma(_: object, a: types.Type, b: types.Type, c: types.Type) -> Typed:
    """a * b + c, of numbers, vectors or tuples of vectors."""

    def write(builder: ir.IRBuilder, *operands: ir.Value) -> ir.Value:
        kind = operands[0].type
        name = f"llvm.fmuladd.v{kind.count}{kind.element.intrinsic_name}"
        signature = ir.FunctionType(kind, [kind] * 3)
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, name), operands
        )

    result = next(
        kind for sort in (types.UniTuple, Vector) for kind in (a, b, c) if isinstance(kind, sort)
    )
    return result(a, b, c), _lanewise(result, write)


def _replace_if(comparison: str) -> Callable[..., ir.Value]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), b, a)


@intrinsic
def at_least(_: object, vector: Vector, bound: types.Type) -> Typed:
    return vector(vector, bound), _lanewise(vector, _replace_if("<"))


@intrinsic
def at_most(_: object, vector: Vector, bound: types.Type) -> Typed:
    return vector(vector, bound), _lanewise(vector, _replace_if(">"))


@intrinsic
def first(_: object, vector: Vector, count: types.Integer) -> Typed:
    """The vector with zeros after its first `count` lanes."""

    def write(builder: ir.IRBuilder, value: ir.Value, counts: ir.Value) -> ir.Value:
        kept = builder.fcmp_ordered("<", value.type(list(map(float, range(vector.lanes)))), counts)
        return builder.select(kept, value, value.type(None))

    return vector(vector, count), _lanewise(vector, write)


@intrinsic
def power_of_two(_: object, exponent: Vector) -> Typed:
    """Of whole float32 numbers from -126 to 127."""

    def write(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        integers = ir.VectorType(INT, exponent.lanes)
        biased = builder.add(builder.fptosi(value, integers), integers([127] * exponent.lanes))
        return builder.bitcast(builder.shl(biased, integers([23] * exponent.lanes)), value.type)

    return exponent(exponent), _lanewise(exponent, write)


@intrinsic
def total(_: object, vector: Vector) -> Typed:
    """The sum of the lanes, as a float64."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: list[ir.Value]
    ) -> ir.Value:
        value, lanes = values[0], list(range(vector.lanes))
        while half := len(lanes) // 2:
            value = builder.fadd(
                _pick(builder, value, lanes[:half]), _pick(builder, value, lanes[half:])
            )
            lanes = lanes[:half]
        return context.cast(
            builder, builder.extract_element(value, INT(0)), vector.dtype, types.float64
        )

    return types.float64(vector), generate
