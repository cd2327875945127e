"""A numba type that holds one number for each of many trajectories, in SIMD registers.

Trajectories are short and many, so kernels run one recurrence on a whole pack of them at once.
Left to vectorise such loops itself, LLVM keeps the recurrence's state in memory. With an explicit
vector type the state stays in registers, and a kernel reads like its scalar formula: `Lanes`
support ``+``, ``-``, ``*``, ``/``, `abs` and the functions below. LLVM lowers them for any CPU.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# Four registers' worth: enough independent work to hide the latency of a recurrence, and little
# enough that its state does not spill. Lanes never interact, so results do not depend on this.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
PACK_BYTES = 4 * (64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16)


class Lanes(types.Type):
    """The numba type of `PACK_BYTES` of floats, or of bytes for `count_equal`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = PACK_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


@intrinsic
def width(_: Any, like: Any) -> Any:
    """Return the number of lanes for the dtype of an array, as a compile-time constant."""
    count = Lanes(like.dtype).count
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def splat(_: Any, like: Any, number: Any) -> Any:
    """Put one number, in the dtype of an array, in every lane."""
    lanes = Lanes(like.dtype)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
        value = context.cast(builder, args[1], number, lanes.dtype)
        first = builder.insert_element(empty, value, cgutils.int32_t(0))
        everywhere = ir.Constant(ir.VectorType(cgutils.int32_t, lanes.count), None)
        return builder.shuffle_vector(first, empty, everywhere)

    return lanes(like, number), build


def _pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, args[0]).data
    vector = context.get_value_type(Lanes(array.dtype))
    return builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Read lanes at a flat offset of a C-contiguous array. Bounds are not checked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args), align=1)

    return Lanes(array.dtype)(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write lanes at a flat offset of a C-contiguous array. Bounds are not checked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args), align=1)

    return types.void(array, types.intp, Lanes(array.dtype)), build


def _llvm(name: str) -> Callable[..., Any]:
    """Make an emitter for one of LLVM's elementwise intrinsics."""

    def emit(builder: Any, *args: Any) -> Any:
        vector = args[0].type
        full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
        kind = ir.FunctionType(vector, [vector] * len(args))
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), args)

    return emit


def _elementwise(emit: Callable[..., Any], *operands: Any) -> Any:
    if all(isinstance(operand, Lanes) and operand == operands[0] for operand in operands):
        return operands[0](*operands), lambda _, builder, __, args: emit(builder, *args)
    return None


def _select(comparison: str) -> Callable[..., Any]:
    # One instruction on x86, where llvm.minnum takes three to honour NaN. Our data has none.
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """Return the smaller of two values in each lane."""
    return _elementwise(_select("<"), a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """Return the larger of two values in each lane."""
    return _elementwise(_select(">"), a, b)


@intrinsic
def where_less(_: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """Return `yes` in the lanes where a < b, and `no` in the others."""

    def emit(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), yes, no)

    return _elementwise(emit, a, b, yes, no)


@intrinsic
def count_equal(_: Any, a: Any, b: Any, count: Any) -> Any:
    """Add 1 to `count` in the lanes where two integers are equal."""

    def emit(builder: Any, a: Any, b: Any, count: Any) -> Any:
        return builder.add(count, builder.zext(builder.icmp_unsigned("==", a, b), count.type))

    return _elementwise(emit, a, b, count)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``a * b + c``, fused where the CPU can."""
    return _elementwise(_llvm("fmuladd"), a, b, c)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    """Return the square root of each lane."""
    return _elementwise(_llvm("sqrt"), a)


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """Return the largest number among the lanes."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        vector = args[0]
        while half := vector.type.count // 2:
            kind = ir.VectorType(cgutils.int32_t, half)
            low, high = (
                builder.shuffle_vector(vector, vector, kind(list(range(start, start + half))))
                for start in (0, half)
            )
            vector = _select(">")(builder, low, high)
        return builder.extract_element(vector, cgutils.int32_t(0))

    return lanes.dtype(lanes), build


def _define(function: Any, arity: int, emit: Callable[..., Any]) -> None:
    """Give a Python operator a meaning on lanes."""
    type_callable(function)(
        lambda _: (
            (lambda a: a if isinstance(a, Lanes) else None)
            if arity == 1
            else (lambda a, b: a if isinstance(a, Lanes) and a == b else None)
        )
    )
    lower_builtin(function, *[Lanes] * arity)(lambda _, builder, __, args: emit(builder, *args))


_define(operator.add, 2, ir.IRBuilder.fadd)
_define(operator.sub, 2, ir.IRBuilder.fsub)
_define(operator.mul, 2, ir.IRBuilder.fmul)
_define(operator.truediv, 2, ir.IRBuilder.fdiv)
_define(abs, 1, _llvm("fabs"))
