#pragma once

// Hints to the operating system about large allocations. Without them, page faults dominate the time to load
// a model.

#include <cstdint>

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

#include "kinegraph/core/index.hpp"

namespace kinegraph::platform {

inline constexpr Index kHugePage = 2 << 20;

/// `memory` must be aligned to `kHugePage`. Huge pages reduce page faults and TLB misses.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] Index bytes) {
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

/// Faults in all pages of `memory`, which is about to be written, with one system call.
inline void prefault_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_POPULATE_WRITE
  constexpr std::size_t kPageBytes = 4096, kMinPrefaultBytes = 64 * kPageBytes;
  const std::size_t alignment_offset = -reinterpret_cast<std::uintptr_t>(memory) % kPageBytes;
  if (bytes >= kMinPrefaultBytes)
    madvise(static_cast<char*>(memory) + alignment_offset,
            (bytes - alignment_offset) / kPageBytes * kPageBytes, MADV_POPULATE_WRITE);
#endif
}

}  // namespace kinegraph::platform
