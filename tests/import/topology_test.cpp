#include "sim/import/topology/topology.hpp"

#include "tests/import/import_support.hpp"

namespace clustersim::testing {

using Catch::Contains;

TEST_CASE("host lists keep their padding, and brackets multiply", "[input]") {
  using Names = std::vector<std::string>;
  CHECK(expand_host_list("n[098-100,7],x", 9) == Names{"n098", "n099", "n100", "n7", "x"});
  CHECK(expand_host_list("r[9-10]n[01-02]b", 9) == Names{"r9n01b", "r9n02b", "r10n01b", "r10n02b"});
  for (const char* list : {"n[3-1]", "n[1-", "n[-1]", "n[a]", "n[0-4000000000]", "a[1-9]b[1-9]"})
    CHECK(refusal_of([&] { expand_host_list(list, 50); }) != "accepted");
}

TEST_CASE("a tree counts each node once, and leaves islands out", "[input]") {
  const Finished imported = import_cli("tree.conf");
  check_holds(imported.json(),
              R"({"cluster": {"nodes": 11, "fabric": {"nodes_per_leaf": 4, "nodes_per_pod": 8,
    "node_list": [0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11]}}})");
  CHECK(imported.json()["assumed"].contains("cluster.fabric.oversubscription"));
  CHECK_THAT(imported.err,
             Contains("count once") && Contains("office and its 2 nodes") && Contains("LinkSpeed"));
}

TEST_CASE("blocks become NVLink domains of the planning size", "[input]") {
  check_holds(import_cli("blocks.conf", {"--gpu", "gb200"}).json(),
              R"({"cluster": {"nodes": 32, "spares": 3, "nvlink": {"domain": 64}}})");
}

TEST_CASE("topology.yaml gives its default topology, and a job takes its place in it", "[input]") {
  check_holds(import_cli("topology.yaml").json(),
              R"({"cluster": {"nodes": 16, "fabric": {"nodes_per_leaf": 8}}})");
  const Finished both = import_cli("topology.yaml", {sample("dense.sbatch")});
  check_holds(both.json(), R"({"cluster": {"nodes": 4, "fabric": {"total_nodes": 16}}})");
  CHECK(cli({"resolve", "-"}, both.out).exit_code == 0);
}

TEST_CASE("what Slurm rejects is refused, with its line", "[input]") {
  CHECK_THAT(import_refusal("SwitchName=a Nodes=x\nSwitchName=a Nodes=y"),
             Contains("input:2") && Contains("twice"));
  CHECK_THAT(import_refusal("SwitchName=a Switches=b"), Contains("\"b\" is not defined"));
  CHECK_THAT(import_refusal("SwitchName=a Switches=b\nSwitchName=b Switches=a"), Contains("cycle"));
  CHECK_THAT(import_refusal("SwitchName=a Nodes=x Switches=b\nSwitchName=b Nodes=n[2-1]\nInclude more.conf"),
             Contains("input:1") && Contains("input:2") && Contains("input:3: Include"));
}

}  // namespace clustersim::testing
