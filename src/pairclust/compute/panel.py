"""The inner loop of a nearest-centroid search in float32, as portable LLVM code.

A panel holds `PANEL` points, one a column, so each point has its own vector lane and no sum crosses lanes.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from pairclust.compute.simd import intrinsic, register_lanes, row_pointers

PANEL, BATCH = 32, 8  # points, and centroids

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), PANEL), ir.VectorType(ir.IntType(32), PANEL)


def _broadcast(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.Constant(ir.VectorType(value.type, PANEL), None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, ir.Constant(_INTEGERS, None))


@intrinsic
def offer_batch(_: Any, panel: Any, centroids: Any, starts: Any, batch: Any, best: Any, winners: Any) -> Any:
    """Score the points against `centroids[c]`, for the `BATCH` int32 numbers c of `batch`.

    A score is `starts[c]` plus the product. Where it exceeds `best`, it takes that place, and c goes into `winners`.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        points, _, firsts, numbers, highest, chosen = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args, args, strict=True)
        )
        highest, chosen = (
            builder.bitcast(highest, _FLOATS.as_pointer()),
            builder.bitcast(chosen, _INTEGERS.as_pointer()),
        )
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        multiply_add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{PANEL}f32")
        step = BATCH if register_lanes(context) == 16 else 2  # any more, and the sums no longer fit the registers
        for first in range(0, BATCH, step):
            some = [builder.load(builder.gep(numbers, [cgutils.intp_t(first + at)])) for at in range(step)]
            rows, width = row_pointers(context, builder, signature.args[1], args[1], some)
            sums = [_broadcast(builder, builder.load(builder.gep(firsts, [number]))) for number in some]
            sums = [cgutils.alloca_once_value(builder, start) for start in sums]
            with cgutils.for_range(builder, width) as loop:
                column = builder.load(builder.gep(builder.bitcast(points, _FLOATS.as_pointer()), [loop.index]), align=4)
                for row, total in zip(rows, sums, strict=True):
                    value = _broadcast(builder, builder.load(builder.gep(row, [loop.index])))
                    builder.store(builder.call(multiply_add, [column, value, builder.load(total)]), total)
            score, winner = builder.load(highest, align=4), builder.load(chosen, align=4)
            for number, total in zip(some, map(builder.load, sums), strict=True):
                better = builder.fcmp_ordered(">", total, score)
                score = builder.select(better, total, score)
                winner = builder.select(better, _broadcast(builder, number), winner)
            builder.store(score, highest, align=4)
            builder.store(winner, chosen, align=4)

    return types.void(panel, centroids, starts, batch, best, winners), build
