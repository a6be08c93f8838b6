// The constants of the cost model, in cycles unless they are named as a rate, a factor or a share.
// perf_tests/hopper/fit.py rewrites their values from timings on an H100.
#pragma once

namespace MXKernels::detail::cuda {

struct CostConstants {
  // The staging launch.
  double staging_launch = 2160;
  double staging_per_work = 150;  // the latency of quantising, for each unit of work
  double bf16_staging_elements_per_cycle = 507;
  double fp8_staging_elements_per_cycle = 700;

  // The work of quantising, as factors of MXFP4's.
  double general_work_factor = 1.15;
  double rotation_work_factor = 3.3;
  double wide_rotation_work_factor = 0.5;  // more for each doubling beyond 32

  // The fused kernel's conversion of A, for one strip on each warp scheduler.
  double convert_round = 145;
  double convert_round_latency = 80;  // shared among the warpgroups

  // One step of one warpgroup. The issue of instructions bounds it, or the tensor cores do.
  double fused_step = 110;
  double staged_step = 148;
  double native_step_extra = 8.41;   // if B is not lopsided
  double standard_step_extra = 275;  // if it is not native
  double bf16_step_per_row = 3.45;
  double bf16_tensor_per_row = 4.49;
  double fp8_step = 244;
  double fp8_step_per_row = 1.48;
  double fp8_tensor_per_row = 2.25;

  // With few warpgroups, the latency of a step shows.
  double unhidden_step_share = 0.834;
  double step_latency = 276;
  double step_latency_saved_per_row = 0.879;
  double two_stage_factor = 1.1;  // such a ring is refilled only just in time

  // One step of a thread block's operands from L2, and all of B from DRAM.
  double l2_per_row = 1.91;
  double l2_per_warpgroup_tile = 221;
  double dram_weights_per_cycle = 2820;

  // A thread block's start, reduction and store. An output is a row of a warpgroup tile.
  double thread_block = 2810;
  double store_per_output = 2.1;
  double fp8_thread_block_extra = 138;
  double fp8_units_per_output = 1;
  double exchange_per_output = 6.15;  // between two slices
  double reduce_per_output = 13.4;    // among more
  double reduce_per_slice = 120;
  double cluster = 301;
  double cluster_per_output = 2.25;

  // How much of that shows in each wave after the first.
  double paired_exposed_share = 0.545;
  double persistent_exposed_share = 0.554;
};

}  // namespace MXKernels::detail::cuda
