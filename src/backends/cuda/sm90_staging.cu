// The staged GEMMs' first launch: any A, to tiles in the workspace.
//
// A thread takes one block, and a warp 8 "spans" of one row by one step, with lane 4g + t on
// block t of span g. The spans follow A's contiguous direction:
//
//   rows contiguous:     1 row  x 8 steps
//   columns contiguous:  8 rows x 1 step
//
// or have a shape in between. For int8 tiles, a thread block takes whole rows.
#include <type_traits>

#include "access.hpp"
#include "device/a_sources.hpp"
#include "device/sm90_a_tiles.hpp"
#include "device/sm90_int8.hpp"
#include "device/sm90_runtime.hpp"
#include "sm90_launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

constexpr int max_threads = max_int8_steps * step_blocks;
constexpr int warp_buffer_bytes = 8 * line_bytes;

struct Staging {
  Staged to;
  Index first_row;
  unsigned steps;
  unsigned row_shift;  // the logarithm of a thread block's rows
  unsigned row_groups;
  bool is_b_native;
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
      bf16_lines_[i] = staging.to.tiles + strip * strip_bytes + offset;
      int8_lines_[i] = staging.to.int8_tiles + strip * int8_tile_bytes(strip_rows) + offset;
      is_inside_[i] = span.step < staging.steps;
      materialize(read_places_[i]);
      materialize(bf16_lines_[i]);
      materialize(int8_lines_[i]);
    }
    materialize(write_place_);
  }

  // The words of a lane are its block's part of the chunks.
  __device__ void write_bf16(const uint4 (&words)[4]) const {
    write(bf16_lines_, 0, words[0], words[1]);
    write(bf16_lines_, strip_bytes / 2, words[2], words[3]);
  }

  __device__ void write_int8(const uint4& first, const uint4& second) const {
    write(int8_lines_, 0, first, second);
  }

 private:
  __device__ void write(std::byte* const (&lines)[2], int offset, const uint4& first,
                        const uint4& second) const {
    __syncwarp();
    stmatrix_x4(write_place_, first);
    stmatrix_x4(write_place_ ^ 64, second);
    __syncwarp();
    const uint4 chunks[] = {ld_shared_v4(read_places_[0]), ld_shared_v4(read_places_[1])};
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      if (is_inside_[i]) *reinterpret_cast<uint4*>(lines[i] + offset) = chunks[i];
    }
  }

  SharedAddress write_place_;
  SharedAddress read_places_[2];
  std::byte* bf16_lines_[2];
  std::byte* int8_lines_[2];
  bool is_inside_[2];
};

// Finds each row's Int8Scaling from the scale bytes of its blocks. All threads take part.
class ScalingFinder {
 public:
  __device__ explicit ScalingFinder(const Span& span) {
    __shared__ uint2 extremes[strip_rows];
    extremes_ = &extremes[span.own_row];
    lanes_ = __match_any_sync(~0U, span.own_row);
    is_first_ = threadIdx.x == 4 * span.own_row;
    if (is_first_ && threadIdx.y == 0) *extremes_ = {256, 0};
    __syncthreads();
  }

  __device__ void add(Word scale) const {
    const Word lowest = __reduce_min_sync(lanes_, scale == 0 ? 256 : scale);
    const Word highest = __reduce_max_sync(lanes_, scale);
    if (!is_first_) return;
    atomicMin(&extremes_->x, lowest);
    atomicMax(&extremes_->y, highest);
  }

  __device__ Int8Scaling scaling() const {
    __syncthreads();
    return Int8Scaling(extremes_->x, extremes_->y);
  }

  // True in one thread for each row.
  __device__ bool leads() const { return is_first_ && threadIdx.y == 0; }

 private:
  uint2* extremes_;
  Word lanes_;  // that have the same row
  bool is_first_;
};

