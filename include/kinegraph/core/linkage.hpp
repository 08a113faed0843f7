#pragma once

// The library is header-only by default. A function that is expensive to compile is declared in NAME.hpp and
// defined in NAME-inl.hpp, which NAME.hpp includes at its end. The CMake target kinegraph::compiled defines
// KINEGRAPH_COMPILED: headers then omit their -inl.hpp files, and src/ compiles those once.

#ifdef KINEGRAPH_COMPILED
#define KINEGRAPH_LINKAGE
#else
#define KINEGRAPH_LINKAGE inline
#endif

/// For code that runs once per model, such as parsing its settings. It is optimised for size and not inlined,
/// which shortens compilation.
#define KINEGRAPH_COLD [[gnu::cold, gnu::noinline]]
