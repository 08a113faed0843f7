#pragma once

// The right operand of a product is rearranged into panels, so that the inner loop reads it sequentially.

#include <vector>

#include "kinegraph/core/context.hpp"
#include "kinegraph/core/page_allocator.hpp"
#include "kinegraph/kernels/float/gemm_microkernel.hpp"

namespace kinegraph::kernels {

/// A [depth, columns] matrix as panels, one after another. The last is padded with zeros.
template <class T>
struct Panels {
  const T* data = nullptr;
  Index depth = 0, columns = 0;

  Index count() const { return ceil_div(columns, kPanelWidth<T>); }
  Index panel_size() const { return depth * kPanelWidth<T>; }
  Index size() const { return count() * panel_size(); }
  /// The columns that a range of panels covers.
  Range get_columns(Range panels) const {
    return {panels.begin * kPanelWidth<T>, std::min(columns, panels.end * kPanelWidth<T>)};
  }
  Panels slice_panels(Range panels) const {
    return {data + panels.begin * panel_size(), depth, get_columns(panels).size()};
  }
};

/// Copies a matrix of at most a panel's width into `panel`.
template <class T>
void pack_panel(ConstMatrix<T> b, T* panel) {
  constexpr Index kWidth = kPanelWidth<T>;
  if (b.columns == kWidth && b.column_stride == 1) {
    dispatch_isa([=]<class R>(R) {
      for (Index k = 0; k < b.rows; ++k) {
        for_each_vector<R::template lanes<T>>(0, kWidth,
                                              [&](auto j) { at(panel + k * kWidth, j) = at(&b(k, 0), j); });
      }
    });
    return;
  }
  if (b.columns < kWidth) std::fill_n(panel, b.rows * kWidth, T{0});
  // A few rows at a time, so that the cache lines read and those written both stay in cache.
  constexpr Index kBlock = 16;
  for (Index first = 0; first < b.rows; first += kBlock) {
    const Index last = std::min(b.rows, first + kBlock);
    for (Index j = 0; j < b.columns; ++j) {
      for (Index k = first; k < last; ++k) panel[k * kWidth + j] = b(k, j);
    }
  }
}

/// Packs `b` into `storage`, which must hold `Panels::size()` values.
template <class T>
Panels<T> pack(int threads, ConstMatrix<T> b, T* storage) {
  const Panels<T> panels{storage, b.rows, b.columns};
  parallel_for(threads, panels.count(), 4 * panels.panel_size(), [&](Index p) {
    pack_panel(b.slice_columns(panels.get_columns({p, p + 1})), storage + p * panels.panel_size());
  });
  return panels;
}

template <class T>
Index get_packed_size(Index depth, Index columns) {
  return Panels<T>{nullptr, depth, columns}.size();
}

/// Cache-line-aligned storage for the data that `prepare` derives from a layer's weights.
template <class T>
class AlignedBuffer {
 public:
  T* resize(Index count) {
    values_.resize(count);
    return values_.data();
  }
  const T* data() const {
    require(!values_.empty(),
            "layer weights are not packed: call initialise() or prepare() before forward()");
    return values_.data();
  }

 private:
  std::vector<T, PageAllocator<T>> values_;
};

}  // namespace kinegraph::kernels
