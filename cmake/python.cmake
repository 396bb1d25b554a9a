# The Python package is an installation of the program and its libraries, with the module at its root.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

pybind11_add_module(_core NO_EXTRAS sim/python/core.cpp)
target_link_libraries(_core PRIVATE clustersim_cli)
target_compile_definitions(_core PRIVATE CLUSTERSIM_VERSION="${PROJECT_VERSION}")
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL) # Other modules must not bind to our copies.
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/${carried_libraries}")

install(TARGETS _core DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY sim/python/clustersim/ DESTINATION . COMPONENT python EXCLUDE_FROM_ALL
        PATTERN __pycache__ EXCLUDE)

# What a wheel would hold, for PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/clustersim)
set(install_component ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${package} --component)
add_custom_target(python_package ALL VERBATIM DEPENDS clustersim _core
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${package}
  COMMAND ${install_component} program > /dev/null
  COMMAND ${install_component} libraries > /dev/null
  COMMAND ${install_component} python > /dev/null)
