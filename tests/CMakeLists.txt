kinegraph_find_dependency(doctest doctest::doctest)

# Most of the compile time goes to headers and templates that the files share, so they are compiled in groups.
set(numeric core/core_test.cpp kernels/kernels_test.cpp graph/graph_test.cpp layers/gradient_test.cpp
            layers/forward_test.cpp models/models_test.cpp loss/loss_test.cpp train/mode_test.cpp
            oracle/oracle_test.cpp)
set(pipeline decode/decode_test.cpp data/data_test.cpp data/video_test.cpp infer/stream_test.cpp io/io_test.cpp
             io/frozen_defaults_test.cpp train/train_test.cpp)

# Each page of the course becomes a test of its example.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/course/[0-9]*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
set(course "#include \"course/page.hpp\"\n")
foreach(page IN LISTS pages)
  file(READ ${page} words)
  string(REGEX MATCH "```cpp\n([^`]*)```" example "${words}")
  cmake_path(GET page STEM name)
  string(APPEND course "TEST_CASE_FIXTURE(Page, \"course: ${name}\") {\n${CMAKE_MATCH_1}check(\"${page}\");\n}\n")
endforeach()
file(CONFIGURE OUTPUT course_test.cpp CONTENT "@course@" @ONLY)
list(APPEND numeric ${CMAKE_CURRENT_BINARY_DIR}/course_test.cpp)

add_executable(kinegraph_tests ${numeric} ${pipeline})
set_source_files_properties(${numeric} PROPERTIES UNITY_GROUP numeric)
set_source_files_properties(${pipeline} PROPERTIES UNITY_GROUP pipeline)
set_target_properties(kinegraph_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
add_test(NAME library COMMAND kinegraph_tests)

find_package(Threads REQUIRED)
add_library(kinegraph_test_main OBJECT main.cpp)
target_include_directories(kinegraph_test_main PUBLIC .)
# Clang warns about __COUNTER__ and <ciso646> in doctest's own header. These options must follow -Wpedantic.
add_library(kinegraph_test_warnings INTERFACE)
target_compile_options(kinegraph_test_warnings INTERFACE "$<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions;-Wno-#warnings>")
target_compile_definitions(kinegraph_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(kinegraph_test_main PUBLIC kinegraph::compiled kinegraph_warnings kinegraph_test_warnings
                      doctest::doctest Threads::Threads)
target_link_libraries(kinegraph_tests PRIVATE kinegraph_test_main)

if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize")  # a sanitizer has an operator new of its own
  add_executable(kinegraph_allocation_test infer/allocation_test.cpp)
  target_link_libraries(kinegraph_allocation_test PRIVATE kinegraph_test_main)
  add_test(NAME allocations COMMAND kinegraph_allocation_test)
endif()

set(KINEGRAPH_PYTHON "" CACHE FILEPATH "A Python with torch, safetensors and pytest, for the oracle and command-line tests")
if(NOT KINEGRAPH_PYTHON)
  message(WARNING "KINEGRAPH_PYTHON is not set, so the oracle and command-line tests will be skipped")
  return()
endif()

set(oracle ${CMAKE_CURRENT_BINARY_DIR}/recorded)
add_test(NAME record_oracle COMMAND ${KINEGRAPH_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/oracle/record.py ${oracle})
set_tests_properties(record_oracle PROPERTIES FIXTURES_SETUP oracle
                     ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/benchmarks/reference)
set_tests_properties(library PROPERTIES FIXTURES_REQUIRED oracle ENVIRONMENT KINEGRAPH_ORACLE=${oracle})

if(KINEGRAPH_PROGRAMS)
  add_test(NAME command_line COMMAND ${KINEGRAPH_PYTHON} -B -m pytest -q tests/cli tests/test_docs.py WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(command_line PROPERTIES ENVIRONMENT KINEGRAPH_BUILD=${PROJECT_BINARY_DIR})
endif()
