#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include <catch2/catch.hpp>

#include "sim/metrics/cause.hpp"
#include "sim/report/html/page_assets.hpp"

namespace clustersim::testing {
namespace {

using Triple = std::array<double, 3>;
using Matrix = std::array<Triple, 3>;

// On linear RGB: ordinary sight, and Machado, Oliveira and Fernandes (2009) at full severity.
constexpr std::array<Matrix, 4> sights{
    {{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}},
     {{{0.152286, 1.052583, -0.204868}, {0.114503, 0.786281, 0.099216}, {-0.003882, -0.048116, 1.051998}}},
     {{{0.367322, 0.860646, -0.227968}, {0.280085, 0.672501, 0.047413}, {-0.011820, 0.042940, 0.968881}}},
     {{{1.255528, -0.076749, -0.178779}, {-0.078411, 0.930809, 0.147602}, {0.004733, 0.691367, 0.303900}}}}};
constexpr Matrix to_xyz_over_white{
    {{0.4339, 0.3762, 0.1899}, {0.2126, 0.7152, 0.0722}, {0.0177, 0.1095, 0.8728}}};

Triple times(const Matrix& matrix, const Triple& colour) {
  Triple product{};
  for (std::size_t row = 0; row < 3; ++row)
    product[row] =
        std::clamp(std::inner_product(colour.begin(), colour.end(), matrix[row].begin(), 0.0), 0.0, 1.0);
  return product;
}

/// The style sheet, from where a theme's colours start.
std::string_view theme_named(const std::string& name) {
  const std::string_view style = page_assets().style;
  return style.substr(style.find("color-scheme: " + name + ";"));
}

Triple linear_rgb(std::string_view name, std::string_view style) {
  const std::string declaration = "--" + std::string(name) + ": #";
  const std::size_t at = style.find(declaration);
  REQUIRE(at != style.npos);
  Triple linear{};
  for (std::size_t channel = 0; channel < 3; ++channel) {
    const double level =
        std::stoi(std::string(style.substr(at + declaration.size() + 2 * channel, 2)), nullptr, 16) / 255.0;
    linear[channel] = level <= 0.04045 ? level / 12.92 : std::pow((level + 0.055) / 1.055, 2.4);
  }
  return linear;
}

/// As WCAG 2 defines it.
double contrast(const Triple& a, const Triple& b) {
  const double ratio = (times(to_xyz_over_white, a)[1] + 0.05) / (times(to_xyz_over_white, b)[1] + 0.05);
  return std::max(ratio, 1 / ratio);
}

Triple cielab_of(std::string_view name, std::string_view style, const Matrix& sight) {
  Triple xyz = times(to_xyz_over_white, times(sight, linear_rgb(name, style)));
  for (double& part : xyz) part = part > 0.008856 ? std::cbrt(part) : 7.787 * part + 16.0 / 116;
  return {116 * xyz[1] - 16, 500 * (xyz[0] - xyz[1]), 200 * (xyz[1] - xyz[2])};
}

}  // namespace

TEST_CASE("no two causes look alike, whichever cone a reader lacks", "[html]") {
  const std::string theme = GENERATE("light", "dark");
  constexpr auto causes = names_of(Cause{});
  for (const Matrix& sight : sights) {
    for (std::size_t first = 0; first < causes.size(); ++first) {
      for (std::size_t second = 0; second < first; ++second) {
        CAPTURE(theme, causes[first], causes[second]);
        const Triple a = cielab_of(causes[first], theme_named(theme), sight);
        const Triple b = cielab_of(causes[second], theme_named(theme), sight);
        CHECK(std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) > 14);
      }
    }
  }
}

TEST_CASE("every colour of a mark has a contrast of 3:1 against the card", "[html]") {
  const std::string theme = GENERATE("light", "dark");
  constexpr auto causes = names_of(Cause{});
  std::vector<std::string> marks(causes.begin(), causes.end());
  marks.insert(marks.end(), {"backward", "paired", "faint", "alarm"});
  for (int number = 0; number < 8; ++number) marks.push_back("series" + std::to_string(number));
  for (int number = 0; number < 5; ++number) marks.push_back("full" + std::to_string(number));
  for (const std::string& mark : marks) {
    CAPTURE(theme, mark);
    CHECK(contrast(linear_rgb(mark, theme_named(theme)), linear_rgb("card", theme_named(theme))) >= 3);
  }
}

}  // namespace clustersim::testing
