# Every build compiles the targets; only the `fuzz` preset, which is clang's, can link them.
add_library(clustersim_fuzz_targets OBJECT targets.cpp)
target_link_libraries(clustersim_fuzz_targets PUBLIC clustersim_api nlohmann_json::nlohmann_json)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(clustersim_fuzz)
  target_link_libraries(clustersim_fuzz PRIVATE clustersim_fuzz_targets)
  target_link_options(clustersim_fuzz PRIVATE -fsanitize=fuzzer)
endif()
