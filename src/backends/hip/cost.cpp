#include "cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

#include "MXKernels/format/block.hpp"
#include "unit_times.hpp"

namespace MXKernels::detail::hip {
namespace {

constexpr double kib = 1024;
constexpr double simds = 4;
constexpr double vector_instruction_cycles = 4;

// Counted from the machine code, for one fragment.
struct Chip {
  Demand unit_times;
  double bf16_mfma_cycles;
  double f64_mfma_cycles;
  double encode_instructions;
  double expand_fp4_instructions;
  double expand_fp6_instructions;
  double expand_fp8_instructions;

  double expand_instructions(Format format) const {
    const ElementFormat element = element_format(format);
    if (element.is_integer) return 80;
    if (element.bits == 4) return expand_fp4_instructions;
    return element.bits == 6 ? expand_fp6_instructions : expand_fp8_instructions;
  }
};

constexpr double f32_mfma_cycles = 1024;

const Chip& chip_of(const Device& device) {
  static constexpr Chip gfx950{gfx950_unit_times, 64, 2048, 95, 20, 8, 16};
  static constexpr Chip gfx942{gfx942_unit_times, 128, 1024, 290, 85, 108, 112};
  static constexpr Chip gfx90a{gfx90a_unit_times, 256, 1024, 290, 85, 108, 112};
  if (device.architecture == Architecture::gfx950) return gfx950;
  if (device.architecture == Architecture::gfx942) return gfx942;
  if (device.architecture == Architecture::gfx90a) return gfx90a;
  throw std::logic_error("MXKernels: the AMD cost model was asked about another device");
}

// Arithmetic, loads and memory overlap, though less well the closer they are. Model.times in
// scripts/lib/amd_fit.py is the same formula.
Cost priced(const Demand& demand, const Device& device) {
  const Demand& unit = chip_of(device).unit_times;
  const auto time = [&](double Demand::* field) { return demand.*field * unit.*field; };
  const double arithmetic = time(&Demand::matrix_cycles) + time(&Demand::vector_cycles);
  const double loads = std::max(time(&Demand::load_kib), time(&Demand::round_trips));
  const double memory = time(&Demand::memory_kib);
  const double overlapped = std::sqrt(arithmetic * arithmetic + loads * loads + memory * memory);
  return {.demand = demand,
          .microseconds = time(&Demand::products) + time(&Demand::passes) + overlapped +
                          time(&Demand::store_kib)};
}

double kib_each(Index bytes, const Device& device) {
  return static_cast<double>(bytes) / kib / device.processors;
}

Index slices_of(const GemmWork& work) { return ceil_div(work.blocks, work.slice_blocks); }

// The workgroups that the busiest compute unit runs.
Index rounds_of(const GemmWork& work, const Device& device) {
  return ceil_div(work.tiles * slices_of(work), device.processors);
}

// A lane's load of one byte takes as long as its load of a word.
Index loaded_block_bytes(Format format, ScaleLoads loads) {
  return bytes_per_block(format) + (loads == ScaleLoads::words ? 1 : 4);
}

double mfma_cycles(const TileVariant& variant, const Chip& chip) {
  if (variant.mfma == Mfma::bf16) return chip.bf16_mfma_cycles;
  const int bits =
      std::max(element_format(variant.a_format).bits, element_format(variant.b_format).bits);
  return bits == 8 ? 32 : 16;
}

// Five stages within a lane and the last product, and then each stage across lanes.
double rotation_instructions(int hadamard) {
  return hadamard == 0 ? 0 : 96 + 48 * (std::bit_width(unsigned(hadamard / block_size)) - 1);
}

// The vector instructions that bring a fragment of A into LDS.
double staging_instructions(const TileVariant& variant, Index rows, const GemmWork& work,
                            const Chip& chip) {
  switch (variant.a) {
    case OperandKind::quantized:
      if (variant.rotates) return chip.encode_instructions + rotation_instructions(work.hadamard);
      return chip.encode_instructions / (variant.shape.row_tiles() == 1 && rows <= 4 ? 4 : 1);
    case OperandKind::prequantized:
      return variant.mfma == Mfma::bf16 ? chip.expand_instructions(work.a_format) : 0;
    case OperandKind::weight_only:
      break;
  }
  return 0;
}

// One launch, which reads each operand once and stores its result.
Demand traffic_demand(const GemmWork& work, Index a_block_bytes, const Device& device) {
  const Index stored =
      work.m * a_block_bytes + work.groups * work.n * (bytes_per_block(work.b_format) + 1);
  return {.products = 1,
          .memory_kib = kib_each(work.blocks * stored, device),
          .store_kib = kib_each(slices_of(work) * work.m * work.n * work.output_bytes, device)};
}

// Without round trips. A workgroup takes as long over a ragged chunk as over a whole one.
Demand product_demand(const TileVariant& variant, ScaleLoads a_scale_loads, const GemmWork& work,
                      const Device& device) {
  const Chip& chip = chip_of(device);
  const TileShape& shape = variant.shape;
  const bool expands = variant.mfma == Mfma::bf16;
  const bool is_a_packed = variant.a == OperandKind::prequantized;
  const Index rows = std::min<Index>(ceil_div(work.m, work.groups), shape.rows);
  const auto blocks = static_cast<double>(rounds_of(work, device) *
                                          round_up(work.slice_blocks, shape.chunk_blocks()));
  const double simd_steps = blocks / step_blocks / simds;
  const double a_fragments = shape.row_tiles();
  const double b_fragments = shape.wave_col_tiles() * shape.waves_n;

  const double instructions = a_fragments * staging_instructions(variant, rows, work, chip) +
                              b_fragments * (expands ? chip.expand_instructions(work.b_format) : 0);
  constexpr Index dense_block_bytes = block_size * sizeof(bfloat16);
  const Index loaded =
      rows * (is_a_packed ? loaded_block_bytes(work.a_format, a_scale_loads) : dense_block_bytes) +
      shape.cols * loaded_block_bytes(work.b_format, variant.scale_loads);
  Demand demand = traffic_demand(
      work, is_a_packed ? bytes_per_block(work.a_format) + 1 : dense_block_bytes, device);
  demand.matrix_cycles = simd_steps * a_fragments * b_fragments * mfma_cycles(variant, chip);
  demand.vector_cycles = simd_steps * instructions * vector_instruction_cycles;
  demand.load_kib = blocks * static_cast<double>(loaded) / kib;
  return demand;
}

// What the general kernel spends on 128 of K: MFMA cycles for a 16x16 tile, and vector instructions
// for a wave's 16 rows of A and for its 16 columns of B.
struct Arithmetic {
  double mfma_cycles;
  double a_instructions;
  double b_instructions;
};

Arithmetic general_arithmetic(ScalarType type, Format b_format, const Chip& chip) {
  const auto in_parts = [&](int parts, double instructions) {
    return b_format == Format::mxfp8_e5m2
               ? Arithmetic{f32_mfma_cycles, 32, 32}
               : Arithmetic{parts * chip.bf16_mfma_cycles, instructions, 0};
  };
  switch (type) {
    case ScalarType::bf16:
      break;
    case ScalarType::f16:
      return in_parts(2, 144);
    case ScalarType::f32:
      return in_parts(3, 224);
    case ScalarType::f64:
      return {chip.f64_mfma_cycles, 32, 64};
  }
  return {chip.bf16_mfma_cycles, 16, 0};
}

}  // namespace

Cost tile_cost(const TileVariant& variant, const GemmWork& work, const Device& device) {
  Demand demand = product_demand(variant, ScaleLoads::bytes, work, device);
  const Index blocks_in_flight = variant.shape.depth * variant.shape.chunk_blocks();
  demand.round_trips = static_cast<double>(rounds_of(work, device) *
                                           (ceil_div(work.slice_blocks, blocks_in_flight) - 1));
  return priced(demand, device);
}

// The time of a load was fitted to kernels of this design, so it includes their round trips.
Cost large_cost(const TileVariant& variant, const GemmWork& work, const Device& device) {
  return priced(product_demand(variant, ScaleLoads::words, work, device), device);
}

Cost general_cost(const GeneralVariant& variant, const GemmWork& work, const Device& device) {
  constexpr double steps = static_cast<double>(general_chunk_blocks) / step_blocks;  // in a chunk
  constexpr double address_instructions = 20;
  constexpr double transpose_instructions = 32;
  const Chip& chip = chip_of(device);
  const Arithmetic each = general_arithmetic(variant.a_type, work.b_format, chip);
  const int row_tiles = variant.wave_row_tiles();
  const int col_tiles = variant.wave_col_tiles();
  const double instructions =
      address_instructions + chip.expand_instructions(work.b_format) +
      (work.is_b_transposed ? transpose_instructions : 0) +
      steps * (row_tiles * each.a_instructions + col_tiles * each.b_instructions);
  const Index a_block_bytes = block_size * size_of(variant.a_type);
  const Index rows = std::min<Index>(ceil_div(work.m, work.groups), variant.rows);
  const Index loaded =
      general_chunk_blocks * (variant.waves_n() * rows * a_block_bytes +
                              general_cols * loaded_block_bytes(work.b_format, ScaleLoads::bytes));

  const Index rounds = rounds_of(work, device);
  const Index slice_chunks = ceil_div(work.slice_blocks, general_chunk_blocks);
  const auto chunks = static_cast<double>(rounds * slice_chunks);
  Demand demand = traffic_demand(work, a_block_bytes, device);
  demand.matrix_cycles = chunks * steps * row_tiles * col_tiles * each.mfma_cycles;
  demand.vector_cycles = chunks * instructions * vector_instruction_cycles;
  demand.load_kib = chunks * static_cast<double>(loaded) / kib;
  // Workgroups that share a compute unit make their trips together.
  demand.round_trips = static_cast<double>(ceil_div(rounds, variant.occupancy) * slice_chunks - 1);
  return priced(demand, device);
}

Cost pass_cost(Index bytes_read, Index bytes_written, const Device& device) {
  return priced({.passes = 1,
                 .memory_kib = kib_each(bytes_read, device),
                 .store_kib = kib_each(bytes_written, device)},
                device);
}

}  // namespace MXKernels::detail::hip
