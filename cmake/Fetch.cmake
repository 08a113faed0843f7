# Downloads a dependency that is not installed. Only the source tree includes this file, so an installed
# package never reaches the network.
include(FetchContent)

# For each dependency: its repository, a tag or a commit, and further arguments of FetchContent_Declare.
# SOURCE_SUBDIR names no directory, so that the dependency's own CMake project is not added.
set(kinegraph_source_nlohmann_json https://github.com/nlohmann/json v3.12.0 GIT_SHALLOW ON)
set(kinegraph_source_xtl https://github.com/xtensor-stack/xtl 0.8.2 GIT_SHALLOW ON)
set(kinegraph_source_xtensor https://github.com/xtensor-stack/xtensor 0.27.1 GIT_SHALLOW ON)
set(kinegraph_source_Eigen3 https://gitlab.com/libeigen/eigen 5.0.1 GIT_SHALLOW ON SOURCE_SUBDIR headers-only)
set(kinegraph_source_simdjson https://github.com/simdjson/simdjson v4.6.11 GIT_SHALLOW ON)
set(kinegraph_source_zip https://github.com/nih-at/libzip v1.12.1 GIT_SHALLOW ON)
set(kinegraph_source_csv https://github.com/rgamble/libcsv da0cb7941d2a7e8bcbd934a7321f077a9d63a33c
                         SOURCE_SUBDIR sources-only)
set(kinegraph_source_utf8proc https://github.com/JuliaStrings/utf8proc v2.11.3 GIT_SHALLOW ON
                              SOURCE_SUBDIR sources-only)
set(kinegraph_source_CLI11 https://github.com/CLIUtils/CLI11 v2.7.2 GIT_SHALLOW ON)
set(kinegraph_source_doctest https://github.com/doctest/doctest v2.5.2 GIT_SHALLOW ON)
set(kinegraph_source_benchmark https://github.com/google/benchmark v1.9.5 GIT_SHALLOW ON)

# Makes the dependency `name` available as `target`.
function(kinegraph_fetch name target)
  set(arguments ${kinegraph_source_${name}})
  list(POP_FRONT arguments repository tag)
  message(STATUS "kinegraph: ${name} is not installed, fetching ${tag}")
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} SYSTEM ${arguments})
  FetchContent_MakeAvailable(${name})
  if(name STREQUAL Eigen3)  # its own project would add its tests and change the build type
    add_library(${target} INTERFACE IMPORTED GLOBAL)
    target_include_directories(${target} INTERFACE ${eigen3_SOURCE_DIR})
  elseif(name STREQUAL csv)  # one C file
    add_library(${target} STATIC ${csv_SOURCE_DIR}/libcsv.c)
    target_include_directories(${target} SYSTEM PUBLIC ${csv_SOURCE_DIR})
  elseif(name STREQUAL utf8proc)  # one C file; its own project would add install rules
    add_library(${target} STATIC ${utf8proc_SOURCE_DIR}/utf8proc.c)
    target_include_directories(${target} SYSTEM PUBLIC ${utf8proc_SOURCE_DIR})
  endif()
endfunction()
