# `cmake --install` and `cpack`. The component "library" needs no build; "compiled" and "program" do.
include(CMakePackageConfigHelpers)

set(package ${CMAKE_INSTALL_DATADIR}/cmake/kinegraph)
configure_package_config_file(cmake/kinegraphConfig.cmake.in kinegraphConfig.cmake INSTALL_DESTINATION ${package}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(kinegraphConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(DIRECTORY include/kinegraph TYPE INCLUDE COMPONENT library)
install(FILES cmake/Targets.cmake ${PROJECT_BINARY_DIR}/kinegraphConfig.cmake
              ${PROJECT_BINARY_DIR}/kinegraphConfigVersion.cmake DESTINATION ${package} COMPONENT library)
if(KINEGRAPH_COMPILED)
  install(TARGETS kinegraph_compiled COMPONENT compiled)
endif()
install(FILES LICENSE TYPE DOC COMPONENT library)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES ${PROJECT_BINARY_DIR} /build[^/]* /[.]git/ /[.]venv/ _cache/ [.]safetensors$)
  include(CPack)
endif()
