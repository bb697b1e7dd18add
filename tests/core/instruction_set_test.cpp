#include "kernels/chain.h"
#include "support/testing.h"

namespace covey {
namespace {

TEST(InstructionSet, KernelsHaveTheLanesThatItsNamePromises) {
  testing::on_every_instruction_set([] {
    const std::string_view set = name(instruction_set());
#ifdef __aarch64__
    EXPECT_EQ(set, "neon");
#endif
    if (set == "baseline") return;  // one lane or two, by the compiler
    EXPECT_EQ(kernels::chain_lanes(), set == "neon" ? 2 : set == "avx2" ? 4 : 8);
  });
}

}  // namespace
}  // namespace covey
