#pragma once

#include <deque>
#include <string>
#include <vector>

#include "covey/files.h"

namespace covey::cli {

/// Refuses, before any work is done, an output that cannot be written, that is one of the `inputs`,
/// or that is named twice. Empty paths are passed over.
void check_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

/// Files that take their places together, once all of them are written.
class Outputs {
 public:
  OutputFile& open(const std::string& path);
  void commit();

 private:
  std::deque<OutputFile> files_;
};

}  // namespace covey::cli
