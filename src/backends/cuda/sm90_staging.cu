// The staged GEMMs' first launch: any A, to tiles in the workspace.
//
// A thread takes one block, and a warp 8 "spans" of one row by one step, with lane 4g + t on
// block t of span g. The spans follow A's contiguous direction:
//
//   rows contiguous:     1 row  x 8 steps
//   columns contiguous:  8 rows x 1 step
//
// or have a shape in between. For FP8 tiles, a thread block takes whole rows.
#include "access.hpp"
#include "device/a_sources.hpp"
#include "device/sm90_a_tiles.hpp"
#include "device/sm90_fp8.hpp"
#include "device/sm90_runtime.hpp"
#include "sm90_launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

constexpr int max_threads = max_fp8_steps * step_blocks;
constexpr int warp_buffer_bytes = 8 * line_bytes;

// Brings a small B as far as L2 while A is staged, a share in each thread block. L2 is where writes
// meet, so this may precede griddepcontrol_wait.
class WeightPrefetch {
 public:
  WeightPrefetch(const GemmProblem& problem, Index thread_blocks)
      : elements_(problem.b.elements.data), scales_(problem.b.scales.data) {
    constexpr Index max_bytes = 12 << 20;       // a quarter of L2
    constexpr Index max_share_bytes = 1 << 17;  // or the staging would end late
    const PackedInput& b = problem.b;
    const Extents extents = HopperLayout::scale_extents(b.rows, blocks_in(b.cols));
    const Index blocks = extents.rows * extents.bytes_per_row;
    const bool is_contiguous = is_native(b) && b.scales.pitch == extents.bytes_per_row &&
                               b.elements.pitch == b.scales.pitch * block_bytes;
    if (!is_contiguous || problem.groups.count > 0) return;
    if (blocks * block_bytes > smaller(max_bytes, thread_blocks * max_share_bytes)) return;
    blocks_ = static_cast<int>(blocks);
    share_ = static_cast<int>(round_up(ceil_div(blocks, thread_blocks), 128));
  }

  __device__ void start() const {
    const Index first = Index{blockIdx.x} * share_;
    if (threadIdx.x != 0 || threadIdx.y != 0 || first >= blocks_) return;
    const int blocks = smaller(share_, blocks_ - static_cast<int>(first));
    cp_async_bulk_prefetch_l2(elements_ + first * block_bytes, blocks * block_bytes);
    cp_async_bulk_prefetch_l2(scales_ + first, blocks);
  }

 private:
  const std::uint8_t* elements_;
  const std::uint8_t* scales_;
  int blocks_ = 0;
  int share_ = 0;
};

struct Staging {
  Staged to;
  Index first_row;
  unsigned steps;
  unsigned row_shift;  // the logarithm of a thread block's rows
  unsigned row_groups;
  bool is_b_native;
  WeightPrefetch prefetch;
};

// The place of this warp's span g. Rows count from the batch's first.
struct Span {
  __device__ Span(const Staging& staging, unsigned g) {
    const unsigned shift = staging.row_shift;
    const unsigned warp = blockIdx.x / staging.row_groups * blockDim.y + threadIdx.y;
    own_row = g & ((1U << shift) - 1);
    row = (blockIdx.x % staging.row_groups << shift) + own_row;
    step = (8 * warp + g) >> shift;
  }

  unsigned own_row;  // in the thread block
  unsigned row;
  unsigned step;
};

// Writes a line of each of the warp's spans. They pass through shared memory, where the four
// blocks' words come together as chunks.
class LineWriter {
 public:
  __device__ explicit LineWriter(const Staging& staging) {
    extern __shared__ __align__(128) std::byte buffers[];
    const SharedAddress buffer = cvta_shared(buffers) + threadIdx.y * warp_buffer_bytes;
    const unsigned lane = threadIdx.x;
    write_place_ = chunk_place(buffer, lane);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const unsigned g = 4 * i + lane / 8;
      const Span span(staging, g);
      const unsigned in_strip = span.row % strip_rows;
      read_places_[i] = buffer + g * line_bytes + (lane % 8 ^ in_strip ^ g) * 16;
      const Index strip = (Index{span.step} * staging.to.rows + span.row) / strip_rows;
      const unsigned offset = in_strip * line_bytes + lane % 8 * 16;
      const int strip_size = staging.to.units ? fp8_tile_bytes(strip_rows) : strip_bytes;
      lines_[i] = staging.to.tiles + strip * strip_size + offset;
      is_inside_[i] = span.step < staging.steps;
      materialize(read_places_[i]);
      materialize(lines_[i]);
    }
    materialize(write_place_);
  }

  // The words of a lane are its block's part of the 8 chunks.
  __device__ void write(int offset, const uint4& first, const uint4& second) const {
    __syncwarp();
    stmatrix_x4(write_place_, first);
    stmatrix_x4(write_place_ ^ 64, second);
    __syncwarp();
    const uint4 chunks[] = {ld_shared_v4(read_places_[0]), ld_shared_v4(read_places_[1])};
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      if (is_inside_[i]) *reinterpret_cast<uint4*>(lines_[i] + offset) = chunks[i];
    }
  }

 private:
  SharedAddress write_place_;
  SharedAddress read_places_[2];
  std::byte* lines_[2];
  bool is_inside_[2];
};

