#pragma once

#include <string>

#include "models/units/units.hpp"

namespace clustersim {

// Rounded for people, to about three digits.
std::string readable(Seconds time);          // "6.72 s", "71.3 days"
std::string readable(Bytes size);            // "5.68 TB"
std::string readable(Bandwidth rate);        // "50 GB/s"
std::string readable(FlopRate rate);         // "400 TFLOP/s"
std::string readable(Dollars amount);        // "$1.25M", "$4,310", "$0.0312"
std::string readable(Watts power);           // "8.4 kW"
std::string readable(Joules energy);         // "12.5 MWh"
std::string readable(Meters distance);       // "40 km"
std::string readable_memory(Bytes size);     // "61.2 GiB"
std::string readable_count(double count);    // "15.6T"
std::string with_commas(double whole);       // "16,384"
std::string percent(double share);           // "38.4%"
std::string readable_chance(double chance);  // "62%", "over 99%": no forecast is certain.

}  // namespace clustersim
