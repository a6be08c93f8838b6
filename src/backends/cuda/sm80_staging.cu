// The staged mma.sync GEMM's first launch: any A, to rows of bfloat16 in the workspace.
//
// A thread takes one block. A warp takes 8 rows by 4 blocks, or if A's columns are contiguous, 32
// rows by one.
#include "device/a_sources.hpp"
#include "device/sm80_runtime.hpp"
#include "device/sm80_split.hpp"
#include "sm80_launch.hpp"

namespace MXKernels::detail::cuda::sm80 {
namespace {

constexpr int threads = 128;

struct Staging {
  uint4* to;
  int first_row;
  int rows;
  int blocks;
  int parts;
  unsigned across;  // thread blocks along a row; each has 32 rows by 4 blocks
  bool runs_down;
};

// Stands for a weight-only A among the sources.
struct SplitSource {
  using Operand = DenseInput;
};

template <class Source>
__global__ void __launch_bounds__(threads)
    ampere_stage(const __grid_constant__ typename Source::Operand a, const Staging staging) {
  const unsigned thread = threadIdx.x;
  const int row = blockIdx.x / staging.across * 32 + (staging.runs_down ? thread % 32 : thread / 4);
  const int block =
      blockIdx.x % staging.across * 4 + (staging.runs_down ? thread / 32 : thread % 4);
  const auto write = [&](int part, const uint4(&pieces)[4]) {
    if (row >= staging.rows || block >= staging.blocks) return;
    uint4* to = staging.to + ((Index{row} * staging.blocks + block) * staging.parts + part) * 4;
#pragma unroll
    for (int w = 0; w < 4; ++w) to[w] = pieces[w];
  };
  if constexpr (std::is_same_v<Source, SplitSource>) {
    float values[block_size];
    read_block(a, staging.first_row + row, block * block_size, values);
    split(values, staging.parts, write);
  } else {
    uint4 pieces[4];
    Source{a, staging.first_row + row, block}.read(pieces);
    write(0, pieces);
  }
}

}  // namespace

void launch_staging(const Job& job, const Batch& batch, const Context& context) {
  const Operand& a = job.problem.a;
  // A rotation of several blocks needs them in one warp.
  const Staging staging{.to = reinterpret_cast<uint4*>(context.scratch.data),
                        .first_row = batch.first,
                        .rows = batch.count,
                        .blocks = job.blocks,
                        .parts = job.parts,
                        .across = static_cast<unsigned>(ceil_div(job.blocks, 4)),
                        .runs_down = a.kind != OperandKind::prequantized &&
                                     a.dense.row_stride < a.dense.col_stride &&
                                     a.hadamard <= block_size};
  const dim3 grid(ceil_div(batch.count, 32) * staging.across);
  const auto launch = [&]<class Source>(Tag<Source>, const typename Source::Operand& operand) {
    launch_kernel(ampere_stage<Source>, "launch the staging of A", grid, threads, 0, context,
                  operand, staging);
  };
  if (a.kind == OperandKind::weight_only) return launch(Tag<SplitSource>{}, a.dense);
  if (a.kind == OperandKind::prequantized) {
    return with_format(a.format(), [&]<Format F>(FormatConstant<F>) {
      launch(Tag<PackedSource<F>>{}, PackedA(a, both(1)));
    });
  }
  const DenseA<GeneralQuantizer> dense{a.dense, GeneralQuantizer(a, both(1))};
  if (is_whole_bf16_vectors(a.dense)) return launch(Tag<VectorSource<GeneralQuantizer>>{}, dense);
  launch(Tag<StridedSource<GeneralQuantizer>>{}, dense);
}

}  // namespace MXKernels::detail::cuda::sm80
