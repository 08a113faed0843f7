#pragma once

#include <new>

#include "kinegraph/platform/memory.hpp"

namespace kinegraph {

/// An allocator that aligns to a cache line, or to a huge page for allocations of at least that size.
template <class T>
struct PageAllocator {
  using value_type = T;

  PageAllocator() = default;
  template <class U>
  explicit PageAllocator(const PageAllocator<U>& /*other*/) {}
  bool operator==(const PageAllocator&) const = default;

  T* allocate(std::size_t count) {
    void* memory = ::operator new(count * sizeof(T), get_alignment(count));
    if (uses_huge_pages(count)) platform::prefer_huge_pages(memory, static_cast<Index>(count * sizeof(T)));
    platform::prefault_pages(memory, count * sizeof(T));
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t count) { ::operator delete(memory, get_alignment(count)); }

 private:
  static bool uses_huge_pages(std::size_t count) { return count * sizeof(T) >= platform::kHugePage; }
  static std::align_val_t get_alignment(std::size_t count) {
    return std::align_val_t(uses_huge_pages(count) ? platform::kHugePage : 64);
  }
};

}  // namespace kinegraph
