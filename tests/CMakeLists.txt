find_package(Catch2 2.13 REQUIRED)
include(Catch)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "released_program")
add_executable(clustersim_tests ${sources})
clustersim_compile_in_units(clustersim_tests "${sources}" "" "[a-z]+")
target_link_libraries(clustersim_tests PRIVATE clustersim_cli Catch2::Catch2WithMain Boost::headers
                                               nlohmann_json::nlohmann_json)
# Optimising Catch2's macros would triple the build; the code under test is optimised in its own targets.
target_compile_options(clustersim_tests PRIVATE -O0)
set_source_files_properties(support/cli.cpp PROPERTIES COMPILE_DEFINITIONS
  "CLUSTERSIM_BINARY=\"$<TARGET_FILE:clustersim>\";CLUSTERSIM_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
add_dependencies(clustersim_tests clustersim)
catch_discover_tests(clustersim_tests)

add_executable(released_program compat/released_program_test.cpp)
target_link_libraries(released_program PRIVATE clustersim::clustersim Catch2::Catch2WithMain)
target_compile_options(released_program PRIVATE -O0 -Wno-deprecated-declarations)
catch_discover_tests(released_program)

# Studies at full size take minutes unoptimised, and run no code that the small ones do not.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_test(NAME "studies of the example clusters" COMMAND clustersim_tests "[full-size]")
  add_test(NAME "the walk-through" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/walkthrough.sh $<TARGET_FILE:clustersim>)
  add_test(NAME "our scenarios meet their expectations"
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/scenarios.sh $<TARGET_FILE:clustersim>)
endif()

if(CLUSTERSIM_PYTHON)
  add_test(NAME "the Python package" COMMAND Python::Interpreter -m pytest WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties("the Python package" PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
