#pragma once

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

namespace covey::testing {

/// A folder of its own for one test.
class Scratch {
 public:
  Scratch() : folder_(std::filesystem::temp_directory_path() / "covey-test-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) std::abort();
  }
  ~Scratch() { std::filesystem::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }

  std::string write(std::string_view content, const std::string& name = "data.csv") const {
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

  std::string read(const std::string& name) const {
    std::ifstream file(path(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  auto file_count() const {
    return std::distance(std::filesystem::directory_iterator(folder_), {});
  }

 private:
  std::string folder_;
};

}  // namespace covey::testing
