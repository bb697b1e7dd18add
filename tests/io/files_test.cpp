#include "covey/files.h"

#include <bit>
#include <cmath>

#include "covey/fasta.h"
#include "covey/kmeans_file.h"
#include "io/scratch.h"
#include "support/testing.h"

namespace covey {
namespace {

namespace fs = std::filesystem;
using testing::fails_with;
using testing::Scratch;

void put(const std::string& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

TEST(OutputFile, LeavesTheOldFileUntilCommitted) {
  const Scratch scratch;
  const std::string path = scratch.write("old", "file");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  OutputFile(path).write("abandoned");
  EXPECT_EQ(scratch.read("file"), "old");
  EXPECT_EQ(scratch.file_count(), 1);

  fs::create_symlink("file", scratch.path("link"));
  put(scratch.path("link"), "new");
  EXPECT_EQ(scratch.read("file"), "new");
  EXPECT_TRUE(fs::is_symlink(scratch.path("link")));
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(InputFile, UndoesGzipAndNoticesACutOne) {
  const Scratch scratch;
  const std::string content(300'000, 'a');
  put(scratch.path("whole.gz"), content);
  EXPECT_EQ(InputFile(scratch.path("whole.gz")).head(1 << 20), content);
  const std::string bytes = scratch.read("whole.gz");
  InputFile cut(scratch.write(bytes.substr(0, bytes.size() - 5)));
  EXPECT_TRUE(fails_with("cut short", [&] { cut.head(1 << 20); }));
}

TEST(InputFile, ConvertsCharactersThatStraddleItsChunks) {
  const Scratch scratch;
  std::string encoded = "a", expected = "a";
  for (int i = 0; i < 70'000; ++i) encoded += "\xD6\xD0", expected += "中";
  EXPECT_EQ(InputFile(scratch.write(encoded), "GBK").head(1 << 20), expected);
  EXPECT_TRUE(
      fails_with("at byte 140001", [&] { InputFile(scratch.write(encoded + "\xD6"), "GBK"); }));
}

TEST(Fasta, ReadsRecordsAsTheyAreSaved) {
  const Scratch scratch;
  for (const char* text :
       {">one first\nACGT\nNN\n>two\nA-*\n", ">one\r\nacgt nn\r\n\r\n>two\r\nA-*",
        "\xEF\xBB\xBF; remark\r> one\rACG\r;more\rTNN\r>two\rA-*\r"}) {
    InputFile file(scratch.write(text));
    ASSERT_TRUE(is_fasta(file));
    const Fasta fasta = read_fasta(file);
    EXPECT_EQ(fasta.names, (std::vector<std::string>{"one", "two"}));
    EXPECT_EQ(fasta.lengths, (std::vector<Index>{6, 3}));
    EXPECT_EQ(std::string(fasta.letters.begin(), fasta.letters.end()), "ACGTNNA-*");
  }
  const std::pair<const char*, const char*> faults[] = {{">a\r\nAC\r\nA1\r\n", "line 3: '1'"},
                                                        {"ACGT\n", "line 1: expected a title"},
                                                        {">a\n>b\nA\n", "'a' has no letters"},
                                                        {"", "no FASTA record"}};
  for (const auto& [text, message] : faults) {
    InputFile file(scratch.write(text));
    EXPECT_TRUE(fails_with(message, [&] { read_fasta(file); }));
  }
}

TEST(ModelFile, RestoresEveryBit) {
  Random random(0);
  KMeansModel model{Matrix<double>(500, 2), KMeansMetric::cosine};
  for (double& value : model.centers.values()) {
    do value = std::bit_cast<double>(random.bits());
    while (!std::isfinite(value));
  }
  std::ranges::copy(std::vector{-0.0, 5e-324, 0x1p63, -0x1p63, 1e15 + 1}, model.centers.data());
  ModelFile file = to_model_file(model);
  file.columns = {"\"a\"\n", "é"};
  file.scaling = {ScalingKind::log, {0.1, 0.2}, {1. / 3, 7}, {0, 1}};
  const ModelFile restored = parse_model(format_model(file));
  EXPECT_EQ(kmeans_model(restored).centers, model.centers);
  EXPECT_TRUE(std::signbit(kmeans_model(restored).centers(0, 0)));
  EXPECT_EQ(kmeans_model(restored).metric, model.metric);
  EXPECT_EQ(restored.columns, file.columns);
  EXPECT_EQ(restored.scaling.apply(5, 1), file.scaling.apply(5, 1));
}

TEST(Json, ReadsArraysOfNumbersHoweverTheyAreLaidOut) {
  for (const char* text : {"[1, -2.5e3,0]", "[\n 1,\n -2500, 0.0\n]", "[1 , -2500 /* c */, 0e0]"}) {
    const Json json = Json::parse(text);
    EXPECT_EQ(JsonField(json).numbers(), (std::vector<double>{1, -2500, 0})) << text;
  }
  for (const char* text : {"[1,000]", "[1.]", "[.5]", "[1,]", "[1e999]", "[1 2]", "[-]", "[1, 2"}) {
    EXPECT_THROW(Json::parse(text), DataError) << text;
  }
  EXPECT_TRUE(testing::fails_with("line 3, column 2", [] { Json::parse("[[1,\n2],\n ?]"); }));
}

TEST(Json, ReadsRowsHoweverTheyAreLaidOut) {
  for (const char* text : {"[[1, 2], [3, 4]]", "[ [1,2 ] ,\n[3,\n4\n]\n]", "[[1,2],\t[3,4]/**/]"}) {
    const Json json = Json::parse(text);
    EXPECT_EQ(JsonField(json).matrix(), Matrix<double>(2, 2, {1, 2, 3, 4})) << text;
  }
  for (const char* text : {"[[1],]", "[[1] [2]]", "[[1], [2]", "[[1], [2", "[[1],", "[[1]]]"}) {
    EXPECT_THROW(Json::parse(text), DataError) << text;
  }
  EXPECT_EQ(Json::parse("[[1], 2, [], [\"a\"]]").dump(), "[\n  [1],\n  2,\n  [],\n  [\"a\"]\n]\n");
  const auto nested = [](int depth) {
    return std::string(depth, '[') + "1" + std::string(depth, ']');
  };
  EXPECT_NO_THROW(Json::parse(nested(32)));
  EXPECT_THROW(Json::parse(nested(33)), DataError);
}

TEST(ModelFile, NamesWhatIsWrong) {
  const std::string start = R"({"format_version": 1, "kind": "kmeans", )";
  const std::pair<std::string, std::string> cases[] = {
      {"", "empty"},
      {"a,b\n1,2\n", "not a model file"},
      {"{}", "lacks the field 'format_version'"},
      {R"({"format_version": 2})", "from a newer covey"},
      {start + "\n\"centers\": [[1, 2", "line 2"},
      {start + R"("centers": [[1, 2], [3]]})", "centers[1] has 1 item; expected 2"},
      {start + R"("centers": [[1, null]]})", "centers[0] is not an array of finite numbers"},
      {start + R"("centers": [[1]], "metrik": "cosine"})", "unknown field 'metrik'"},
      {start + R"("centers": [[1]], "centers": [[2]]})", "'centers' appears twice"},
      {start + R"("centers": [[1]], "columns": ["a", "b"]})", "'columns' has 2 names"},
      {start + R"("scaling": {"kind": "standard", "offset": [0], "scale": [0]}})", "not positive"},
      {start + "\"centers\": " + std::string(1'000'000, '['), "nested"},
  };
  for (const auto& test : cases) {
    EXPECT_TRUE(fails_with<DataError>(test.second, [&] { kmeans_model(parse_model(test.first)); }));
  }
}

TEST(ModelFile, KeepsABisectingTreeAndRefusesALoop) {
  BisectingModel model{.flat = {Matrix<double>(2, 1, {0.0, 4.0})},
                       .nodes = {{1, 2, -1, 4, 16}, {-1, -1, 1, 2, 0}, {-1, -1, 0, 2, 0}},
                       .node_centers = Matrix<double>(3, 1, {2.0, 4.0, 0.0})};
  EXPECT_EQ(bisecting_model(parse_model(format_model(to_model_file(model)))).nodes, model.nodes);
  model.nodes[0].left = 0;
  EXPECT_TRUE(fails_with("not a binary tree", [&] { bisecting_model(to_model_file(model)); }));
}

TEST(Scaling, StandardisesDespiteOffsetsGapsAndConstants) {
  Matrix<double> data(100'001, 2, 0.1);
  for (Index i = 0; i < data.rows(); ++i) data(i, 0) = i == 0 ? NAN : 1e12 + (i % 2 ? 3 : -3);
  const Scaling scaling = fit_scaling(data, ScalingKind::standard);
  EXPECT_NEAR(scaling.offset[0], 1e12, 1e-3);
  EXPECT_NEAR(scaling.scale[0], 3, 1e-6);
  EXPECT_EQ(scaling.scale[1], 1);
  EXPECT_EQ(scaling.apply(0.1, 1), 0);
  EXPECT_EQ(variance_shares(data), (std::vector<double>{1, 0}));
  EXPECT_EQ(fit_scaling(data, ScalingKind::standard, {}, {5}).scale, scaling.scale);
}

TEST(Scaling, MatchesPlainSumsOnEveryInstructionSet) {
  Random random(0);
  Matrix<float> data = testing::blobs<float>(9000, 11, 3, 5, random);
  for (Index i = 0; i < data.size(); i += 7) data.data()[i] = NAN;
  testing::on_every_instruction_set([&] {
    const Scaling scaling = fit_scaling(data, ScalingKind::standard);
    for (Index j = 0; j < data.cols(); ++j) {
      double count = 0, sum = 0, squares = 0;
      for (Index i = 0; i < data.rows(); ++i) {
        const double value = scaling.apply(data(i, j), j);
        if (!std::isnan(value)) count += 1, sum += value, squares += value * value;
      }
      EXPECT_NEAR(sum / count, 0, 1e-12);
      EXPECT_NEAR(squares / count, 1, 1e-12);
    }
  });
}

TEST(Scaling, LogarithmsHaveTheRightJacobian) {
  const Matrix<double> data(3, 2, {1, 0, 10, 4, 100, 9});
  const Scaling scaling = fit_scaling(data, ScalingKind::log);
  Matrix<double> scaled = data;
  apply_scaling(scaling, scaled.span());
  EXPECT_NEAR(scaled(2, 0), std::sqrt(1.5), 1e-12);
  EXPECT_NEAR(scaling.undo(scaled)(1, 1), 4, 1e-12);
  const auto slope = [&](Index j) {
    return (scaling.apply(data(1, j) + 1e-6, j) - scaled(1, j)) / 1e-6;
  };
  EXPECT_NEAR(scaling.log_jacobian(scaled, 1), std::log(slope(0) * slope(1)), 1e-5);
  EXPECT_TRUE(
      fails_with("holds -1", [] { fit_scaling(Matrix<double>(1, 1, -1.0), ScalingKind::log); }));
}

}  // namespace
}  // namespace covey
