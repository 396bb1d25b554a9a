#pragma once

#include <string>
#include <string_view>

namespace clustersim {

/// A whole file, or stdin for "-", as UTF-8 without a byte-order mark. Throws InputError.
std::string read_text_file(const std::string& path);

/// The same for the bytes of `path`: UTF-8, UTF-16 or Latin-1.
std::string decoded_text(std::string_view bytes, const std::string& path);

/// How messages name a path: "stdin" for "-".
std::string shown_path(const std::string& path);

}  // namespace clustersim
