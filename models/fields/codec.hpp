#pragma once

#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "models/fields/slot.hpp"
#include "models/units/date.hpp"
#include "models/units/month.hpp"
#include "models/units/quantity_text.hpp"

namespace clustersim {

/// How a scalar type is read, written and described. A type with a form of its own, such as an interval
/// that may be "auto", specialises it with type(), read() (which throws BadValue) and write().
template <class T>
struct Codec;

/// A number that may also be written with K, M, B or T, such as "15.6T" tokens.
struct Count {
  double value = 0;
};

/// Written relative to the scenario file that names it; the reader makes it absolute.
struct FilePath {
  std::string path;
};

namespace codec {
[[noreturn]] void refuse(const Scalar& found, std::string_view expected);
double number(const Scalar& value, const Field& field);
double whole_number(const Scalar& value, const Field& field, double largest);
double count(const Scalar& value, const Field& field);
double quantity(const Scalar& value, const Field& field, const Dimension& dimension);
SlotType quantity_type(const Dimension& dimension);
std::size_t choice(const Scalar& value, std::span<const std::string_view> names);
SlotType choice_type(std::span<const std::string_view> names);
}  // namespace codec

template <>
struct Codec<bool> {
  static SlotType type();
  static bool read(const Scalar& value, const Field& field);
  static Scalar write(bool value) { return value; }
};

template <>
struct Codec<std::string> {
  static SlotType type();
  static std::string read(const Scalar& value, const Field& field);
  static Scalar write(const std::string& value) { return value; }
};

template <>
struct Codec<FilePath> {
  static SlotType type();
  static FilePath read(const Scalar& value, const Field& field) {
    return {Codec<std::string>::read(value, field)};
  }
  static Scalar write(const FilePath& file) { return file.path; }
};

template <>
struct Codec<Month> {
  static SlotType type();
  static Month read(const Scalar& value, const Field& field);
  static Scalar write(Month month);
};

template <>
struct Codec<Date> {
  static SlotType type();
  static Date read(const Scalar& value, const Field& field);
  static Scalar write(Date date) { return readable(date); }
};

template <>
struct Codec<double> {
  static SlotType type();
  static double read(const Scalar& value, const Field& field) { return codec::number(value, field); }
  static Scalar write(double value) { return value; }
};

template <>
struct Codec<int> {
  static SlotType type();
  static int read(const Scalar& value, const Field& field) {
    return static_cast<int>(codec::whole_number(value, field, 2e9));
  }
  static Scalar write(int value) { return static_cast<double>(value); }
};

template <>
struct Codec<Count> {
  static SlotType type();
  static Count read(const Scalar& value, const Field& field) { return {codec::count(value, field)}; }
  static Scalar write(Count count) { return count.value; }
};

template <class Tag>
struct Codec<Quantity<Tag>> {
  static SlotType type() { return codec::quantity_type(dimension_of(Quantity<Tag>{})); }
  static Quantity<Tag> read(const Scalar& value, const Field& field) {
    return {codec::quantity(value, field, dimension_of(Quantity<Tag>{}))};
  }
  static Scalar write(Quantity<Tag> value) { return exact_text(value); }
};

/// Prices are plain numbers of dollars.
template <>
struct Codec<Dollars> {
  static SlotType type();
  static Dollars read(const Scalar& value, const Field& field) { return {codec::number(value, field)}; }
  static Scalar write(Dollars value) { return value.si; }
};

/// An enum declares `constexpr std::array<std::string_view, N> names_of(TheEnum)`, in the enumerators' order.
template <class E>
concept NamedEnum = std::is_enum_v<E> && requires(E value) { names_of(value); };

/// An enum that the catalog extends overloads this.
template <NamedEnum E>
constexpr auto choices_of(E value) {
  return names_of(value);
}

template <NamedEnum E>
constexpr std::string_view name_of(E value) {
  const auto index = static_cast<std::size_t>(value);
  return std::is_constant_evaluated() ? names_of(value)[index] : choices_of(value)[index];
}

template <NamedEnum E>
struct Codec<E> {
  static SlotType type() { return codec::choice_type(choices_of(E{})); }
  static E read(const Scalar& value, const Field& /*field*/) {
    return static_cast<E>(codec::choice(value, choices_of(E{})));
  }
  static Scalar write(E value) { return std::string(name_of(value)); }
};

/// Without case, `-`, `_` or spaces, so that "Llama-3-70B" and "llama3-70b" are one name.
std::string folded_name(std::string_view name);

/// `did you mean "x"?` where one of `known` is close to `word`, and otherwise a list of them.
std::string suggestion(std::string_view word, std::span<const std::string_view> known);

}  // namespace clustersim
