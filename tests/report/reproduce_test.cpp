#include <cstdlib>
#include <filesystem>

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "sim/api/api.hpp"
#include "sim/report/page.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "tests/report/browser.hpp"
#include "tests/report/scenarios.hpp"

namespace clustersim::testing {
namespace {

/// Does what a report says in an empty folder, and gives the JSON that its command prints.
nlohmann::json follow_instructions(const std::string& page) {
  Tab tab(page);
  const Scratch folder;
  for (const nlohmann::json& file : tab.evaluate("filesSeen()")) {
    REQUIRE(std::filesystem::path(file[0].get<std::string>()).is_relative());
    folder.write(file[0], file[1]);
  }
  const std::string command = tab.evaluate("document.querySelector('.command').textContent");
  const std::string script = folder.write(
      "script.sh",
      fmt::format("cd {}\nclustersim() {{ XDG_CACHE_HOME=$PWD {} \"$@\" --format json -o answer; }}\n{}",
                  shell_word(folder.path("")), shell_word(program_path()), command));
  CAPTURE(command);
  REQUIRE(WEXITSTATUS(std::system(("sh " + shell_word(script)).c_str())) <= 1);  // An audit may fail.
  return nlohmann::json::parse(read_text_file(folder.path("answer")));
}

}  // namespace

TEST_CASE("a study's report gives a command that repeats its answer", "[html]") {
  Words command = GENERATE(
      Words{"sweep", "-", "--vary", "storage.disk.read_bandwidth=5 GB/s,20 GB/s", "--by", "run.goodput"},
      Words{"advise", "-"}, Words{"audit", "-", "--no-fold"},
      Words{"optimize", "-", "--vary", "cluster.nodes=2,4", "--deadline", "5 h", "--budget", "$900"},
      Words{"compare", "scenarios/cost/quote-a.json", "scenarios/cost/quote-b.json", "--by", "run.mfu"});
  command.insert(command.end(),
                 {"--set", "description=it's $HOME", "--set", "reliability.node_mtbf=9 d", "--set",
                  "prices.gpu_hour=2", "--seed", "7", "--replicas", "2", "--format", "html"});
  const Finished page = cli(command, emulated_run);
  INFO(page.err);
  command.back() = "json";
  CHECK(follow_instructions(page.out) == cli(command, emulated_run).json());
}

TEST_CASE("a study of files in memory can be repeated from its report", "[html]") {
  const InputFiles files(
      {{"base.json", emulated_run},
       {"plans/mine.dict", "// Mine.\r\n{\t\"extends\": \"../base.json\", \"prices\": \"offer.json\"}"},
       {"plans/offer.json", R"({"minimum_term": "1 d"})"},
       {"other.json", two_jobs}},
      InputFiles::Disk::hidden);
  const api::Context context{files};
  api::resolve({"other.json"}, context);
  const Sweep sweep = api::sweep({{"plans/mine.dict"}, {"cluster.nodes=2,4"}}, context);
  const std::string page = api::render(sweep, {"html"}).text;
  CHECK(follow_instructions(page) == nlohmann::json::parse(api::render(sweep, {"json"}).text));
  CHECK(page.find("other.json") == page.npos);
}

TEST_CASE("a report names a trace that its study read, and does not copy it", "[html]") {
  const std::string page = cli({"audit", "scenarios/reliability/replay.json", "--format", "html"}).out;
  CHECK_THAT(page, Catch::Contains("not included here: scenarios/reliability/replay.csv"));
}

}  // namespace clustersim::testing
