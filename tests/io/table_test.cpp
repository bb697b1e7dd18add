#include "covey/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/csv/cell.h"
#include "io/scratch.h"
#include "support/testing.h"

namespace covey {
namespace {

using testing::fails_with;
using testing::Scratch;

Table read(std::string_view text, const TableOptions& options = {}, int threads = 1) {
  const Scratch scratch;
  return Table(InputFile(scratch.write(text)), options, {threads});
}

Matrix<double> measurements(Table& table) {
  std::vector<Index> columns;
  for (Index j = 0; j < std::ssize(table.columns()); ++j) {
    if (table.columns()[j].type == ColumnType::number) columns.push_back(j);
  }
  return table.numbers(columns, MissingValues::keep).view().visit([](auto view) {
    return Matrix<double>(view);
  });
}

/// Such as "x y | 1 2 | 3 nan".
std::string contents(std::string_view text, const TableOptions& options = {}) {
  Table table = read(text, options);
  std::string result;
  for (const Column& column : table.columns()) {
    if (column.type == ColumnType::number) result += column.name + " ";
  }
  const Matrix<double> values = measurements(table);
  for (Index i = 0; i < values.size(); ++i) {
    result += fmt::format("{}{} ", i % values.cols() == 0 ? "| " : "", values.data()[i]);
  }
  return result.substr(0, result.size() - 1);
}

TEST(Table, ReadsEveryLayoutAsTheCleanFile) {
  for (const std::string_view text : {
           "x,y\n1.5,20\n-3,4000\n5,6\n",
           "x,y\r\n1.5,20\r\n-3,4000\r\n5,6",
           "x,y\r1.5,20\r-3,4000\r5,6\r",
           "\xEF\xBB\xBF\"x\",\"y\"\n\"1.5\",\"20\"\n\"-3\",\"4000\"\n\"5\",\"6\"\n",
           "x;y\n1,5;20\n-3;4.000\n5;6\n",
           "x\ty\n1,5\t20\n-3\t4 000\n5\t6\n",
           "x|y\n1.5|20\n-3|4'000\n5|6\n",
           "    x     y\n  1.5    20\n   -3  4000  \n    5 \t  6\n",
           "x , y\n 1.5 , 20\n -3 , \"4,000\" \n +5 , 6e0\n",
           "x,y\n\"1,5\",20\n-3,4000\n5,6\n",
           "x,y\n$1.50,20%\n($3.00),4000 %\n$5,6%\n",
           "x;y\n1,50 €;20\n−3,00 €;4000\n5 €;6\n",
           "sep=;\nx;y\n1.5;20\n-3;4000\n5;6\n",
           "A report, by me\n\nx;y\n1.5;20\n-3;4000\n5;6\n",
           "Report,\n,\nx,y\n1.5,20\n,\n-3,4000\n  \n5,6\n,\n,\n",
           "Rows,3\nVersion,2\n\nx,y\n1.5,20\n-3,4000\n5,6\n",
           "Size,Weight\nx,y\n1.5,20\n-3,4000\n5,6\n",
           "Size,Size\nx,y\n(mm),kg\n1.5,20\n-3,4000\n5,6\n",
           ",x,,y,\n,1.5,,20,\n,-3,,4000,\n,5,,6,\n",
           "x,y\n1.5,20,\n-3,4000,\n5,6,\n",
           ",x,y\n0,1.5,20\n1,-3,4000\n2,5,6\n",
           "\"x\" \"y\"\n\"1\" 1.5 20\n\"2\" -3 4000\n\"3\" 5 6\n",
           "# made by a script\n# x y\n1.5 20\n-3 4000\n5 6\n",
           "```csv\nx,y\n1.5,20\n-3,4000\n5,6\n```\n",
           "n,x,y\na,1.5,20\nb,-3,4000\nc,5,6\nTotal,3.5,4026\n\nSource: me\n",
           "n,x,y\n\"a,\n\"\"b\"\"\",1.5,20\n5\" nail,-3,4000\n\"a\" b,5,6\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_NO_THROW(EXPECT_EQ(contents(text), "x y | 1.5 20 | -3 4000 | 5 6"));
  }
}

TEST(Table, TellsHeadersFromData) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"1,2\n3,4\n", "column1 column2 | 1 2 | 3 4"},
      {"0,1\n0,1\n1,0\n2,2\n", "column1 column2 | 0 1 | 0 1 | 1 0 | 2 2"},
      {"0,1\n.5,1\n1.5,0\n2.5,2\n", "0 1 | 0.5 1 | 1.5 0 | 2.5 2"},
      {"n,2020,2021\na,5,1\nb,1,0\nc,2,2\n", "2020 2021 | 5 1 | 1 0 | 2 2"},
      {"a,NA\nb,2\nc,3\n", "column2 | nan | 2 | 3"},
      {"x,x,x_2\n1,2,3\n", "x x_2 x_2_2 | 1 2 3"},
      {"# Source: me\nx\n1\n2\n", "x | 1 | 2"},
      {"body mass\n1\n2\n", "body mass | 1 | 2"},
      {"x\n1,5\n2,25\n", "x | 1.5 | 2.25"},
      {"1,5 2,5\n3,5 4,5\n", "column1 column2 | 1.5 2.5 | 3.5 4.5"},
      {"n x y\n\"a, b\" 1 2\n\"c, d\" 3 4\n", "x y | 1 2 | 3 4"},
      {"x\n1,5\n2\n3\n", "x | 1.5 | 2 | 3"},
      {"x\n1\n\"\"\n3\n", "x | 1 | nan | 3"},
      {"n,x,y\na,,\nb,1,2\nc,3,4\n", "x y | nan nan | 1 2 | 3 4"},
      {"x,y\n\"12,660\",214\n33,\"1,500\"\n", "x y | 12660 214 | 33 1500"},
  };
  for (const auto& [text, expected] : cases) {
    SCOPED_TRACE(text);
    EXPECT_NO_THROW(EXPECT_EQ(contents(text), expected));
  }
  EXPECT_EQ(read("symbol,state\nred,box 3\nwhite,box 1\n").columns().at(1).name, "state");
  EXPECT_FALSE(read("red\nwhite\nred\n").has_header());
  EXPECT_TRUE(read("colour\nwhite\nred\n").has_header());
  EXPECT_EQ(contents("t\n7,8\n1,2\n", {.header_row = 2}), "7 8 | 1 2");
  EXPECT_EQ(contents("x\n-999.0\n1\n2\n", {.missing = {"-999"}}), "x | nan | 1 | 2");
}

