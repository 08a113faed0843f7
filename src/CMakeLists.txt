# kinegraph::compiled: the headers' -inl.hpp files and the built-in models, compiled once.
add_library(kinegraph_compiled STATIC models.cpp api.cpp core.cpp)
add_library(kinegraph::compiled ALIAS kinegraph_compiled)
set_target_properties(kinegraph_compiled PROPERTIES OUTPUT_NAME kinegraph POSITION_INDEPENDENT_CODE ON)
# With -fPIC alone, GCC would not inline or specialise the library's functions within one another.
target_compile_options(kinegraph_compiled PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
target_compile_definitions(kinegraph_compiled PUBLIC KINEGRAPH_COMPILED)
target_link_libraries(kinegraph_compiled PUBLIC kinegraph::formats PRIVATE kinegraph_warnings)
