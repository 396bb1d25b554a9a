#pragma once

#include <string>

namespace clustersim {

/// Writes to stdout for "" or "-". A file is replaced whole or left as it was. Throws InputError.
void write_output(const std::string& path, const std::string& text);

/// To stderr, with the program's name before each line.
void print_message(const std::string& message);

/// Refuses a path that cannot be written, before any work is spent on it. Throws InputError.
void check_output(const std::string& path);

bool would_replace(const std::string& output, const std::string& input);
/// Refuses to write over an `input` that the output is no new version of. Throws InputError.
void check_apart(const std::string& output, const std::string& input);

bool is_terminal(const std::string& path);

/// Colour only on a terminal, and never with NO_COLOR.
bool wants_colour(const std::string& path);

}  // namespace clustersim