template <class Source>
__global__ void __launch_bounds__(max_threads, 1)
    hopper_stage(const __grid_constant__ typename Source::Operand a,
                 const __grid_constant__ Staging staging) {
  const Staged& to = staging.to;
  const Span span(staging, threadIdx.x / 4);
  const Source source{a, staging.first_row + span.row, span.step * step_blocks + threadIdx.x % 4};
  const LineWriter writer(staging);
  const ScalingFinder finder(span);

  // In this order, because the GEMM reads B before it waits.
  griddepcontrol_wait();
  griddepcontrol_launch_dependents();

  uint4 pieces[4];
  constexpr bool may_be_int8 = !std::is_void_v<decltype(source.read(pieces))>;
  if constexpr (may_be_int8) {
    const Word scale = source.read(pieces);
    if (to.units) finder.add(scale);
  } else {
    source.read(pieces);
  }
  const auto pair_up = [&](bool is_native) {
#pragma unroll
    for (uint4& piece : pieces) piece = pairs_of(piece, is_native);
    writer.write_bf16(pieces);
  };
  if (!staging.is_b_native) return pair_up(false);
  pair_up(true);
  if (!may_be_int8 || !to.units) return;

  const Int8Scaling scaling = finder.scaling();
  if (finder.leads()) to.units[span.row] = scaling.unit;
  // The values carry the lopsided gain, so to_int8 needs them times 2^(-69 - base). That is too
  // small for bfloat16, and is applied as 2^(64 - base) and then 2^-133.
  static_assert(lopsided_gain == 0x1p64F);
  const Word to_integers = scaling.power_over_base(64);
  const auto four = [&](Word first, Word second) {
    constexpr Word min_subnormal = 0x00010001;
    return to_int8(mul_bf16x2(first, to_integers), mul_bf16x2(second, to_integers), min_subnormal);
  };
  const auto words_of = [&](const uint4& first, const uint4& second) {
    return uint4{four(first.x, first.y), four(first.z, first.w), four(second.x, second.y),
                 four(second.z, second.w)};
  };
  writer.write_int8(words_of(pieces[0], pieces[1]), words_of(pieces[2], pieces[3]));
}

}  // namespace

Staged launch_staging(const GemmProblem& problem, const Tiling& tiling, const Batch& batch,
                      const Context& context) {
  const auto steps = static_cast<int>(ceil_div(problem.k(), step_size));
  const bool has_int8 = tiling.method == Method::int8;
  Staged staged{.tiles = context.scratch.data,
                .rows = static_cast<int>(staged_rows(batch, tiling.block_m))};
  if (has_int8) {
    staged.int8_tiles = staged.tiles + Index{steps} * tile_bytes(staged.rows);
    staged.units =
        reinterpret_cast<float*>(staged.int8_tiles + Index{steps} * int8_tile_bytes(staged.rows));
  }

  const bool is_packed = problem.a.kind == OperandKind::prequantized;
  const DenseInput& dense = problem.a.dense;
  const bool has_vectors = is_whole_bf16_vectors(dense);
  const bool runs_down = !is_packed && !has_vectors && dense.row_stride < dense.col_stride;
  // Rows that are contiguous share a thread block only if they are short.
  const Index max_spans = !runs_down ? 16 : has_int8 ? max_int8_steps : Index{steps} * 8;
  unsigned row_shift = 0;
  while (row_shift < 3 && Index{steps} << (row_shift + 1) <= max_spans) ++row_shift;
  const Index row_warps = ceil_div(Index{steps} << row_shift, 8);
  const Index warps = has_int8 ? row_warps : smaller<Index>(row_warps, 4);

  const Staging staging{.to = staged,
                        .first_row = batch.first,
                        .steps = static_cast<unsigned>(steps),
                        .row_shift = row_shift,
                        .row_groups = static_cast<unsigned>(ceil_div(batch.count, 1 << row_shift)),
                        .is_b_native = is_native(problem.b)};
  const LaunchShape shape{.grid = dim3(staging.row_groups * ceil_div(row_warps, warps)),
                          .block = dim3(32, warps),
                          .shared_bytes = static_cast<int>(warps * warp_buffer_bytes)};
  const auto launch_dense = [&]<class Quantizer>(const Quantizer& quantizer) {
    launch(has_vectors ? hopper_stage<VectorSource<Quantizer>>
                       : hopper_stage<StridedSource<Quantizer>>,
           shape, context, DenseA<Quantizer>{dense, quantizer}, staging);
  };
  if (is_packed) {
    with_format(problem.a.format(), [&]<Format F>(FormatConstant<F>) {
      launch(hopper_stage<PackedSource<F>>, shape, context, PackedA(problem), staging);
    });
  } else if (needs_general_quantizer(problem.a)) {
    launch_dense(GeneralQuantizer(problem));
  } else {
    launch_dense(Fp4Quantizer(problem));
  }
  return staged;
}

}  // namespace MXKernels::detail::cuda
