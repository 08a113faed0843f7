kinegraph_find_dependency(CLI11 CLI11::CLI11)
find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS url)

# The commands share CLI11 and most headers, so they are compiled as one translation unit.
set(commands main.cpp bench_command.cpp draw_commands.cpp evaluation_commands.cpp file_commands.cpp
             inference_commands.cpp serve_command.cpp training_commands.cpp video_commands.cpp)
add_executable(kinegraph_cli ${commands} server/listener.cpp)
set_source_files_properties(${commands} PROPERTIES UNITY_GROUP commands)
set_target_properties(kinegraph_cli PROPERTIES OUTPUT_NAME kinegraph RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
file(RELATIVE_PATH module_directory ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/kinegraph)
target_compile_definitions(kinegraph_cli PRIVATE KINEGRAPH_VERSION="${PROJECT_VERSION}"
                           KINEGRAPH_MODULE_DIRECTORY="${module_directory}")
target_link_libraries(kinegraph_cli PRIVATE kinegraph::compiled kinegraph_warnings CLI11::CLI11 Boost::headers Boost::url
                      Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(kinegraph_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The server's page is compiled in, as a string.
file(READ server/page.html page)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"page(@page@)page\"" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS server/page.html)

install(TARGETS kinegraph_cli COMPONENT program)

foreach(name video parquet mpi)  # see modules.hpp
  if(TARGET kinegraph::${name})
    add_library(kinegraph-${name} MODULE ${name}_module.cpp)
    set_target_properties(kinegraph-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    target_link_libraries(kinegraph-${name} PRIVATE kinegraph::${name} kinegraph_warnings)
    add_dependencies(kinegraph_cli kinegraph-${name})
    install(TARGETS kinegraph-${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/kinegraph COMPONENT program)
  endif()
endforeach()