TEST(Table, NamesWhatItCannotRead) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "is empty"},
      {" \n,,\n", "is empty"},
      {"x,y\n", "no rows"},
      {"x 1,y 2 a,z b c d e\n", "no rows"},
      {"x,y\n1,2\n3\n5,6\n", "row 3: there is 1 field; expected 2"},
      {"x,y\n1,2\n3,4,5\n5,6\n", "row 3: there are 3 fields; expected 2"},
      {"1,2\n3,4,5\n6,7,8\n", "row 1: there are 2 fields; expected 3"},
      {"x,y\n4,2,3\n7,5,6\n", "row 2: there are 3 fields; expected 2"},
      {"x,y\n1,2\n\n3,4O\n5,6\n", "row 4, column 'y': '4O' is not a finite number"},
      {"x,y\n1,oops\n3,4\n5,6\n", "row 2, column 'y': 'oops'"},
      {"x\n#DIV/0!\n4\n6\n", "row 2, column 'x': '#DIV/0!'"},
      {"Title\n\"\"\nx\n4\n6\n7\n", "--header-row 3"},
      {"n,y\na,oops\nb,4\nc,6\n", "row 2, column 'y': 'oops'"},
      {"x,y\n1,2\n3,inf\n5,6\n", "row 3, column 'y': 'inf' is not a finite"},
      {"x,y\n1,2\n3,1e999\n5,6\n", "row 3, column 'y'"},
      {"x;y\n1.5;2\n3,5;4\n5.5;6\n", "row 3, column 'x': '3,5' is not a number with --decimal '.'"},
      {"x;y\n1.234;2\n3.456;4\n", "'1.234' may set off decimals or thousands; pass --decimal"},
      {"x,y\n1,2\n\"3,4\n5,6\n", "row 3: a quote opens here"},
      {"n,y\n\"a,1\nb,2\n\"c\",3\n", "row 2: a quote opens here"},
      {"gr\xF6\xDF"
       "e,y\n1,2\n",
       "is not UTF-8; pass the file's encoding"},
      {std::string("\xFF\xFEx\0", 4), "--encoding UTF-16"},
      {"x,y\n1," + std::string(2 << 20, 'a') + "\n", "row 2: a field is over 1 MB"},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.first.substr(0, 60));
    EXPECT_TRUE(fails_with<DataError>(test.second, [&] { contents(test.first); }));
  }
  EXPECT_EQ(contents("x;y\n1.234;2\n", {.decimal_mark = ','}), "x y | 1234 2");
}

