#pragma once

#include <span>
#include <vector>

#include "kinegraph/core/index.hpp"

namespace kinegraph {

/// A row-major [frames, width] array that owns its values. It replaces an xtensor array in `Sample`, so
/// that a program that links kinegraph::compiled need not compile xtensor.
template <class T>
class FrameArray {
 public:
  FrameArray() = default;
  FrameArray(Index frame_count, Index width, T value = {})
      : frame_count_(frame_count), width_(width), values_(frame_count * width, value) {}

  bool operator==(const FrameArray&) const = default;

  friend Index get_frame_count(const FrameArray& array) { return array.frame_count_; }
  Index width() const { return width_; }
  std::size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }

  auto* data(this auto& self) { return self.values_.data(); }
  auto* begin(this auto& self) { return self.data(); }
  auto* end(this auto& self) { return self.data() + self.size(); }
  T& operator()(Index frame, Index column) { return values_[frame * width_ + column]; }
  const T& operator()(Index frame, Index column) const { return values_[frame * width_ + column]; }
  auto get_frame(this auto& self, Index frame) {
    return std::span(self.data() + frame * self.width_, self.width_);
  }

 private:
  Index frame_count_ = 0, width_ = 0;
  std::vector<T> values_;
};

}  // namespace kinegraph
