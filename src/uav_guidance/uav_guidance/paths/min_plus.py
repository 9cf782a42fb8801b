"""Min-plus products of 32 small integers, in vector registers. numba leaves the same loops scalar."""

from collections.abc import Callable
from functools import partial, reduce
from itertools import batched
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WIDTH = 32
_LANES = ir.VectorType(ir.IntType(32), WIDTH)
_ROW = ir.VectorType(ir.IntType(16), WIDTH)


def _product(combine: Callable[[Any, Any, list[Any]], Any]) -> Any:
    """For kernels: f(vectors, i, matrices, j, out, k) sets out[k] from vectors[i] and matrices[j].

    Arrays are contiguous int16. Indices count whole vectors (WIDTH,) or matrices (WIDTH, WIDTH).
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def rows(position: int, size: int) -> Any:
            array = context.make_array(signature.args[position])(context, builder, arguments[position])
            first = builder.mul(arguments[position + 1], ir.IntType(64)(size))
            return builder.gep(builder.bitcast(array.data, _ROW.as_pointer()), [first])

        matrix = [
            builder.load(builder.gep(rows(2, WIDTH), [ir.IntType(64)(r)]), align=2) for r in range(WIDTH)
        ]
        builder.store(combine(builder, builder.load(rows(0, 1), align=2), matrix), rows(4, 1), align=2)
        return context.get_dummy_value()

    def typed(_: Any, vectors: Any, i: Any, matrices: Any, j: Any, out: Any, k: Any) -> Any:
        return types.void(vectors, types.int64, matrices, types.int64, out, types.int64), generate

    return intrinsic(typed)


def _least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


@_product
def min_plus(builder: Any, vector: Any, matrix: list[Any]) -> Any:
    """out[c] = min over r of vector[r] + matrix[r, c]."""
    totals = (
        builder.add(row, builder.shuffle_vector(vector, vector, _LANES([r] * WIDTH)))
        for r, row in enumerate(matrix)
    )
    return reduce(partial(_least, builder), totals)


@_product
def min_plus_backwards(builder: Any, vector: Any, matrix: list[Any]) -> Any:
    """out[r + h] = min over c of vector[c + h] + matrix[r, c], where h is half of WIDTH and indices wrap."""
    turned = [(lane + WIDTH // 2) % WIDTH for lane in range(WIDTH)]
    vector = builder.shuffle_vector(vector, vector, _LANES(turned))
    totals = [builder.add(matrix[r], vector) for r in turned]
    # Each round folds every row's lanes in half, and so packs two vectors into one.
    while half := len(totals) // 2:
        sides = [_LANES([lane for lane in range(2 * WIDTH) if lane // half % 2 == side]) for side in (0, 1)]
        totals = [
            _least(builder, *(builder.shuffle_vector(a, b, side) for side in sides))
            for a, b in batched(totals, 2)
        ]
    return totals[0]
