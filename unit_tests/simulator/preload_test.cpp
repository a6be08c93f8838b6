// A kernel whose first arguments are preloaded has two entry points, and the seed picks one.
#include <gtest/gtest.h>

#include <fstream>

#include "assembly.hpp"

namespace MXKernels::simulator {
namespace {

// Copies a word, and adds its last argument.
constexpr const char* listing = R"(.amdhsa_kernel add
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_user_sgpr_kernarg_preload_length 2
  .amdhsa_system_sgpr_workgroup_id_x 1
0000000000001000 <add>:
	s_load_dwordx2 s[2:3], s[0:1], 0x0 // 000000001000:
	s_waitcnt lgkmcnt(0)               // 000000001008:
	s_branch 60                        // 00000000100C:
	s_trap 2                           // 000000001010:
	v_mov_b32_e32 v1, s4               // 000000001100:
	s_load_dword s5, s[0:1], 0x8       // 000000001104:
	global_load_dword v2, v1, s[2:3]   // 00000000110C:
	s_waitcnt vmcnt(0) lgkmcnt(0)      // 000000001114:
	v_add_u32_e32 v2, s5, v2           // 000000001118:
	global_store_dword v1, v2, s[2:3] offset:4 // 00000000111C:
	s_endpgm                           // 000000001124:
)";

TEST(Preload, BothEntryPointsGiveTheResultAndOnlyOneWaitsForIt) {
  const std::string path = testing::TempDir() + "mxkernels_preload.listing";
  std::ofstream(path) << listing;
  CodeObject code(path);
  for (const auto& [seed, early_loads] : {std::pair{0U, 1}, {4U, 0}}) {
    std::array<u32, 2> words{40, 0};
    const std::array<u64, 2> arguments{reinterpret_cast<u64>(words.data()), 2};
    Machine machine(Architecture::gfx950,
                    {{"words", {words.data(), 8, {}, {}}, Region::Role::output}}, seed);
    const LaunchCounts counts =
        machine.run(code.kernel("add"), {1, 1, 1}, 1, std::as_bytes(std::span(arguments)));
    EXPECT_EQ(words[1], 42);
    EXPECT_EQ(counts.min_loads_before_arguments, early_loads);
  }
}

}  // namespace
}  // namespace MXKernels::simulator
