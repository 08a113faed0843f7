#pragma once

// Include Beast through this header. Beast 1.81 uses std::aligned_storage, which C++23 deprecates, and Clang
// reports that even in a system header.

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
// IWYU pragma: begin_exports
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/core/string.hpp>
#include <boost/beast/http.hpp>
// IWYU pragma: end_exports
#pragma GCC diagnostic pop
