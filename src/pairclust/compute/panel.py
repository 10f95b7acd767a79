"""The inner loop of a nearest-centroid search, as portable LLVM code.

A panel holds `PANEL` points, one a column, so each point has its own vector lane and no sum crosses lanes. Points and
centroids are rows of words. A word is a float32, or an int32 that holds two int16, which are multiplied twice as fast.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from pairclust.compute.simd import add_adjacent, intrinsic, register_lanes, row_pointers

PANEL, BATCH = 32, 8  # points, and centroids

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), PANEL), ir.VectorType(ir.IntType(32), PANEL)


def _broadcast(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.Constant(ir.VectorType(value.type, PANEL), None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, ir.Constant(_INTEGERS, None))


def _multiply_add(builder: Any, left: Any, right: Any, total: Any) -> Any:
    if total.type == _FLOATS:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{PANEL}f32")
        return builder.call(function, [left, right, total])
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * PANEL) for bits in (16, 32))
    product = builder.mul(*(builder.sext(builder.bitcast(words, narrow), wide) for words in (left, right)))
    return builder.add(total, add_adjacent(builder, product, product, 2 * PANEL))


@intrinsic
def offer_batch(
    _: Any, panel: Any, sizes: Any, centroids: Any, units: Any, starts: Any, batch: Any, best: Any, winners: Any
) -> Any:
    """Score the points against `centroids[c]`, for the `BATCH` int32 numbers c of `batch`.

    For integers, a score is `starts[c]` plus the product, in which a point counts in `sizes` and a centroid in `units`.
    For floats it is minus the squared distance, summed from differences, which stay exact however far from 0 both lie.
    Where it exceeds `best`, it takes that place, and c goes into `winners`.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        points, lanes, _, scales, firsts, numbers, highest, chosen = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args, args, strict=True)
        )
        words = _FLOATS if panel.dtype == types.float32 else _INTEGERS
        points, lanes, highest, chosen = (
            builder.bitcast(array, kind.as_pointer())
            for array, kind in ((points, words), (lanes, _FLOATS), (highest, _FLOATS), (chosen, _INTEGERS))
        )

        def spread(array: Any, at: Any) -> Any:
            return _broadcast(builder, builder.load(builder.gep(array, [at])))

        step = BATCH if register_lanes(context) == 16 else 2  # any more, and the sums no longer fit the registers
        for first in range(0, BATCH, step):
            some = [builder.load(builder.gep(numbers, [cgutils.intp_t(first + at)])) for at in range(step)]
            rows, width = row_pointers(context, builder, signature.args[2], args[2], some)
            sums = [cgutils.alloca_once_value(builder, ir.Constant(words, None)) for _ in some]
            with cgutils.for_range(builder, width) as loop:
                column = builder.load(builder.gep(points, [loop.index]), align=4)
                for row, total in zip(rows, sums, strict=True):
                    left, right = column, spread(row, loop.index)
                    if words == _FLOATS:
                        left = right = builder.fsub(left, right)
                    builder.store(_multiply_add(builder, left, right, builder.load(total)), total)
            score, winner = builder.load(highest, align=4), builder.load(chosen, align=4)
            for number, total in zip(some, map(builder.load, sums), strict=True):
                if words == _FLOATS:
                    total = builder.fneg(total)
                else:
                    unit = builder.fmul(builder.load(lanes, align=4), spread(scales, number))
                    total = _multiply_add(builder, builder.sitofp(total, _FLOATS), unit, spread(firsts, number))
                better = builder.fcmp_ordered(">", total, score)
                score = builder.select(better, total, score)
                winner = builder.select(better, _broadcast(builder, number), winner)
            builder.store(score, highest, align=4)
            builder.store(winner, chosen, align=4)

    return types.void(panel, sizes, centroids, units, starts, batch, best, winners), build