TEST(Table, RefusesMalformedNumbers) {
  for (const char* text :
       {"1,23,4", "1.2.3", "--1", "1e", "0x10", "1 2", "12,34.5", "1-2", "$", "(1"}) {
    EXPECT_FALSE(io::read_spelling(text).is_number()) << text;
  }
  EXPECT_EQ(io::read_spelling("₹12,34,567.5").with_point, 1234567.5);
}

TEST(Table, RoundsShortAndLongNumbersAsStrtodDoes) {
  Random random(2);
  const auto digits = [&](Index most) {
    std::string text(random.below(most + 1), '0');
    for (char& c : text) c += static_cast<char>(random.below(10));
    return text;
  };
  std::string text = "x,y\n0.5,1\n";
  std::vector<double> expected = {0.5, 1};
  for (int i = 0; i < 40'000; ++i) {
    std::string cell = fmt::format("{}{}{}", i % 3 ? "" : "-", 1 + random.below(9), digits(8));
    if (i % 5 != 0) cell.append(".").append(digits(9));
    if (i % 11 == 0) cell += "E-3";
    expected.push_back(std::strtod(cell.c_str(), nullptr));
    text.append(cell).append(i % 2 ? "\n" : ",");
  }
  testing::on_every_instruction_set([&] {
    Table table = read(text);
    EXPECT_TRUE(std::ranges::equal(measurements(table).values(), expected));
  });
}

TEST(Table, ReadsEachColumnWithItsOwnDecimalMark) {
  std::string text = "a;b;c;d\n";
  for (int i = 0; i < 300; ++i) text += "1,5;2,25;3.5;4\n";
  testing::on_every_instruction_set([&] {
    Table table = read(text + "1.000;2;1,000;4,5\n");
    const Matrix<double> values = measurements(table);
    EXPECT_EQ(Matrix<double>(values.view().slice(299, 301)),
              Matrix<double>(2, 4, {1.5, 2.25, 3.5, 4, 1000, 2, 1000, 4.5}));
  });
}

