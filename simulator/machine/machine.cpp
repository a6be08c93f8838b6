#include "machine.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace MXKernels::simulator {
namespace {

constexpr Index max_instructions = 10'000'000;  // of one wave

Index sum(const std::vector<Index>& values) {
  return std::accumulate(values.begin(), values.end(), Index{0});
}

void check_launch(const KernelCode& kernel, Architecture architecture, int threads,
                  std::size_t argument_bytes) {
  const auto require = [&](bool holds, const char* complaint) {
    if (!holds) fail(Rule::unsupported, kernel.name, ": ", complaint);
  };
  const Index max_threads = kernel.property("max_flat_workgroup_size");
  const Index lds_kib = architecture == Architecture::gfx950 ? 160 : 64;
  require(threads > 0 && threads <= (max_threads > 0 ? max_threads : max_waves * wave_size),
          "the launch has more threads than the kernel allows");
  require(kernel.property("group_segment_fixed_size") <= lds_kib * 1024, "too much LDS");
  require(kernel.property("private_segment_fixed_size") == 0, "scratch memory is not modelled");
  require(kernel.property("user_sgpr_kernarg_preload_offset") == 0 &&
              std::cmp_less_equal(4 * kernel.preloaded_words(), argument_bytes),
          "only leading arguments can be preloaded");
  const Index expected_bytes = kernel.property("kernarg_size");
  require(expected_bytes == 0 || std::cmp_equal(expected_bytes, argument_bytes),
          "the launch's arguments are not of the size that the kernel expects");
}

// gfx950 is reported to drop the lower result's product of this form now and then (ROCm/rocMLIR
// pull request 2459), so it may not stand even where a test never goes.
void check_errata(const KernelCode& kernel, Architecture architecture) {
  if (architecture != Architecture::gfx950) return;
  for (const Instruction& instruction : kernel.instructions) {
    if (instruction.get(Modifier::op_sel) == 0b010 &&
        instruction.text.starts_with("v_pk_fma_f32")) {
      fail(Rule::erratum, kernel.name, ": gfx950 may mis-execute `", instruction.text, "`");
    }
  }
}

// Fills the registers that the descriptor asks for. Those that we do not model stay poison.
void start_wave(Wave& wave, const KernelCode& kernel, std::array<u32, 3> id, int threads,
                bool preloads) {
  const int lanes = std::min(threads - wave.number() * wave_size, wave_size);
  wave.reset(all_lanes >> (wave_size - lanes));
  Operand next{.kind = Operand::Kind::scalar, .count = 2};
  const auto skip = [&](const char* field, int registers) {
    next.first += static_cast<int>(kernel.property(field)) * registers;
  };
  skip("user_sgpr_private_segment_buffer", 4);
  skip("user_sgpr_dispatch_ptr", 2);
  skip("user_sgpr_queue_ptr", 2);
  if (kernel.property("user_sgpr_kernarg_segment_ptr") != 0) {
    wave.write_scalar(next, {reinterpret_cast<u64>(wave.shared().arguments.data())}, 2);
    next.first += 2;
  }
  skip("user_sgpr_dispatch_id", 2);
  skip("user_sgpr_flat_scratch_init", 2);
  skip("user_sgpr_private_segment_size", 1);
  // Older firmware starts at the kernel's first instruction, from where it loads these itself.
  for (int word = 0; word < kernel.preloaded_words(); ++word, ++next.first) {
    if (!preloads) continue;
    Scalar value;
    std::memcpy(&value.value, &wave.shared().arguments[4 * word], 4);
    wave.write_scalar(next, value);
    wave.next = kernel.preloaded_entry;
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (kernel.property(std::string("system_sgpr_workgroup_id_") + "xyz"[axis]) == 0) continue;
    wave.write_scalar(next, {id.at(axis)});
    ++next.first;
  }
  Vector thread{};
  std::iota(thread.values.begin(), thread.values.end(), wave.number() * wave_size);
  wave.write_vector({.kind = Operand::Kind::vector}, 0, thread);
}

void run_for_a_while(Wave& wave, const KernelCode& kernel, std::array<u32, 3> id, u32 steps) {
  if (wave.executed.total() > max_instructions) fail(Rule::hang, kernel.name, " does not end");
  for (; steps > 0 && wave.state == Wave::State::running; --steps) {
    const std::size_t place = wave.next;
    if (place >= kernel.instructions.size()) fail(Rule::hang, kernel.name, " runs off its end");
    try {
      wave.execute(kernel.instructions[place]);
    } catch (const Fault& fault) {
      fail(fault.rule(), kernel.name, ", workgroup (", id[0], ", ", id[1], ", ", id[2], "), wave ",
           wave.number(), ", instruction ", place, " `", kernel.instructions[place].text,
           "`: ", fault.what());
    }
  }
}

}  // namespace

