#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include <boost/locale/encoding_utf.hpp>

#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::size_t largest_file = std::size_t{64} << 20;

/// `high` is which byte of a pair is the high one.
std::string from_utf16(std::string_view bytes, int high) {
  std::u16string units;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    units += static_cast<char16_t>(static_cast<unsigned char>(bytes[at + high]) << 8 |
                                   static_cast<unsigned char>(bytes[at + 1 - high]));
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

/// Text pasted from Markdown. The fences' lines stay, empty, so that the others keep their numbers.
void remove_fences(std::string& text) {
  constexpr std::string_view fence = "```";
  if (!text.starts_with(fence)) return;
  text.erase(0, text.find_first_of("\r\n"));
  if (trimmed(text).ends_with(fence)) text.erase(text.rfind(fence));
}

}  // namespace

std::string shown_path(const std::string& path) { return path == "-" ? "stdin" : path; }

std::string read_text_file(const std::string& path) {
  const auto close = [](std::FILE* file) {
    if (file != stdin) std::fclose(file);
  };
  const std::unique_ptr<std::FILE, decltype(close)> file(path == "-" ? stdin
                                                                     : std::fopen(path.c_str(), "rb"));
  if (!file) refuse_file(shown_path(path), "cannot be opened: " + std::generic_category().message(errno));
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (bytes.size() <= largest_file && !std::feof(file.get()) && !std::ferror(file.get())) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
  }
  if (std::ferror(file.get()))
    refuse_file(shown_path(path), "cannot be read: " + std::generic_category().message(errno));
  return decoded_text(bytes, path);
}

std::string decoded_text(std::string_view bytes, const std::string& path) {
  if (bytes.size() > largest_file) refuse_file(shown_path(path), "is larger than the limit of 64 MiB");
  constexpr std::string_view mark = "\uFEFF";
  // Without a mark, UTF-16 shows by the zero byte of its first letter.
  const bool little = bytes.starts_with("\xFF\xFE") || bytes.substr(0, 2).find('\0') == 1;
  const bool big = bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0');
  if (bytes.starts_with(mark)) bytes.remove_prefix(mark.size());
  std::string text = little || big ? from_utf16(bytes, little ? 1 : 0) : as_utf8(bytes);
  if (text.starts_with(mark)) text.erase(0, mark.size());
  if (text.ends_with('\x1A')) text.pop_back();  // DOS's end of file.
  remove_fences(text);
  if (text.find('\0') != text.npos) refuse_file(shown_path(path), "is not text; save it as UTF-8");
  return text;
}

}  // namespace clustersim
