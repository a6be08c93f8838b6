from collections.abc import Callable
from typing import Literal, TypeAlias, final

from ._types import Accumulation, Activation, Array, DType, Format, LayoutName, Result, Rule

_Layout: TypeAlias = tuple[LayoutName, LayoutName]

version: int
backend: Literal["host", "cuda", "hip"]

@final
class Matrix:
    """A quantised matrix, from quantize, pack, wrap or a checkpoint."""

    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def format(self) -> Format: ...
    @property
    def layout(self) -> _Layout: ...
    @property
    def elements(self) -> Result: ...
    @property
    def scales(self) -> Result: ...
    def moved(self, move: Callable[[Result], Array]) -> Matrix: ...
    def __getitem__(self, index: slice | tuple[slice, slice], /) -> Matrix: ...

@final
class Transposed:
    """A Matrix that multiplies from its other side."""

    def __init__(self, matrix: Matrix, /) -> None: ...

@final
class Request:
    def __init__(self, name: str, hadamard: int, is_experts: bool, /) -> None: ...

@final
class Checkpoint:
    def __init__(self, path: str, /) -> None: ...
    def tensors(self) -> dict[str, tuple[str, tuple[int, ...], int]]: ...
    def matrices(self) -> dict[str, tuple[Format, int, int, int, int]]: ...
    def refusals(self) -> dict[str, str]: ...
    def metadata(self) -> dict[str, str]: ...
    def read_matrix(self, request: Request, format: Format, like: Array, /) -> Matrix: ...
    def read_tensor(
        self, request: Request, dtype: str, rank: int, allocate: Callable[[list[int]], Array], /
    ) -> Result: ...

def empty(like: Array, rows: int, cols: int, dtype: str, /) -> Result: ...
def wrap(
    elements: Array,
    scales: Array,
    format: Format,
    rows: int | None,
    cols: int | None,
    layout: _Layout | None,
    /,
) -> Matrix: ...
def quantize(
    values: Array,
    format: Format | None,
    rule: Rule | None,
    hadamard: int,
    layout: _Layout | None,
    out: Matrix | None,
    /,
) -> Matrix: ...
def dequantize(matrix: Matrix, dtype: DType | None, out: Array | None, /) -> Result: ...
def hadamard(values: Array, size: int, dtype: DType | None, out: Array | None, /) -> Result: ...
def repack(matrix: Matrix, layout: _Layout | None, out: Matrix | None, /) -> Matrix: ...
def interleave(
    gate: Matrix, up: Matrix, layout: _Layout | None, out: Matrix | None, /
) -> Matrix: ...
def multiply(
    a: Array | Matrix,
    b: Matrix | Transposed,
    offsets: Array | None,
    is_grouped: bool,
    quantize: Format | None,
    rule: Rule | None,
    hadamard: int,
    alpha: float,
    beta: float,
    bias: Array | None,
    activation: Activation | None,
    swiglu_limit: float | None,
    accumulation: Accumulation,
    kernel: str | None,
    dtype: DType | None,
    out: Array | None,
    only_list: bool,
    /,
) -> Result: ...
def expert_layer(
    x: Array,
    experts: Array,
    weights: Array,
    up: Matrix,
    down: Matrix,
    quantize: Format | None,
    rule: Rule | None,
    hadamard: int,
    up_bias: Array | None,
    down_bias: Array | None,
    activation: Activation | None,
    swiglu_limit: float | None,
    accumulation: Accumulation,
    dtype: DType | None,
    out: Array | None,
    /,
) -> Result: ...
def save(
    path: str, tensors: dict[str, Array | Matrix], metadata: dict[str, str], hadamard: int, /
) -> None: ...
