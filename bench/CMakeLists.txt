add_custom_target(bench)

function(clustersim_benchmark name)
  cmake_parse_arguments(arg "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE clustersim_options ${arg_LINK})
  add_dependencies(bench ${name})
endfunction()

file(GLOB table_sources CONFIGURE_DEPENDS table/*.cpp)
clustersim_benchmark(bench_table SOURCES ${table_sources} LINK clustersim_report)

add_library(flow_workload STATIC EXCLUDE_FROM_ALL flows/workload.cpp)
target_link_libraries(flow_workload PRIVATE clustersim_options Boost::headers)
clustersim_benchmark(engine_flows SOURCES flows/engine_flows.cpp LINK flow_workload clustersim_engine)
find_library(SIMGRID_LIBRARY simgrid)
if(SIMGRID_LIBRARY)
  clustersim_benchmark(simgrid_flows SOURCES flows/simgrid_flows.cpp LINK flow_workload ${SIMGRID_LIBRARY})
endif()

# Each other file is a measurement that is too long for the tests: `./dev bench NAME`.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  clustersim_benchmark(bench_${name} SOURCES ${source} LINK clustersim_report)
endforeach()
target_sources(bench_sweep PRIVATE table/measure.cpp)
add_dependencies(bench_sweep clustersim)
