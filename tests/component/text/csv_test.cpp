#include <bit>
#include <cmath>
#include <random>
#include <sstream>

#include "component/storage/event_spool.hpp"
#include "component/text/csv_reader.hpp"
#include "component/text/csv_writer.hpp"
#include "tests/component/support.hpp"

namespace tpctrack {
namespace {

using Rows = std::vector<std::pair<std::int64_t, float>>;

Rows read(const std::string& text) {
  const ScratchFolder folder;
  Rows rows;
  for (CsvReader csv(folder.write("t.csv", text), "pad_row,x"); csv.next();) {
    rows.push_back({csv.integer(0, 0, 158), csv.real(1)});
  }
  return rows;
}

TEST(Csv, ReadsFilesAsPeopleSaveThem) {
  for (const char* text : {
           "pad_row,x\n1,2.5\n30,-4\n",
           "pad_row,x\r\n1,2.5\r\n30,-4",
           "pad_row,x\r1,2.5\r30,-4\r",
           "\xEF\xBB\xBFpad_row,x\n1,2.5\n30,-4\n",
           "X,Pad Row\n2.5,1\n-4,30\n",
           "sep=;\npad_row;x\n1;2,5\n30;-4\n",
           "pad_row\tnote\tx\n1\t\t2.5\n30\ta b\t-4\n",
           "# pad_row x\n  1.000e+00   2.5\n3.0e+01\t-4 \n",
           "# pad_row,x\n+1,+2.5\n# a remark\n030,-4.\n",
           "Run 5, x in cm\n\n pad_row , x \n\n1 , 2.5\n,\n  \n30,-4\n\n",
           "\"5 cm pads\n\npad_row,x\n1,2.5\n30,-4\n",
           "\"pad_row\",\"x\"\n\"1\",\"2,5\"\n\"30\",\" -4 \"\n",
           "note,pad_row,x\n\"a, \"\"b\"\"\nc\",1,2.5\n#2,30,-4\n",
           ",pad_row,x,,\n0,1,2.5,,\n1,30,-4\n",
       }) {
    EXPECT_EQ(read(text), (Rows{{1, 2.5F}, {30, -4.0F}})) << text;
  }
}

TEST(Csv, ErrorsGiveFileLineColumnAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "t.csv: found no header"},
      {"1,2.5\n", "with the columns pad_row, x"},
      {"title\npad_row;y\n", "t.csv:2: the header lacks x"},
      {"pad_row,x,X\n", "t.csv:1: column x: the header has it twice"},
      {"pad_row,x\r\n\r\n1,nan\r\n", "t.csv:3: column x: \"nan\" is not a finite number"},
      {"pad_row,x,note\n1,2,\"a\nb\"\n1,2 cm,c", "t.csv:4: column x: \"2 cm\" is not a finite number"},
      {"pad_row,x\n1,\n", "column x: the value is missing"},
      {"pad_row,x\n1,1e99\n", "is too large or too small"},
      {"pad_row,x\n1,+-2\n", "is not a finite number"},
      {"pad_row,x\n1,\"2\"5\n", "is not a finite number"},
      {"pad_row,x\n1.5,2\n", "column pad_row: \"1.5\" is not a whole number"},
      {"pad_row,x\n159,2\n", "\"159\" is outside 0 to 158"},
      {"pad_row,x\n-1e30,2\n", "is outside 0 to 158"},
      {"pad_row,x\n1,2,5\n", "t.csv:2: the line has 3 fields, but the header has 2"},
      {"pad_row,x\n1\n", "the line has 1 fields"},
      {"pad_row,x\n#N/A,2\n", "\"#N/A\" is not a finite number"},
      {"pad_row;x\n1;2.5\n1;1,250\n", "t.csv:3: column x: \"1,250\" has a ',', but the file's decimal mark is '.'"},
      {"pad_row,x\n1,\"2\n", "t.csv:2: a quote is never closed"},
      {"pad_row,x\n1," + std::string(5 << 20, '0'), "t.csv:2: the line is longer than the limit"},
  };
  for (const auto& entry : cases) EXPECT_TRUE(failsWith([&] { read(entry.first); }, entry.second));
}

