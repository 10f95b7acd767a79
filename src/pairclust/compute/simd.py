"""Vector instructions that Numba does not find by itself, as portable LLVM code.

Rows are int16 and padded to a multiple of `ROW_ALIGN`. On x86 the multiply-and-add below becomes one instruction.
Numba's cache does not see edits to this file: after one, delete the `__pycache__` folders.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from pairclust.compute.jit import kernel

ROW_ALIGN = 32
TILE = 4

# Callers leave out an intrinsic's first parameter, which its type does not say.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic
_I16, _I32 = ir.IntType(16), ir.IntType(32)


def register_lanes(context: Any) -> int:
    """How many int32 fit one register of the target."""
    return 16 if "+avx512bw" in context.codegen().magic_tuple()[2] else 8


def _pick(builder: Any, left: Any, right: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_I32, len(lanes)), lanes))


def add_adjacent(builder: Any, left: Any, right: Any, count: int) -> Any:
    """Sums of adjacent lanes, over the first `count` lanes of `left` followed by `right`."""
    return builder.add(_pick(builder, left, right, range(0, count, 2)), _pick(builder, left, right, range(1, count, 2)))


def _products(builder: Any, lefts: list[Any], rights: list[Any], width: Any, lanes: int) -> list[Any]:
    """For each left and each right row, a vector whose lanes add up to their dot product."""
    narrow, wide = ir.VectorType(_I16, 2 * lanes), ir.VectorType(_I32, 2 * lanes)
    zero = ir.Constant(ir.VectorType(_I32, lanes), None)
    sums = [cgutils.alloca_once_value(builder, zero) for _ in range(len(lefts) * len(rights))]
    with cgutils.for_range_slice(builder, width.type(0), width, width.type(2 * lanes)) as (at, _):

        def load(row: Any) -> Any:
            return builder.sext(
                builder.load(builder.bitcast(builder.gep(row, [at]), narrow.as_pointer()), align=2), wide
            )

        loaded = [load(row) for row in rights]
        for i, left in enumerate(map(load, lefts)):
            for j, right in enumerate(loaded):
                product, total = builder.mul(left, right), sums[i * len(rights) + j]
                builder.store(
                    builder.add(builder.load(total), add_adjacent(builder, product, product, 2 * lanes)), total
                )
    return [builder.load(total) for total in sums]


def _totals(builder: Any, vectors: list[Any]) -> Any:
    """One vector that holds the total of each of `vectors`."""
    wanted = len(vectors)
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [add_adjacent(builder, left, right, 2 * left.type.count) for left, right in pairs]
    (vector,) = vectors
    while vector.type.count > wanted:
        vector = add_adjacent(builder, vector, vector, vector.type.count)
    return vector


def _spread(builder: Any, four: Any, source: Callable[[int], int]) -> Any:
    """A vector with a lane for each product of a tile, each holding one of a tuple of `four`."""
    vector = ir.Constant(ir.VectorType(_I32, TILE), None)
    for lane, value in enumerate(cgutils.unpack_tuple(builder, four)):
        vector = builder.insert_element(vector, value, _I32(lane))
    return _pick(builder, vector, vector, map(source, range(TILE * TILE)))


def row_pointers(context: Any, builder: Any, kind: Any, array: Any, numbers: list[Any]) -> tuple[list[Any], Any]:
    """Pointers to some rows of a C-ordered matrix, and its width."""
    matrix = context.make_array(kind)(context, builder, array)
    width = builder.extract_value(matrix.shape, 1)
    numbers = [number if number.type == width.type else builder.sext(number, width.type) for number in numbers]
    return [builder.gep(matrix.data, [builder.mul(number, width)]) for number in numbers], width


@kernel
def four_from(start: int, stop: int) -> tuple[int, int, int, int]:
    """A tile's rows. At the edge the last is repeated."""
    return start, min(start + 1, stop - 1), min(start + 2, stop - 1), min(start + 3, stop - 1)


@intrinsic
def dot(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """`left[i] @ right[j]` as int32."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lefts, width = row_pointers(context, builder, signature.args[0], args[0], [args[1]])
        rights, _ = row_pointers(context, builder, signature.args[2], args[2], [args[3]])
        (vector,) = _products(builder, lefts, rights, width, register_lanes(context))
        while (half := vector.type.count // 2) > 0:
            vector = builder.add(*(_pick(builder, vector, vector, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(vector, _I32(0))

    return types.int32(left, i, right, j), build


@intrinsic
def tile(_: Any, left: Any, i: Any, right: Any, j: Any, left_bars: Any, right_bars: Any, out: Any) -> Any:
    """Write the 4 x 4 products of rows `left[i[a]]` and `right[j[b]]` to `out[4 * a + b]`.

    Returns a mask whose bit `4 * a + b` is set if that product reaches `left_bars[a]` or `right_bars[b]`.
    Rows and bars are tuples of four, but `right_bars` may be None.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lefts, width = row_pointers(
            context, builder, signature.args[0], args[0], cgutils.unpack_tuple(builder, args[1])
        )
        rights, _ = row_pointers(context, builder, signature.args[2], args[2], cgutils.unpack_tuple(builder, args[3]))
        lanes = register_lanes(context)
        step = lanes // TILE  # left rows at a time: any more, and the sums no longer fit the registers
        parts = [
            _totals(builder, _products(builder, lefts[at : at + step], rights, width, lanes))
            for at in range(0, TILE, step)
        ]
        scores = _pick(builder, parts[0], parts[-1], range(TILE * TILE))
        target = context.make_array(signature.args[6])(context, builder, args[6]).data
        builder.store(scores, builder.bitcast(target, scores.type.as_pointer()), align=4)
        reached = builder.icmp_signed(">=", scores, _spread(builder, args[4], lambda lane: lane // TILE))
        if signature.args[5] is not types.none:
            theirs = _spread(builder, args[5], lambda lane: lane % TILE)
            reached = builder.or_(reached, builder.icmp_signed(">=", scores, theirs))
        return builder.zext(builder.bitcast(reached, _I16), ir.IntType(64))

    return types.int64(left, i, right, j, left_bars, right_bars, out), build


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return mask(mask), build


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any) -> Any:
    """Start to fetch a row of a C-ordered matrix into the cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (start,), width = row_pointers(context, builder, signature.args[0], args[0], [args[1]])
        per_line = 512 // signature.args[0].dtype.bitwidth
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(per_line)) as (at, _):
            builder.call(
                fetch, [builder.bitcast(builder.gep(start, [at]), cgutils.voidptr_t), _I32(0), _I32(2), _I32(1)]
            )

    return types.void(matrix, row), build
