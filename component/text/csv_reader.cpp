#include "component/text/csv_reader.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <sstream>
#include <stdexcept>

namespace tpctrack {
namespace {

constexpr std::uint64_t kMaxLinesAboveHeader = 1000;

/// "Second Particle" is second_particle.
std::string normalised(std::string_view word) {
  std::string result(word);
  for (char& letter : result) {
    letter = letter == ' ' || letter == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return result;
}

/// NumPy starts a header with "# ".
std::vector<std::string> columnNames(const std::vector<std::string_view>& fields, char separator) {
  std::vector<std::string> names;
  for (std::string_view field : fields) {
    if (names.empty() && field == "#" && separator == ' ') continue;
    if (names.empty()) field.remove_prefix(std::min(field.find_first_not_of("# "), field.size()));
    names.push_back(normalised(field));
  }
  while (!names.empty() && names.back().empty()) names.pop_back();
  return names;
}

std::vector<std::string> splitAtCommas(std::string_view list) {
  std::vector<std::string> names;
  std::istringstream stream{std::string(list)};
  for (std::string name; std::getline(stream, name, ',');) names.push_back(name);
  return names;
}

std::string listed(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  return list;
}

/// Cut short, and with nothing that a terminal would act on.
std::string inQuotes(std::string_view text) {
  std::string shown(text.substr(0, 40));
  std::ranges::replace_if(
      shown, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, '?');
  return '"' + shown + (text.size() > shown.size() ? "...\"" : "\"");
}

template <class Number>
std::string outside(std::string_view text, Number lowest, Number highest) {
  std::ostringstream cause;
  cause << inQuotes(text) << " is outside " << lowest << " to " << highest;
  return cause.str();
}

template <class Number>
std::errc parseWhole(std::string_view text, Number& number) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return end == text.end() ? error : std::errc::invalid_argument;
}

/// Whether `text`, which reads as `value`, has an exponent and lacks the last digits: a spreadsheet saves both
/// 123456789012 and 123456789013 as 1.23457E+11.
bool mayBeRounded(std::string_view text, double value) {
  const std::size_t exponent = text.find_first_of("eE");
  if (exponent == std::string_view::npos) return false;
  const std::string_view mantissa = text.substr(0, exponent);
  const std::string_view significant = mantissa.substr(std::min(mantissa.find_first_of("123456789"), exponent));
  const auto digits = std::ranges::count_if(significant, [](unsigned char letter) { return std::isdigit(letter); });
  // R writes an exact 1000000 as 1e+06. Spreadsheets keep three digits or more, or begin to round at 1E+11.
  if (digits <= 2 && std::abs(value) < 1e11) return false;
  return std::abs(value) >= std::pow(10.0, static_cast<double>(digits));
}

}  // namespace

CsvReader::CsvReader(const std::string& path, std::string_view columns, std::string_view optionalColumns,
                     const MistakenTable& mistaken)
    : records_(path), columns_(splitAtCommas(columns)) {
  const std::vector<std::string> required = columns_;
  for (const std::string& name : splitAtCommas(optionalColumns)) columns_.push_back(name);
  findHeader(required, mistaken);
}

std::string CsvReader::location() const { return records_.name() + ":" + std::to_string(records_.line()) + ": "; }

void CsvReader::fail(std::size_t column, const std::string& cause) const {
  throw std::runtime_error(location() + "column " + columns_[column] + ": " + cause);
}

void CsvReader::findHeader(const std::vector<std::string>& required, const MistakenTable& mistaken) {
  const std::vector<std::string> telltales = splitAtCommas(mistaken.columns);
  std::string mistake;
  std::size_t fewestMissing = required.size();
  std::string complaint = records_.name() + ": found no header; the file must be UTF-8 text";
  for (; records_.line() <= kMaxLinesAboveHeader && records_.peek(','); records_.advance()) {
    for (const char separator : {',', ';', '\t', '|', ' '}) {
      records_.peek(separator);
      const std::vector<std::string> names = columnNames(records_.fields(), separator);
      std::vector<std::string> missing = required;
      const auto isNamed = [&](const std::string& column) { return std::ranges::count(names, column) > 0; };
      std::erase_if(missing, isNamed);
      if (missing.empty()) {
        separator_ = separator;
        takeHeader(names);
        return;
      }
      if (!telltales.empty() && std::ranges::all_of(telltales, isNamed)) {
        mistake = location() + "the header lacks " + listed(missing) + "; " + std::string(mistaken.complaint);
      }
      if (missing.size() >= fewestMissing) continue;
      fewestMissing = missing.size();
      complaint = location() + "the header lacks " + listed(missing) + "; the file must be a table";
    }
  }
  if (!mistake.empty()) throw std::runtime_error(mistake);
  throw std::runtime_error(complaint + " with the columns " + listed(required));
}

void CsvReader::takeHeader(const std::vector<std::string>& names) {
  headerFields_ = names.size();
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (std::ranges::count(names, columns_[column]) > 1) fail(column, "the header has it twice");
    positions_.push_back(std::ranges::find(names, columns_[column]) - names.begin());
  }
  for (const std::string& name : names) {
    if (otherColumn_.empty() && !name.empty() && std::ranges::count(columns_, name) == 0) otherColumn_ = inQuotes(name);
  }
}

