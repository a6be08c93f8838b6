// The constants of the cost model, in cycles unless they are named as a rate, a factor or a share.
// perf_tests/hopper/fit.py rewrites their values from timings on an H100.
#pragma once

namespace MXKernels::detail::cuda {

struct CostConstants {
  // The staging launch.
  double staging_launch = 1870;
  // The latency of quantising, for each unit of work.
  double staging_per_work = 15.6;
  double bf16_staging_elements_per_cycle = 342;
  double fp8_staging_elements_per_cycle = 302;

  // The work of quantising, as factors of MXFP4's.
  double general_work_factor = 1.16;
  double rotation_work_factor = 2.21;
  // Added for each doubling beyond 32.
  double wide_rotation_work_factor = 0.538;

  // The fused kernel's conversion of A, for one strip on each warp scheduler.
  double convert_round = 199;
  // Shared among the warpgroups.
  double convert_round_latency = 123;

  // One step of one warpgroup. The issue of instructions bounds it, or the tensor cores do.
  double fused_step = 58.6;
  double staged_step = 152;
  // If B is not lopsided.
  double native_step_extra = 14.9;
  // If B is not native.
  double standard_step_extra = 190;
  double bf16_step_per_row = 2.84;
  double bf16_tensor_per_row = 4.02;
  double fp8_step = 191;
  double fp8_step_per_row = 1.36;
  double fp8_tensor_per_row = 2.08;

  // With few warpgroups, the latency of a step shows.
  double unhidden_step_share = 0.753;
  double bf16_step_latency = 264;
  double fp8_step_latency = 298;
  double step_latency_saved_per_row = 0.614;
  // Such a ring is refilled only just in time.
  double two_stage_factor = 1.07;

  // How far the widest tile along M counts in place of the mean one, after many waves.
  double uneven_width_share = 0.434;

  // One step of a thread block's operands from L2, and all of B from DRAM.
  double l2_per_row = 2.12;
  double l2_per_warpgroup_tile = 220;
  double dram_weights_per_cycle = 2980;
  // How much of the shorter of computing and loading shows, if they are close.
  double contention_share = 0.256;

  // A thread block's start, reduction and store. An output is a row of a warpgroup tile.
  double thread_block = 1740;
  double thread_block_per_warpgroup = 243;
  double store_per_output = 3.64;
  double fp8_thread_block_extra = 59.8;
  double fp8_units_per_output = 1.73;
  double reduction = 227;
  // Between two slices.
  double exchange_per_output = 1.54;
  // Among more slices.
  double reduce_per_output = 7.59;
  double reduce_per_slice = 77.8;
  double cluster = 478;
  double cluster_per_output = 2.35;

  // How much of that shows in each wave after the first.
  double paired_exposed_share = 0.454;
  double persistent_exposed_share = 0.783;
};

}  // namespace MXKernels::detail::cuda
