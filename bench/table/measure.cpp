#include "bench/table/measure.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <stdexcept>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace clustersim::bench {
namespace {

Seconds seconds_of(const timeval& time) {
  return {static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec)};
}

// posix_spawn() would count this process's memory in the child's peak.
Cost run_once(Words command, const std::filesystem::path& output) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const auto start = std::chrono::steady_clock::now();
  const pid_t child = fork();
  if (child == 0) {
    const int file = open(output.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (file >= 0 && dup2(file, STDOUT_FILENO) >= 0) execv(arguments.front(), arguments.data());
    _exit(127);
  }
  int status = 0;
  rusage usage{};
  if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0)
    throw std::runtime_error(fmt::format("this failed: {}", fmt::join(command, " ")));
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  return {seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
          {wall.count()},
          kibibytes(static_cast<double>(usage.ru_maxrss))};
}

}  // namespace

Cost measure(const Words& command, const std::filesystem::path& output, Seconds patience) {
  Cost least = run_once(command, output);
  Seconds spent = least.wall;
  while (spent < patience) {
    const Cost cost = run_once(command, output);
    least = {std::min(least.cpu, cost.cpu), std::min(least.wall, cost.wall),
             std::min(least.memory, cost.memory)};
    spent += cost.wall;
  }
  return least;
}

double largest_difference(const std::filesystem::path& ours, const std::filesystem::path& theirs) {
  const auto size = std::filesystem::file_size(ours);
  if (size == 0 || size != std::filesystem::file_size(theirs)) return unlimited;
  std::ifstream our_file(ours, std::ios::binary);
  std::ifstream their_file(theirs, std::ios::binary);
  const auto read = [](std::ifstream& file, double& value) {
    return file.read(reinterpret_cast<char*>(&value), sizeof value).good();
  };
  double largest = 0;
  for (double our = 0, their = 0; read(our_file, our) && read(their_file, their);) {
    const double difference = std::abs(our / their - 1);
    if (std::isnan(difference)) return unlimited;
    largest = std::max(largest, difference);
  }
  return largest;
}

}  // namespace clustersim::bench
