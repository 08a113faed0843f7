#pragma once

#include <span>
#include <utility>

#include "kinegraph/core/arena.hpp"
#include "kinegraph/core/matrix.hpp"

namespace kinegraph {

/// The frame range of each clip in a batch. Clips are concatenated, so no padding is computed or masked.
class Clips {
 public:
  Clips() = default;
  /// `count` clips, of `get_length(clip)` frames each.
  Clips(Arena& arena, Index count, const auto& get_length)
      : starts_(arena.allocate<Index>(count + 1)), count_(count) {
    starts_[0] = 0;
    for (Index clip = 0; clip < count; ++clip) starts_[clip + 1] = starts_[clip] + get_length(clip);
  }
  static Clips equal(Arena& arena, Index count, Index length) {
    return {arena, count, [&](Index) { return length; }};
  }

  Index count() const { return count_; }
  Index frames() const { return count_ == 0 ? 0 : starts_[count_]; }
  /// Returns the frame range of `clip` within the batch.
  Range operator[](Index clip) const { return {starts_[clip], starts_[clip + 1]}; }

 private:
  Buffer<Index> starts_;
  Index count_ = 0;
};

/// [clips, frames, joints, channels], where each clip has its own number of frames.
struct Shape {
  Clips clips;
  Index joints = 0, channels = 0;

  Index frames() const { return clips.frames(); }
  /// A row is one joint in one frame.
  Index rows() const { return frames() * joints; }
  Index size() const { return rows() * channels; }

  Shape with_clips(Clips new_clips) const { return {std::move(new_clips), joints, channels}; }
  Shape with_channels(Index channel_count) const { return {clips, joints, channel_count}; }
};

/// The tensor that layers exchange, forward and backward: a shape and its values, channels last.
/// Copies share the buffer. A layer that receives the only reference may overwrite it.
template <class T>
class Activation : public Shape {
 public:
  Activation() = default;
  // Out of line: layers pass activations on so often that inlining these would double their code.
  [[gnu::noinline]] Activation(const Activation&) = default;
  [[gnu::noinline]] Activation(Activation&&) noexcept = default;
  [[gnu::noinline]] Activation& operator=(const Activation&) = default;
  [[gnu::noinline]] Activation& operator=(Activation&&) noexcept = default;
  [[gnu::noinline]] ~Activation() = default;

  Activation(Shape shape, Arena& arena)
      : Shape(std::move(shape)), buffer_(arena.allocate<T>(size())), data_(buffer_.data()) {}

  /// Returns a non-owning view of `values`. Layers never write to it.
  static Activation borrow(Shape shape, const T* values) {
    Activation result;
    static_cast<Shape&>(result) = std::move(shape);
    result.data_ = const_cast<T*>(values);
    return result;
  }

  T* data() const { return data_; }
  std::span<T> values() const { return {data_, static_cast<std::size_t>(size())}; }
  /// [rows, channels]
  Matrix<T> matrix() const { return {data_, rows(), channels}; }
  T* frame(Index index) const { return data_ + index * joints * channels; }
  bool unique() const { return buffer_.unique(); }

  /// Returns a scalar for an integer `channel`, or a SIMD vector for a loop index from kernels/loops.hpp.
  decltype(auto) operator()(Index row, auto channel) const { return at(data_ + row * channels, channel); }

  /// Reshapes each frame to `joint_count` joints, without a copy.
  Activation with_joints(Index joint_count) && {
    channels = joints * channels / joint_count;
    joints = joint_count;
    return std::move(*this);
  }

 private:
  Buffer<T> buffer_;
  T* data_ = nullptr;
};

}  // namespace kinegraph