// The largest magnitude of this thread's row, as a bfloat16. All threads take part.
__device__ Word largest_of_row(const Span& span, Word largest_of_block) {
  __shared__ Word of_warps[strip_rows][max_threads / 32];
  const Word of_warp = __reduce_max_sync(__match_any_sync(~0U, span.own_row), largest_of_block);
  if (threadIdx.x == 4 * span.own_row) of_warps[span.own_row][threadIdx.y] = of_warp;
  __syncthreads();
  Word largest = 0;
  for (unsigned warp = threadIdx.x % 4; warp < blockDim.y; warp += 4)
    largest = larger(largest, of_warps[span.own_row][warp]);
  largest = larger(largest, __shfl_xor_sync(~0U, largest, 1));
  return larger(largest, __shfl_xor_sync(~0U, largest, 2));
}

template <class Source>
__global__ void __launch_bounds__(max_threads, 1)
    hopper_stage(const __grid_constant__ typename Source::Operand a,
                 const __grid_constant__ Staging staging) {
  const Staged& to = staging.to;
  const Span span(staging, threadIdx.x / 4);
  const Source source{a, staging.first_row + span.row, span.step * step_blocks + threadIdx.x % 4};
  const LineWriter writer(staging);
  staging.prefetch.start();

  // In this order, because the GEMM reads B before it waits.
  griddepcontrol_wait();
  griddepcontrol_launch_dependents();

  uint4 pieces[4];
  source.read(pieces);
  if (to.units == nullptr) {
    const auto pair_up = [&](bool is_native) {
#pragma unroll
      for (uint4& piece : pieces) piece = pairs_of(piece, is_native);
      writer.write(0, pieces[0], pieces[1]);
      writer.write(strip_bytes / 2, pieces[2], pieces[3]);
    };
    return staging.is_b_native ? pair_up(true) : pair_up(false);
  }
  const RowUnit unit(largest_of_row(span, largest_of(pieces) & 0xFFFF));
  if (threadIdx.x == 4 * span.own_row && threadIdx.y == 0) to.units[span.row].bits = unit.bits;
  writer.write(0, unit.to_e4m3(pieces[0], pieces[1]), unit.to_e4m3(pieces[2], pieces[3]));
}

}  // namespace

Staged launch_staging(const GemmProblem& problem, const Tiling& tiling, const Batch& batch,
                      const Context& context) {
  const auto steps = static_cast<int>(ceil_div(problem.k(), step_size));
  const bool is_fp8 = tiling.method == Method::fp8;
  Staged staged{.tiles = context.scratch.data,
                .rows = static_cast<int>(staged_rows(batch, tiling.block_m))};
  if (is_fp8) {
    staged.units =
        reinterpret_cast<bfloat16*>(staged.tiles + Index{steps} * fp8_tile_bytes(staged.rows));
  }

  const bool is_packed = problem.a.kind == OperandKind::prequantized;
  const DenseInput& dense = problem.a.dense;
  const bool has_vectors = is_whole_bf16_vectors(dense);
  const bool runs_down = !is_packed && !has_vectors && dense.row_stride < dense.col_stride;
  // Rows that are contiguous share a thread block only if they are short.
  const Index max_spans = !runs_down ? 16 : is_fp8 ? max_fp8_steps : Index{steps} * 8;
  unsigned row_shift = 0;
  while (row_shift < 3 && Index{steps} << (row_shift + 1) <= max_spans) ++row_shift;
  const Index row_warps = ceil_div(Index{steps} << row_shift, 8);
  const Index warps = is_fp8 ? row_warps : smaller<Index>(row_warps, 4);

  const Index row_groups = ceil_div(batch.count, 1 << row_shift);
  const LaunchShape shape{.grid = dim3(row_groups * ceil_div(row_warps, warps)),
                          .block = dim3(32, warps),
                          .shared_bytes = static_cast<int>(warps * warp_buffer_bytes)};
  const Staging staging{.to = staged,
                        .first_row = batch.first,
                        .steps = static_cast<unsigned>(steps),
                        .row_shift = row_shift,
                        .row_groups = static_cast<unsigned>(row_groups),
                        .is_b_native = is_native(problem.b),
                        .prefetch = WeightPrefetch(problem, shape.grid.x)};
  const Word gain = is_fp8 ? both(1) : gain_of_a(problem);
  const auto launch_dense = [&]<class Quantizer>(const Quantizer& quantizer) {
    const DenseA<Quantizer> a{dense, quantizer};
    if (has_vectors)
      return launch<hopper_stage<VectorSource<Quantizer>>>(shape, context, a, staging);
    launch<hopper_stage<StridedSource<Quantizer>>>(shape, context, a, staging);
  };
  if (is_packed) {
    with_format(problem.a.format(), [&]<Format F>(FormatConstant<F>) {
      launch<hopper_stage<PackedSource<F>>>(shape, context, PackedA(problem.a, gain), staging);
    });
  } else if (needs_general_quantizer(problem.a)) {
    launch_dense(GeneralQuantizer(problem.a, gain));
  } else {
    launch_dense(Fp4Quantizer(problem.a, gain));
  }
  return staged;
}

}  // namespace MXKernels::detail::cuda
