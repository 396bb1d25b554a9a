#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/units/errors.hpp"

// What the readers of line-oriented files share.

#include "models/units/read_number.hpp"

namespace clustersim {

/// A whole file, or stdin for "-", as UTF-8 without a byte-order mark. Throws InputError.
std::string read_text_file(const std::string& path);

/// The same for the bytes of `path`: UTF-8, UTF-16 or Latin-1.
std::string decoded_text(std::string_view bytes, const std::string& path);

/// How messages name a path: "stdin" for "-".
std::string shown_path(const std::string& path);

/// "file:12", the form that editors jump to. Just the file for line 0.
std::string at_line(const std::string& file, int line);

/// Without their endings, which may be LF, CRLF or CR. Throws InputError past four million lines.
std::vector<std::string_view> lines_of(std::string_view text, const std::string& file);
/// Split at runs of `separators`.
std::vector<std::string_view> words_of(std::string_view text, std::string_view separators = " \t");
/// Without the white space at either end, no-break spaces included.
std::string_view trimmed(std::string_view text);

/// Unchanged if it is UTF-8, and otherwise read as Latin-1, which is what older Windows programs save.
std::string as_utf8(std::string_view bytes);

/// The number that all of `text` spells, if the type holds it.
template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const auto [end, error] = read_number(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}
/// The same for a finite one, which may have a plus sign.
std::optional<double> plain_number(std::string_view text);
/// The same with `decimal_mark`, and thousands that may be set apart by the other mark, a space or a '.
std::optional<double> grouped_number(std::string_view text, char decimal_mark);

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

}  // namespace clustersim
