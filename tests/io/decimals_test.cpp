#include "kernels/decimals.h"

#include <bit>
#include <cmath>
#include <string>

#include "support/testing.h"

namespace covey {
namespace {

/// Each cell as the vector kernel reads it.
std::vector<double> read_with_vectors(const std::vector<std::string>& cells, char mark) {
  std::string text(kernels::Decimals::kReach, '7');
  std::vector<std::uint32_t> ends = {static_cast<std::uint32_t>(text.size())};
  for (const std::string& cell : cells) ends.push_back((text += ";" + cell).size());
  kernels::Decimals decimals;
  kernels::read_decimals((text += '\n').data(), ends, mark, decimals);
  return {decimals.values, decimals.values + cells.size()};
}

TEST(Decimals, GiveWhatStrtodGivesOrLeaveTheField) {
  testing::on_every_instruction_set([&] {
    Random random(3);
    Index total = 0, left = 0;
    for (int round = 0; round < 600; ++round) {
      std::vector<std::string> cells(1 + random.below(kernels::Decimals::kMostFields));
      for (std::string& cell : cells) {
        cell.assign(1 + random.below(1 + round % 22), '0');
        for (char& c : cell) c += static_cast<char>(random.below(10));
        if (random.below(4) > 0) cell.insert(random.below(std::ssize(cell) + 1), 1, '.');
        if (random.below(2) > 0) cell.insert(0, 1, '-');
      }
      const std::vector<double> values = read_with_vectors(cells, '.');
      for (std::size_t i = 0; i < cells.size(); ++i, ++total) {
        left += std::isnan(values[i]);
        if (std::isnan(values[i])) continue;
        ASSERT_EQ(std::bit_cast<Index>(values[i]),
                  std::bit_cast<Index>(std::strtod(cells[i].c_str(), nullptr)))
            << cells[i];
      }
    }
    EXPECT_TRUE(instruction_set() == InstructionSet::baseline || 50 * left < total) << left;
  });
}

TEST(Decimals, LeaveTiesAndWhatIsNoPlainNumber) {
  const std::vector<std::string> cells = {"",
                                          "-",
                                          ",",
                                          "-,",
                                          "1.5",
                                          "1,2,3",
                                          "--1",
                                          "1-",
                                          "+1",
                                          " 1",
                                          "1e5",
                                          "1:",
                                          "/1",
                                          "\xB1",
                                          "1,2345678,9",
                                          "x1234567890123456",
                                          "9007199254740993",
                                          "4503599627370496,5",
                                          std::string(23, '1'),
                                          "x" + std::string(24, '0'),
                                          std::string(257, '1')};
  testing::on_every_instruction_set([&] {
    const std::vector<double> together = read_with_vectors(cells, ',');
    for (std::size_t i = 0; i < cells.size(); ++i) {
      EXPECT_TRUE(std::isnan(together[i])) << cells[i];
      EXPECT_TRUE(std::isnan(read_with_vectors({cells[i]}, ',')[0])) << cells[i];
    }
  });
}

}  // namespace
}  // namespace covey