Machine::Machine(Architecture architecture, std::vector<Region> regions, u32 seed)
    : architecture_(architecture),
      seed_(seed),
      random_(seed),
      lds_(progress_),
      memory_(std::move(regions), progress_) {}

LaunchCounts Machine::run(const KernelCode& kernel, std::array<u32, 3> workgroups, int threads,
                          std::span<const std::byte> arguments) {
  check_launch(kernel, architecture_, threads, arguments.size());
  check_errata(kernel, architecture_);
  const auto [x, y, z] = workgroups;
  LaunchCounts counts;
  counts.workgroups = Index{x} * y * z;
  counts.waves = counts.workgroups * detail::ceil_div(threads, wave_size);
  const Surroundings shared{.architecture = architecture_,
                            .conversion_flushes = seed_ % 2 == 1,
                            .approximates_upward = seed_ / 2 % 2 == 1,
                            .progress = progress_,
                            .lds = lds_,
                            .memory = memory_,
                            .arguments = arguments,
                            .counts = counts};
  std::vector<Wave> waves;
  waves.reserve(detail::ceil_div(threads, wave_size));
  for (int number = 0; number * wave_size < threads; ++number) waves.emplace_back(number, shared);

  std::vector<u32> order(counts.workgroups);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random_);
  memory_.start_launch();
  for (const u32 number : order) {
    const std::array id{number % x, number / x % y, number / x / y};
    const Index read_before = sum(memory_.bytes_read());
    for (Wave& wave : waves) start_wave(wave, kernel, id, threads, seed_ / 4 % 2 == 0);
    run_workgroup(kernel, id, waves);
    counts.max_bytes_read_by_a_workgroup =
        std::max(counts.max_bytes_read_by_a_workgroup, sum(memory_.bytes_read()) - read_before);
    for (const Wave& wave : waves) {
      if (wave.executed.total() > counts.longest_wave.total()) counts.longest_wave = wave.executed;
    }
  }
  for (std::size_t i = 0; i < memory_.regions().size(); ++i) {
    counts.bytes_read[memory_.regions()[i].name] += memory_.bytes_read()[i];
    counts.non_temporal_bytes[memory_.regions()[i].name] += memory_.non_temporal_bytes()[i];
  }
  return counts;
}

void Machine::run_workgroup(const KernelCode& kernel, std::array<u32, 3> id,
                            std::vector<Wave>& waves) {
  progress_ = {};
  lds_.reset(kernel.property("group_segment_fixed_size"), static_cast<int>(waves.size()));
  memory_.start_workgroup();
  std::vector<Wave*> running;
  running.reserve(waves.size());
  for (Wave& wave : waves) running.push_back(&wave);

  while (!running.empty()) {
    while (!running.empty()) {
      const auto picked = running.begin() + static_cast<Index>(random_() % running.size());
      run_for_a_while(**picked, kernel, id, 1 + random_() % 512);
      if ((*picked)->state != Wave::State::running) running.erase(picked);
    }
    // Every wave has now ended or reached the barrier.
    progress_.pass_barrier();
    int round_trips = 0;
    for (const Wave& wave : waves) round_trips = std::max(round_trips, wave.round_trips);
    for (Wave& wave : waves) {
      if (wave.state == Wave::State::ended) continue;
      wave.state = Wave::State::running;
      wave.round_trips = round_trips;
      running.push_back(&wave);
    }
  }
}

}  // namespace MXKernels::simulator
