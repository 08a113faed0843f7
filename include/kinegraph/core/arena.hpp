#pragma once

#include <algorithm>
#include <memory>
#include <new>
#include <span>
#include <utility>
#include <vector>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#endif

#include "kinegraph/platform/memory.hpp"

namespace kinegraph {
namespace detail {

/// The header of an allocation: a node of a doubly linked list, on its own cache line.
struct alignas(64) Allocation {
  Allocation* previous = nullptr;
  Allocation* next = nullptr;
  Index bytes = 0;
  Index reference_count = 0;

  Allocation* end() { return this + 1 + ceil_div(bytes, sizeof(Allocation)); }

  /// Poisons or unpoisons `memory`, so that AddressSanitizer detects overruns and dangling pointers.
  static void set_addressable([[maybe_unused]] void* memory, [[maybe_unused]] Index size, bool addressable) {
#ifdef ASAN_POISON_MEMORY_REGION
    // NOLINTNEXTLINE(bugprone-branch-clone): both do nothing without the sanitizer
    addressable ? ASAN_UNPOISON_MEMORY_REGION(memory, size) : ASAN_POISON_MEMORY_REGION(memory, size);
#else
    static_cast<void>(addressable);
#endif
  }
};

/// A counted reference to an allocation. Its members stay out of line: activations are copied so often that
/// inlining them would double a layer's code size.
class AllocationHandle {
 public:
  AllocationHandle() = default;
  explicit AllocationHandle(std::shared_ptr<Allocation> allocation) : allocation_(std::move(allocation)) {}
  [[gnu::noinline]] AllocationHandle(const AllocationHandle& other) noexcept
      : allocation_(other.allocation_) {
    if (allocation_) ++allocation_->reference_count;
  }
  AllocationHandle(AllocationHandle&&) noexcept = default;
  AllocationHandle& operator=(AllocationHandle other) noexcept {
    allocation_.swap(other.allocation_);
    return *this;
  }
  [[gnu::noinline]] ~AllocationHandle() {
    if (!allocation_ || --allocation_->reference_count > 0) return;
    allocation_->previous->next = allocation_->next;
    allocation_->next->previous = allocation_->previous;
    Allocation::set_addressable(get() + 1, allocation_->bytes, false);
  }
  Allocation* get() const { return allocation_.get(); }

 private:
  std::shared_ptr<Allocation> allocation_;  // keeps its region alive, even after the arena is destroyed
};

}  // namespace detail

/// An uninitialised array in an arena. Copies share it; destroying the last copy frees it.
/// Like the arena, a buffer and its copies must be used by one thread at a time.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(detail::AllocationHandle handle) : handle_(std::move(handle)) {}

  T* data() const { return handle_.get() ? reinterpret_cast<T*>(handle_.get() + 1) : nullptr; }
  T& operator[](Index i) const { return data()[i]; }
  std::span<T> span() const { return {data(), handle_.get() ? handle_.get()->bytes / sizeof(T) : 0}; }
  bool unique() const { return handle_.get() && handle_.get()->reference_count == 1; }

 private:
  detail::AllocationHandle handle_;
};

/// The allocator for activations and scratch buffers. It returns the lowest free block that fits, which is
/// usually still in cache, and never releases its regions, so a repeated pass needs no system allocation.
class Arena {
 public:
  Arena() = default;
  Arena(Arena&&) = default;
  Arena& operator=(Arena&&) = default;

  template <class T>
  Buffer<T> allocate(Index count) {
    static_assert(std::is_trivially_destructible_v<T>);
    return Buffer<T>(allocate_first_fit(count * static_cast<Index>(sizeof(T))));
  }

  template <class T>
  Buffer<T> zeros(Index count) {
    auto buffer = allocate<T>(count);
    std::fill_n(buffer.data(), count, T{});
    return buffer;
  }

  /// The reserved address space, in bytes. Only pages that have been touched are resident.
  Index capacity() const { return capacity_; }

 private:
  using Allocation = detail::Allocation;
  static constexpr Index kCacheLineBytes = sizeof(Allocation), kMinRegionBytes = 64 << 20;

  [[gnu::noinline]] detail::AllocationHandle allocate_first_fit(Index bytes) {
    const Index line_count = 1 + ceil_div(bytes, kCacheLineBytes);
    for (std::size_t i = 0;; ++i) {
      if (i == regions_.size()) add_region((line_count + 2) * kCacheLineBytes);
      for (Allocation* previous = regions_[i].get(); previous->next != nullptr; previous = previous->next) {
        if (previous->next - previous->end() < line_count) continue;
        Allocation::set_addressable(previous->end(), kCacheLineBytes + bytes, true);
        auto* allocation = new (previous->end()) Allocation{previous, previous->next, bytes, 1};
        previous->next = allocation->next->previous = allocation;
        return detail::AllocationHandle({regions_[i], allocation});
      }
    }
  }

  /// A region is a linked list with an empty sentinel at each end. Each one at least doubles the capacity.
  void add_region(Index min_bytes) {
    const Index bytes = round_up(std::max({min_bytes, capacity_, kMinRegionBytes}), platform::kHugePage);
    constexpr std::align_val_t kAlignment{platform::kHugePage};
    void* memory = ::operator new(bytes, kAlignment);
    platform::prefer_huge_pages(memory, bytes);
    auto* head = new (memory) Allocation;
    head->next = new (head + bytes / kCacheLineBytes - 1) Allocation{head};
    regions_.emplace_back(head, [](Allocation* region) { ::operator delete(region, kAlignment); });
    capacity_ += bytes;
  }

  std::vector<std::shared_ptr<Allocation>> regions_;
  Index capacity_ = 0;
};

}  // namespace kinegraph
