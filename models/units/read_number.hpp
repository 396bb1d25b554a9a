#pragma once

#include <charconv>
#include <type_traits>

#ifdef __EMSCRIPTEN__
#include <fast_float/fast_float.h>
#endif

namespace clustersim {

/// std::from_chars, which Emscripten's libc++ has for integers alone.
template <class Number>
std::from_chars_result read_number(const char* first, const char* last, Number& number) {
#ifdef __EMSCRIPTEN__
  if constexpr (std::is_floating_point_v<Number>) {
    const auto [end, error] = fast_float::from_chars(first, last, number);
    return {end, error};
  } else
#endif
    return std::from_chars(first, last, number);
}

}  // namespace clustersim