TEST(Csv, AnyFloatReadsBackToItsBitsAcrossManyBuffers) {
  const ScratchFolder folder;
  std::mt19937 engine(1);
  std::vector<std::uint32_t> written;
  CsvWriter writer(folder.path("t.csv"), "index,x");
  while (written.size() < 500000) {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(engine()));
    if (!std::isfinite(value)) continue;
    writer.cells(written.size(), value).endRow();
    written.push_back(std::bit_cast<std::uint32_t>(value));
  }
  writer.close();
  std::vector<std::uint32_t> readBack;
  for (CsvReader csv(folder.path("t.csv"), "index,x"); csv.next();) {
    ASSERT_EQ(csv.unsignedInteger(0), readBack.size());
    readBack.push_back(std::bit_cast<std::uint32_t>(csv.real(1)));
  }
  EXPECT_TRUE(readBack == written);
}

TEST(Csv, AWholeNumberNeedsAllOfItsDigits) {
  const ScratchFolder folder;
  const auto readNumber = [&](const std::string& text) {
    CsvReader csv(folder.write("t.csv", "n;m\n" + text + ";0\n"), "n,m");
    csv.next();
    return csv.unsignedInteger(0);
  };
  for (const char* text : {"1.23457E+11", "1,23457E+11", "1.23457e+06", "1E+11", "1.23E+05", "0.123e4"}) {
    EXPECT_TRUE(failsWith([&] { readNumber(text); }, "a spreadsheet has rounded it")) << text;
  }
  EXPECT_EQ(readNumber("1.23456789012E+11"), 123456789012U);
  EXPECT_EQ(readNumber("1.234567890120000000e+11"), 123456789012U);
  EXPECT_EQ(readNumber("123457000000.0"), 123457000000U);
  EXPECT_EQ(readNumber("1e+05"), 100000U);
  EXPECT_EQ(readNumber("1e+06"), 1000000U);
  EXPECT_EQ(readNumber("2.5e+07"), 25000000U);
  EXPECT_EQ(readNumber("0.00E+00"), 0U);
}

TEST(Csv, ATypesetMinusIsAMinus) {
  const ScratchFolder folder;
  CsvReader csv(folder.write("t.csv", "x,n\n\u22121.5,\u22123\n"), "x,n");
  ASSERT_TRUE(csv.next());
  EXPECT_EQ(csv.real(0), -1.5F);
  EXPECT_EQ(csv.integer(1, -9, 9), -3);
}

TEST(Csv, MixedRowsComeBackByEventFromMemoryAndDisk) {
  std::mt19937 engine(1);
  EventSpool<int> spool(100 * sizeof(int));
  std::map<std::uint64_t, std::vector<int>> added;
  for (int row = 0; row < 5000; ++row) {
    const std::uint64_t number = engine() % 40;
    spool.add(number, row);
    added[number].push_back(row);
    if (row % 7 == 0) {
      ASSERT_EQ(spool.rows(number), added[number]);
    }
  }
  EXPECT_EQ(spool.numbers().size(), added.size());
  for (const auto& [number, rows] : added) EXPECT_EQ(spool.rows(number), rows);
  EXPECT_EQ(spool.count(40), 0U);
}

TEST(Csv, WrittenTextStaysText) {
  const ScratchFolder folder;
  CsvWriter writer(folder.path("t.csv"), "header");
  writer.cells(0.1F, true, std::array{1, -2}, "", "a,\"b\"", "=1+1").endRow();
  writer.close();
  std::ostringstream text;
  text << std::ifstream(folder.path("t.csv")).rdbuf();
  EXPECT_EQ(text.str(), "header\n0.1,1,1,-2,,\"a,\"\"b\"\"\",\"'=1+1\"\n");
}

TEST(Csv, AFullDiskIsAnError) {
  EXPECT_TRUE(failsWith([] { CsvWriter("/dev/full", "header").close(); }, "/dev/full: No space left"));
}

}  // namespace
}  // namespace tpctrack
