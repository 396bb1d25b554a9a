#pragma once

#include <string>

namespace clustersim {

/// Writes to stdout for "" or "-". A file is replaced whole or left as it was. Throws InputError.
void write_output(const std::string& path, const std::string& text);

/// To stderr, with the program's name before each line.
void print_message(const std::string& message);

/// Refuses a path that cannot be written, before any work is spent on it. Throws InputError.
void check_output(const std::string& path);

/// The same for two spellings of one file.
std::string output_identity(const std::string& path);
/// False for a stream, which is added to.
bool is_replaced(const std::string& path);

bool is_terminal(const std::string& path);

/// Colour only on a terminal, and never with NO_COLOR.
bool wants_colour(const std::string& path);

}  // namespace clustersim