bool CsvReader::next() {
  for (records_.advance(); records_.peek(separator_); records_.advance()) {
    if (records_.hasOpenQuote()) throw std::runtime_error(location() + "a quote is never closed");
    const std::vector<std::string_view>& fields = records_.fields();
    std::size_t filled = fields.size();
    while (filled > 0 && fields[filled - 1].empty()) --filled;
    // In a line as wide as the table, a # may be data: a label, or a spreadsheet's #N/A.
    const bool comment = fields[0].starts_with('#') &&
                         (fields.size() < headerFields_ || fields[0].starts_with("# ") || fields[0] == "#");
    if (filled == 0 || comment) continue;
    if (filled <= headerFields_ && fields.size() >= headerFields_) return true;
    throw std::runtime_error(location() + "the line has " + std::to_string(fields.size()) +
                             " fields, but the header has " + std::to_string(headerFields_));
  }
  return false;
}

template <class Number>
Number CsvReader::parseReal(std::size_t column) {
  std::string_view digits = text(column);
  if (digits.empty()) fail(column, "the value is missing");
  for (const char letter : digits) {
    if (letter != '.' && letter != ',') continue;
    if (decimalMark_ != 0 && decimalMark_ != letter) {
      fail(column, inQuotes(digits) + " has a '" + letter + "', but the file's decimal mark is '" + decimalMark_ +
                       "'; save it with one decimal mark and no thousands separators");
    }
    decimalMark_ = letter;
  }
  // Typeset tables have a minus sign of their own.
  constexpr std::string_view kMinusSign = "\u2212";
  if (decimalMark_ == ',' || digits.starts_with(kMinusSign)) {
    scratch_ = digits;
    if (digits.starts_with(kMinusSign)) scratch_.erase(0, kMinusSign.size() - 1).front() = '-';
    std::ranges::replace(scratch_, ',', '.');
    digits = scratch_;
  }
  Number number = 0;
  const std::errc error = parseWhole(digits, number);
  if (error == std::errc::result_out_of_range) fail(column, inQuotes(text(column)) + " is too large or too small");
  if (error != std::errc{} || !std::isfinite(number)) fail(column, inQuotes(text(column)) + " is not a finite number");
  return number;
}

template <class Number>
Number CsvReader::parseInteger(std::size_t column, Number lowest, Number highest) {
  Number number = 0;
  if (parseWhole(text(column), number) != std::errc{}) {
    // Spreadsheets and NumPy write 3 as 3.0 or 3e+00.
    const auto real = parseReal<double>(column);
    if (real != std::floor(real)) fail(column, inQuotes(text(column)) + " is not a whole number");
    if (real < static_cast<double>(lowest) || real > static_cast<double>(highest)) {
      fail(column, outside(text(column), lowest, highest));
    }
    if (std::abs(real) >= 0x1p53 || mayBeRounded(text(column), real)) {
      fail(column,
           inQuotes(text(column)) + " is not exact, as when a spreadsheet has rounded it; write all of its digits");
    }
    number = static_cast<Number>(real);
  }
  if (number < lowest || number > highest) fail(column, outside(text(column), lowest, highest));
  return number;
}

float CsvReader::real(std::size_t column, float lowest, float highest) {
  const auto number = parseReal<float>(column);
  if (number < lowest || number > highest) fail(column, outside(text(column), lowest, highest));
  return number;
}

double CsvReader::preciseReal(std::size_t column) { return parseReal<double>(column); }

std::int64_t CsvReader::integer(std::size_t column, std::int64_t lowest, std::int64_t highest) {
  return parseInteger(column, lowest, highest);
}

bool CsvReader::boolean(std::size_t column) {
  const std::string word = normalised(text(column));
  return word == "true" || (word != "false" && integer(column, 0, 1) == 1);
}

std::uint64_t CsvReader::unsignedInteger(std::size_t column) {
  return parseInteger<std::uint64_t>(column, 0, UINT64_MAX);
}

}  // namespace tpctrack
