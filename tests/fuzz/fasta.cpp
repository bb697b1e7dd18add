#include "covey/fasta.h"

#include <numeric>

#include "input.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  try {
    covey::InputFile file = covey::fuzz::input_file(bytes, size);
    covey::is_fasta(file);
    const covey::Fasta fasta = covey::read_fasta(file);
    const auto total = std::accumulate(fasta.lengths.begin(), fasta.lengths.end(), covey::Index{0});
    if (total != std::ssize(fasta.letters) || fasta.names.size() != fasta.lengths.size())
      std::abort();
  } catch (const covey::DataError&) {
    return 0;
  }
  return 0;
}