TEST(Table, ReadsRowsThatAreLongerThanABlockAmongShortOnes) {
  std::string text = "x,note\n";
  for (int i = 0; i < 60'000; ++i) {
    text += fmt::format("{}.5,{}\n", i, std::string(i % 25'000 == 300 ? 900'000 : 2, 'n'));
  }
  for (const int threads : {1, 2, 5}) {
    Table table = read(text, {}, threads);
    const Matrix<double> values = measurements(table);
    ASSERT_EQ(values.rows(), 60'000);
    for (Index i = 0; i < values.rows(); ++i) ASSERT_EQ(values(i, 0), i + 0.5);
  }
}

TEST(Table, FindsWhatIsNoMeasurement) {
  std::string text =
      "n,Customer ID,year,Order date,when,zone,label,kind,ticket,rare,none,per year,acid\n";
  for (int i = 1; i <= 30; ++i) {
    text += fmt::format("{},{},{},{},2024-01-{:02},0{},{},k{},{}{},{},,{},{}\n", i, 977 * i % 101,
                        2000 + i % 3, 45000 + i % 7, i, 100 + i % 5, i % 3, i % 2, i % 3 ? "" : "A",
                        i, i % 9 ? "" : "1", 1500 + i % 4, i % 5);
  }
  const Table table = read(text);
  std::string types;
  for (const Column& column : table.columns()) types.append(name(column.type)).append(";");
  EXPECT_EQ(types,
            "row number;identifier;date;date;date;identifier;class label;text;numbers and text;"
            "mostly empty;empty;number;number;");
  EXPECT_EQ(table.find("customer_id"), 1);
  EXPECT_EQ(table.find("3"), 2);
  EXPECT_EQ(match_column(std::vector<std::string>{"x", "Größe"}, "GRÖßE"), 1);
}

TEST(Table, NoticesDatesAndTotalsThatHaveNoName) {
  std::string text;
  for (int i = 0; i < 12; ++i) text += fmt::format("{},{},2.5\n", 2007 + i % 3, 20240101 + i);
  EXPECT_EQ(read(text).columns()[0].type, ColumnType::date);
  EXPECT_EQ(read(text).columns()[1].type, ColumnType::date);
  EXPECT_TRUE(read(text).notes().empty());
  EXPECT_TRUE(read(text + ",,30\n").notes().at(0).starts_with("The last row is the sum"));
}

TEST(Table, ALaterCellSettlesTheDecimalMark) {
  std::string text = "x;y\n";
  for (int i = 0; i < 500; ++i) text += "1.234;7\n";
  Table table = read(text + "2,5;8\n");
  const Matrix<double> values = measurements(table);
  EXPECT_EQ(values(0, 0), 1234);
  EXPECT_EQ(values(500, 0), 2.5);
}

// Long enough for many blocks, with quotes and line ends wherever a block may be cut.
TEST(Table, LargeFilesComeBackExactlyOnAnyThreadCount) {
  constexpr Index kRows = 120'000;
  const std::string written[] = {"plain", "\"a,\r\nb\"", "\"\"\"q\"\"\n\"", "5\" nail", "NA"};
  const std::string meant[] = {"plain", "a,\r\nb", "\"q\"", "5\" nail"};
  Random random(1);
  const Matrix<double> values = testing::blobs<double>(kRows, 3, 4, 100, random);
  std::vector<Index> kinds, breaks;
  std::string text = "a,kind,b,c\n";
  for (Index i = 0; i < kRows; ++i) {
    if (i > 0 && random.below(50) == 0) text += "\r\n", breaks.push_back(i);
    text += fmt::format("{},{},{},{}{}", values(i, 0), written[kinds.emplace_back(random.below(5))],
                        values(i, 1), values(i, 2), i % 2 ? "\r\n" : "\n");
  }
  for (const int threads : {1, 2, 5}) {
    Table table = read(text, {}, threads);
    EXPECT_TRUE(measurements(table) == values);
    EXPECT_EQ(table.rows_after_blank_lines(), breaks);
    const Categories kind = table.categories(std::vector<Index>{1})[0];
    for (Index i = 0; i < kRows; ++i) {
      ASSERT_EQ(kind.codes[i] < 0 ? "NA" : kind.names[kind.codes[i]],
                kinds[i] == 4 ? "NA" : meant[kinds[i]]);
    }
    EXPECT_TRUE(measurements(table) == values) << "on a second call";
  }
  const std::string place = fmt::format("row {}, column 'b'", std::ranges::count(text, '\n') + 1);
  EXPECT_TRUE(fails_with(place, [&] { contents(text + "1,k,two,3\n"); }));
}

TEST(Table, DropsIncompleteRowsAndReordersColumns) {
  Table table = read("x,y,z\n1,2,NA\n?,4,0\n5,6,7\n");
  const TableNumbers numbers = table.numbers(std::vector<Index>{1, 0}, MissingValues::drop_rows);
  EXPECT_EQ(Matrix<double>(std::get<0>(numbers.values)), Matrix<double>(2, 2, {2, 1, 6, 5}));
  EXPECT_EQ(numbers.dropped_rows, std::vector<Index>{1});
  EXPECT_TRUE(table.locate(1).ends_with("row 3"));
}

TEST(Table, WritesFormulasAsTextAndNumbersAsNumbers) {
  const Scratch scratch;
  Table table = read("=name;x;cluster\n=1+1;-1,5;0\n\"@a\"\"b\";-2;1\n-cmd;+3e2;0\n");
  const OutputColumn extra{"cluster",
                           [](Index row, std::string& text) { text += row == 1 ? "" : "7"; }};
  OutputFile file(scratch.path("out.csv"));
  table.write(file, {&extra, 1});
  file.commit();
  EXPECT_EQ(
      scratch.read("out.csv"),
      "'=name,x,cluster_input,cluster\n'=1+1,\"-1,5\",0,7\n\"'@a\"\"b\",-2,1,\n'-cmd,+3e2,0,7\n");
}

TEST(Table, CopiesRunsOfNumbersOnlyAsFarAsTheyAreBare) {
  const Scratch scratch;
  OutputFile file(scratch.path("out.csv"));
  read(
      "a,b,c,t,d,e\r\n1,-2.5,3e2,=x,5,123456789.25\r\n1, 2 ,3,y,\"5\",6\r\n1,2,3 "
      ",,5,6,\r\n7,8,9,z,1,2")
      .write(file, {});
  file.commit();
  EXPECT_EQ(scratch.read("out.csv"),
            "a,b,c,t,d,e\n1,-2.5,3e2,'=x,5,123456789.25\n1,2,3,y,5,6\n1,2,3,,5,6\n7,8,9,z,1,2\n");
}

TEST(Table, WritesRunsOfNumbersWithItsOwnSeparator) {
  const Scratch scratch;
  for (const char* text : {"a,b,c,d\n-1.25,1234567.125,\"1,234.5\",7.125\n",
                           "a;b;c;d\n-1.25;1234567.125;1,234.5;7.125\n"}) {
    OutputFile file(scratch.path("out.csv"));
    read(text).write(file, {});
    file.commit();
    EXPECT_EQ(scratch.read("out.csv"), "a,b,c,d\n-1.25,1234567.125,\"1,234.5\",7.125\n");
  }
}

}  // namespace
}  // namespace covey
