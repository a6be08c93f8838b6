#include "cost.hpp"

#include <algorithm>

#include "MXKernels/format/block.hpp"

namespace MXKernels::detail::hip {
namespace {

constexpr double launch_cycles = 4000;  // between two kernels of one stream
constexpr double trip_cycles = 1500;    // to memory and back
constexpr double load_cycles = 24;      // of a compute unit, for one wave's load or store
constexpr double simds = 4;
constexpr double vector_cycles = 4;  // of a SIMD, for one instruction

struct Chip {
  double memory_bytes_per_cycle;  // for each compute unit
  double lds_cycles;              // to read 1 KiB
  double bf16_cycles;             // of a SIMD, to multiply two fragments
  double expand_instructions;     // for one fragment
  double encode_instructions;
};

constexpr double fp4_cycles = 16;

constexpr Chip chip_of(const Device& device) {
  constexpr Chip gfx950{.memory_bytes_per_cycle = 10,
                        .lds_cycles = 4,
                        .bf16_cycles = 64,
                        .expand_instructions = 20,
                        .encode_instructions = 95};
  constexpr Chip gfx942{.memory_bytes_per_cycle = 7,
                        .lds_cycles = 8,
                        .bf16_cycles = 128,
                        .expand_instructions = 85,
                        .encode_instructions = 450};
  if (device.architecture == Architecture::gfx950) return gfx950;
  Chip chip = gfx942;
  if (device.architecture == Architecture::gfx90a) chip.bf16_cycles = 256;
  return chip;
}

// What one step of K asks of a compute unit.
struct StepCycles {
  double loads;
  double arithmetic;
};

StepCycles step_cycles(const TileVariant& variant, Index m, const Chip& chip) {
  const bool is_fp4 = variant.mfma == Mfma::fp4;
  const double a_fragments = variant.shape.row_tiles();
  const double b_fragments = variant.shape.wave_col_tiles() * variant.shape.waves_n;
  const double a_loads = variant.a == OperandKind::prequantized ? 2 : 4;
  const double b_loads = variant.scale_loads == ScaleLoads::words ? 1.25 : 2;
  const double expand = is_fp4 ? 0 : chip.expand_instructions;
  const double encode = chip.encode_instructions / (a_fragments == 1 && m <= 4 ? 4 : 1);
  const double stage = variant.a == OperandKind::quantized      ? encode
                       : variant.a == OperandKind::prequantized ? expand
                                                                : 0;
  const double vector = (a_fragments * stage + b_fragments * expand) * vector_cycles;
  const double matrix = a_fragments * b_fragments * (is_fp4 ? fp4_cycles : chip.bf16_cycles);
  const double lds = a_fragments * variant.shape.waves_n * (is_fp4 ? 1.25 : 4) * chip.lds_cycles;
  return {.loads = (a_fragments * a_loads + b_fragments * b_loads) * load_cycles,
          .arithmetic = std::max((vector + matrix) / simds, lds)};
}

double memory_cycles(Index bytes, const Device& device) {
  return static_cast<double>(bytes) / (chip_of(device).memory_bytes_per_cycle * device.processors);
}

double gemm_cost(const TileShape& shape, StepCycles step, const GemmWork& work,
                 const Device& device) {
  const Index workgroups = work.tiles * work.splits;
  const auto rounds = static_cast<double>(ceil_div(workgroups, device.processors));
  const Index chunks = ceil_div(work.blocks, shape.chunk_blocks());
  const double chunk_steps = shape.waves_k * shape.steps;

  // Loads and arithmetic overlap but for one chunk, and only the first trip is never hidden.
  const double busy = chunk_steps * (chunks * std::max(step.loads, step.arithmetic) +
                                     std::min(step.loads, step.arithmetic));
  const double later_trips = static_cast<double>(ceil_div(chunks, shape.depth) - 1) * trip_cycles;
  const double store = shape.rows * shape.cols * work.output_bytes / 1024.0 * load_cycles;
  const Index b_bytes = work.b_rows * work.blocks * work.splits * (block_bytes + 1);
  return launch_cycles + trip_cycles +
         std::max(rounds * (std::max(busy, later_trips) + store), memory_cycles(b_bytes, device));
}

}  // namespace

double tile_cost(const TileVariant& variant, const GemmWork& work, const Device& device) {
  return gemm_cost(variant.shape, step_cycles(variant, work.rows, chip_of(device)), work, device);
}

double large_cost(const TileVariant& variant, const GemmWork& work, const Device& device) {
  const double a_fragments = variant.shape.row_tiles();
  const double b_fragments = variant.shape.wave_col_tiles() * variant.shape.waves_n;
  const StepCycles step{.loads = (a_fragments + b_fragments) * 1.25 * load_cycles,
                        .arithmetic = a_fragments * b_fragments * fp4_cycles / simds};
  return gemm_cost(variant.shape, step, work, device);
}

double pass_cost(Index bytes, const Device& device) {
  return launch_cycles + trip_cycles + memory_cycles(bytes, device);
}

}  // namespace MXKernels::detail::hip
