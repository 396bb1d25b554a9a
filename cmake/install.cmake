include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The program writes these from its own declarations. `init` finds the schema relative to the program.
set(generated ${PROJECT_BINARY_DIR}/generated)
set(schema ${PROJECT_BINARY_DIR}/scenario.schema.json)
file(MAKE_DIRECTORY ${generated})
add_custom_command(TARGET clustersim POST_BUILD VERBATIM
  COMMAND clustersim schema -o ${schema}
  COMMAND clustersim manual -o ${generated}/clustersim.1
  COMMAND clustersim completion bash -o ${generated}/clustersim
  COMMAND clustersim completion zsh -o ${generated}/_clustersim
  COMMAND clustersim completion fish -o ${generated}/clustersim.fish)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
set(data ${CMAKE_INSTALL_DATADIR})
install(FILES ${schema} DESTINATION ${data}/clustersim)
install(DIRECTORY scenarios DESTINATION ${data}/clustersim)
install(FILES ${generated}/clustersim.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${generated}/clustersim DESTINATION ${data}/bash-completion/completions)
install(FILES ${generated}/_clustersim DESTINATION ${data}/zsh/vendor-completions)
install(FILES ${generated}/clustersim.fish DESTINATION ${data}/fish/vendor_completions.d)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(TARGETS clustersim RUNTIME_DEPENDENCY_SET libraries)

# The program finds these beside itself, so it needs no more of a machine than the C and C++ runtimes.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME libraries)
set(carried_libraries ${CMAKE_INSTALL_LIBDIR}/clustersim)
set_target_properties(clustersim PROPERTIES INSTALL_RPATH "$ORIGIN/../${carried_libraries}")
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION ${carried_libraries}
        PRE_INCLUDE_REGEXES "^lib(csv|fmt|tomlplusplus|yaml-cpp)\\." PRE_EXCLUDE_REGEXES ".")
set(licences ${CMAKE_INSTALL_DOCDIR}/licences)
foreach(library csv fmt tomlplusplus yaml-cpp)
  install(FILES /usr/share/doc/lib${library}-dev/copyright DESTINATION ${licences} RENAME ${library} OPTIONAL)
endforeach()
install(FILES /usr/share/common-licenses/LGPL-2.1 DESTINATION ${licences} OPTIONAL)

get_property(libraries GLOBAL PROPERTY CLUSTERSIM_LAYERS)
list(REMOVE_ITEM libraries clustersim_cli)
set_target_properties(clustersim_library PROPERTIES EXPORT_NAME clustersim)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME dev)
install(TARGETS clustersim_library clustersim_options ${libraries} EXPORT clustersim
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/clustersim)
set(include_folder ${CMAKE_INSTALL_INCLUDEDIR}/clustersim)
foreach(header IN LISTS installed_headers)
  cmake_path(GET header PARENT_PATH folder)
  if(NOT EXISTS ${forwarding_folder}/${header})
    install(FILES ${header} DESTINATION ${include_folder}/${folder})
  endif()
endforeach()
install(DIRECTORY ${forwarding_folder}/ DESTINATION ${include_folder})
set(config ${CMAKE_INSTALL_LIBDIR}/cmake/clustersim)
install(EXPORT clustersim NAMESPACE clustersim:: FILE clustersim-targets.cmake DESTINATION ${config})
write_basic_package_version_file(${generated}/clustersim-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/clustersim-config.cmake ${generated}/clustersim-config-version.cmake DESTINATION ${config})
