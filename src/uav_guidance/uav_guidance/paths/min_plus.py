"""Min-plus products of 32 small integers, in vector registers. numba leaves the same loops scalar."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WIDTH = 32
_LANES = ir.VectorType(ir.IntType(32), WIDTH)
_ROW = ir.VectorType(ir.IntType(16), WIDTH)


@intrinsic
def min_plus(_: Any, vectors: Any, i: Any, matrices: Any, j: Any, out: Any, k: Any) -> Any:
    """out[k] = min over r of vectors[i][r] + matrices[j][r], for contiguous int16 arrays. For kernels only.

    Indices count whole vectors (WIDTH,) or matrices (WIDTH, WIDTH) from the start of each array.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def rows(position: int, size: int) -> Any:
            array = context.make_array(signature.args[position])(context, builder, arguments[position])
            first = builder.mul(arguments[position + 1], ir.IntType(64)(size))
            return builder.gep(builder.bitcast(array.data, _ROW.as_pointer()), [first])

        vector, matrix, least = builder.load(rows(0, 1), align=2), rows(2, WIDTH), None
        for r in range(WIDTH):
            row = builder.load(builder.gep(matrix, [ir.IntType(64)(r)]), align=2)
            total = builder.add(row, builder.shuffle_vector(vector, vector, _LANES([r] * WIDTH)))
            least = builder.select(builder.icmp_signed("<", total, least), total, least) if r else total
        builder.store(least, rows(4, 1), align=2)
        return context.get_dummy_value()

    return types.void(vectors, types.int64, matrices, types.int64, out, types.int64), generate
