add_library(clustersim_options INTERFACE)
target_include_directories(clustersim_options INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(clustersim_options INTERFACE fmt::fmt)
target_compile_features(clustersim_options INTERFACE cxx_std_20)
# Fused multiply-adds would make results differ between machines.
target_compile_options(clustersim_options INTERFACE -ffp-contract=off)
if(PROJECT_IS_TOP_LEVEL)
  # GCC 12's -Wrestrict and -Wmaybe-uninitialized misfire inside std::string and Boost.Graph.
  set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
      -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>
      $<$<BOOL:${CLUSTERSIM_WERROR}>:-Werror>)
  target_compile_options(clustersim_options INTERFACE "$<BUILD_INTERFACE:${warnings}>")
endif()

# Sets `variable` to the layer that holds `path`, among those declared so far.
function(clustersim_layer_of variable path)
  get_property(folders GLOBAL PROPERTY CLUSTERSIM_FOLDERS)
  get_property(layers GLOBAL PROPERTY CLUSTERSIM_LAYERS)
  set(${variable} "" PARENT_SCOPE)
  foreach(folder layer IN ZIP_LISTS folders layers)
    if(path MATCHES "^${folder}/")
      set(${variable} ${layer} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Stops the configuration if one of `files` includes a project header outside the layers in `allowed`.
function(clustersim_check_includes files allowed)
  foreach(file IN LISTS files)
    file(STRINGS ${file} includes REGEX "^#include \"(models|sim)/")
    list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
    foreach(header IN LISTS includes)
      clustersim_layer_of(layer ${header})
      if(NOT layer IN_LIST allowed)
        message(FATAL_ERROR "${file} may not include ${header}; see the layers in CMakeLists.txt")
      endif()
    endforeach()
  endforeach()
endfunction()

# Parsing the headers and instantiating their templates is most of a build, so the sources under `root` are
# compiled as one unit, and each of its folders that matches `apart` as another. File-local names must therefore
# differ within a unit.
function(clustersim_compile_in_units target files root apart)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes the included sources for headers.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  foreach(file IN LISTS files)
    set(group all)
    if(file MATCHES "^${root}(${apart})/")
      set(group ${CMAKE_MATCH_1})
    endif()
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# A static library of every source under DIRECTORY that no earlier layer holds.
function(clustersim_layer name)
  cmake_parse_arguments(arg "" "DIRECTORY;APART" "USES;PRIVATE" ${ARGN})
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${arg_DIRECTORY}/*.[ch]pp)
  get_property(taken GLOBAL PROPERTY CLUSTERSIM_FOLDERS)
  foreach(folder IN LISTS taken)
    list(FILTER files EXCLUDE REGEX "^${folder}/")
  endforeach()
  list(FILTER files EXCLUDE REGEX "/main\\.cpp$")
  set_property(GLOBAL APPEND PROPERTY CLUSTERSIM_FOLDERS ${arg_DIRECTORY})
  set_property(GLOBAL APPEND PROPERTY CLUSTERSIM_LAYERS clustersim_${name})
  list(TRANSFORM arg_USES PREPEND clustersim_)
  clustersim_check_includes("${files}" "clustersim_${name};${arg_USES}")
  add_library(clustersim_${name} STATIC ${files})
  clustersim_compile_in_units(clustersim_${name} "${files}" ${arg_DIRECTORY}/ "${arg_APART}")
  # These are all headers, so the installed library does not need them.
  list(TRANSFORM arg_PRIVATE REPLACE "^(Boost|CLI11|Eigen3)::.+" "$<BUILD_INTERFACE:\\0>")
  target_link_libraries(clustersim_${name} PUBLIC clustersim_options ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()
