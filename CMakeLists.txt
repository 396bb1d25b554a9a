cmake_minimum_required(VERSION 3.25)
project(clustersim VERSION 0.1.0 DESCRIPTION "Simulator of GPU training clusters" LANGUAGES CXX)

option(CLUSTERSIM_WERROR "Treat compiler warnings as errors" OFF)
option(CLUSTERSIM_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(CLUSTERSIM_INSTALL "Add the rules to install and to package" ${PROJECT_IS_TOP_LEVEL})
option(CLUSTERSIM_PYTHON "Build the Python package, which needs CLUSTERSIM_INSTALL" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

if(EMSCRIPTEN)
  include(cmake/wasm_libraries.cmake)
else()
  # One build serves the program and the Python module. The second line keeps calls within a file inlined.
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  add_compile_options(-fno-semantic-interposition)
  find_package(Boost 1.74 REQUIRED)
  find_package(CLI11 REQUIRED)
  find_package(Eigen3 3.4 REQUIRED)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json 3.11 REQUIRED)
  find_package(Threads REQUIRED)
  find_package(tomlplusplus 3.3 REQUIRED)
  find_package(yaml-cpp 0.7 REQUIRED)
  find_library(CSV_LIBRARY csv REQUIRED)
endif()

include(cmake/layer.cmake)
include(cmake/embed_catalog.cmake)
include(cmake/embed_page.cmake)

# One target a folder. A layer may include only itself and the layers under USES.
set(json nlohmann_json::nlohmann_json)
clustersim_layer(models DIRECTORY models APART "[a-z]+" PRIVATE Boost::headers ${json})
clustersim_embed_catalog(clustersim_models)
clustersim_layer(engine DIRECTORY sim/engine USES models PRIVATE Boost::headers Threads::Threads)
clustersim_layer(metrics DIRECTORY sim/metrics USES models engine PRIVATE Boost::headers)
clustersim_layer(components DIRECTORY sim/components APART "[a-z]+" USES models engine metrics PRIVATE Boost::headers)
clustersim_layer(text DIRECTORY sim/scenario/text USES models PRIVATE Boost::headers ${json} ${CSV_LIBRARY})
# A scenario may name a model's config.json, so these readers lie below it, and the other importers above.
clustersim_layer(model_configs DIRECTORY sim/import/models USES models text PRIVATE ${json})
clustersim_layer(scenario DIRECTORY sim/scenario USES models text model_configs PRIVATE Boost::headers ${json})
clustersim_layer(import DIRECTORY sim/import USES models text model_configs scenario
                 PRIVATE Boost::headers ${json} tomlplusplus::tomlplusplus yaml-cpp)
clustersim_layer(simulate DIRECTORY sim/simulation USES models engine metrics components scenario PRIVATE Boost::headers)
set(results models engine metrics text scenario import simulate)
clustersim_layer(study DIRECTORY sim/study APART "calibrate|optimize" USES ${results} components
                 PRIVATE Boost::headers Eigen3::Eigen ${json} Threads::Threads)
clustersim_layer(report DIRECTORY sim/report APART "[a-z]+" USES ${results} study PRIVATE Boost::headers ${json})
clustersim_embed_page(clustersim_report)
clustersim_layer(batch DIRECTORY sim/batch USES ${results} study report PRIVATE Boost::headers)
clustersim_layer(api DIRECTORY sim/api USES ${results} study report PRIVATE ${json})
clustersim_layer(cli DIRECTORY sim/cli USES ${results} study report batch api PRIVATE CLI11::CLI11 ${json})
clustersim_layer(compat DIRECTORY sim/compat USES ${results} components model_configs study report batch PRIVATE ${json})
set_source_files_properties(sim/cli/command_line.cpp sim/report/result_json.cpp
                            PROPERTIES COMPILE_DEFINITIONS CLUSTERSIM_VERSION="${PROJECT_VERSION}")

add_executable(clustersim sim/cli/main.cpp)
target_link_libraries(clustersim PRIVATE clustersim_cli)

# What other projects link, whether they found this one installed or fetched it.
include(cmake/headers.cmake)
add_library(clustersim_library INTERFACE)
target_include_directories(clustersim_library INTERFACE $<BUILD_INTERFACE:${forwarding_folder}>)
target_link_libraries(clustersim_library INTERFACE clustersim_api clustersim_compat)
add_library(clustersim::clustersim ALIAS clustersim_library)
add_executable(clustersim::program ALIAS clustersim)

if(CLUSTERSIM_INSTALL)
  include(cmake/install.cmake)
  include(cmake/package.cmake)
endif()

if(CLUSTERSIM_PYTHON)
  include(cmake/python.cmake)
endif()

if(EMSCRIPTEN)
  include(cmake/web.cmake)
endif()

if(CLUSTERSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(fuzz)
endif()
