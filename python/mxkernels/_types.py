"""The names that the functions' annotations use."""

from typing import Any, Literal, Protocol, TypeAlias


class Array(Protocol):
    """Anything that speaks DLPack, such as a NumPy array or a torch tensor."""

    @property
    def __dlpack__(self) -> Any: ...


# An array of the operands' library. It is Any, since a Matrix does not say which library that is.
Result: TypeAlias = Any
# NumPy's, torch's, or a name such as "bfloat16".
DType: TypeAlias = Any

Format: TypeAlias = Literal["mxfp4", "mxfp6", "mxfp6_e3m2", "mxfp8", "mxfp8_e5m2", "mxint8"]
Rule: TypeAlias = Literal["even", "floor", "ratio_ceil", "ceil"]
LayoutName: TypeAlias = Literal["row_major", "aiter", "native"]
# One for the elements and the scales, or one for each.
Layout: TypeAlias = LayoutName | tuple[LayoutName, LayoutName]
Activation: TypeAlias = Literal[
    "none", "relu", "gelu", "silu", "tanh", "sigmoid", "swiglu", "swiglu_gpt_oss"
]
Accumulation: TypeAlias = Literal["fp32", "fast"]
