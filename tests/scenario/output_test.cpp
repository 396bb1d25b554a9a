#include <cstdlib>
#include <iterator>

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "sim/scenario/text/text_scan.hpp"
#include "tests/support/cli.hpp"

namespace clustersim::testing {
namespace {

namespace fs = std::filesystem;

/// What a bash script prints, on either stream, run in the scratch folder with the program as $program.
std::string in_shell(const Scratch& scratch, const std::string& script) {
  const Scratch apart;
  const std::string file = apart.write(
      "script", fmt::format("program='{}'; cd '{}'\n{}", program_path(), scratch.path(""), script));
  REQUIRE(std::system(fmt::format("bash '{}' >'{}' 2>&1", file, apart.path("printed")).c_str()) == 0);
  return read_text_file(apart.path("printed"));
}

void check_untouched(const Scratch& scratch) {
  CHECK(read_text_file(scratch.path("out")) == "precious");
  CHECK(std::distance(fs::directory_iterator(scratch.path("")), {}) == 1);
}

}  // namespace

TEST_CASE("an output file is replaced whole, through its link and with its permissions", "[input]") {
  const Scratch scratch;
  fs::permissions(scratch.write("out", "old"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("out", scratch.path("link"));
  CHECK(cli({"catalog", "gpu", "-o", scratch.path("link")}).exit_code == 0);
  CHECK(fs::is_symlink(scratch.path("link")));
  CHECK(read_text_file(scratch.path("out")) == cli({"catalog", "gpu"}).out);
  CHECK(fs::status(scratch.path("out")).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("a failure keeps the output that was there", "[input]") {
  const Scratch scratch;
  scratch.write("out", "precious");
  SECTION("bad input") { CHECK(cli({"run", "-", "-o", scratch.path("out")}, "{").exit_code == 2); }
  SECTION("no room for it") {
    CHECK_THAT(in_shell(scratch, R"((ulimit -f 1; "$program" schema -o out; echo "exit $?") 2>&1 | cat)"),
               Catch::Contains("out: cannot be written") && Catch::Contains("exit 2"));
  }
  SECTION("Ctrl-C") {
    // With job control, a background job does not ignore the signal.
    CHECK_THAT(in_shell(scratch, R"(set -m; exec 3< <(sleep 2 2>&-); "$program" run - -o out <&3 &
                                    sleep 0.3; kill -INT $!; set +m; wait $!; echo "exit $?")"),
               Catch::Contains("exit 130"));
  }
  check_untouched(scratch);
}

TEST_CASE("a closed pipe is no error, and a full stdout is", "[input]") {
  const Scratch scratch;
  CHECK(in_shell(scratch, R"("$program" schema | true; echo "${PIPESTATUS[0]}")") == "0\n");
  CHECK_THAT(in_shell(scratch, R"("$program" schema >/dev/full; echo "exit $?")"),
             Catch::Contains("No space left") && Catch::Contains("exit 2"));
}

TEST_CASE("bash completes commands, flags, presets and fields", "[input]") {
  const Scratch scratch;
  CHECK(in_shell(scratch, R"sh(eval "$("$program" completion bash)"
    offer() { COMP_WORDS=(clustersim "$@"); COMP_CWORD=$#; _clustersim; echo "${COMPREPLY[*]}"; }
    offer imp; offer init --tok; offer run --gpu h200; offer run a.json --set cluster.spa; offer import --format c
    offer run a.j)sh") == "import\n--tokens\nh200-sxm\ncluster.spares=\ncsv\n\n");
}

TEST_CASE("the manual page has every command and flag", "[input]") {
  CHECK_THAT(cli({"manual"}).out, Catch::Contains(".SS clustersim import FILE...") &&
                                      Catch::Contains(R"(\-\-tokens\fR \fI\&COUNT)") &&
                                      Catch::Contains(".SH EXIT STATUS"));
}

}  // namespace clustersim::testing
