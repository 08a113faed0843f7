#pragma once

// A data set may be larger than memory. Past a budget, samples go to a temporary file, and the operating
// system's page cache keeps as many in memory as it can.

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "kinegraph/data/joints.hpp"
#include "kinegraph/platform/temporary_file.hpp"

namespace kinegraph {

/// A sample in memory or on disk. Copies share it.
class StoredSample {
 public:
  /// How many bytes of samples the process keeps in memory.
  static inline std::atomic<std::int64_t> budget = 128 << 20;

  StoredSample() = default;
  StoredSample(JointArray joints) : StoredSample(Sample(std::move(joints))) {}
  StoredSample(Sample sample)
      : frame_count_(get_frame_count(sample)),
        joint_count_(sample.joints.width()),
        rgb_width_(sample.rgb.width()),
        fps_(sample.fps) {
    const auto joint_bytes = std::as_bytes(as_span(sample.joints)),
               rgb_bytes = std::as_bytes(as_span(sample.rgb));
    const std::int64_t size = std::ssize(joint_bytes) + std::ssize(rgb_bytes);
    if (bytes_in_memory_.fetch_add(size) + size <= budget) {
      sample_ = {new Sample(std::move(sample)), [size](const Sample* stored) {
                   bytes_in_memory_ -= size;
                   delete stored;
                 }};
      return;
    }
    bytes_in_memory_ -= size;
    file_ = get_shared_file();
    joint_offset_ = file_->append(joint_bytes);
    rgb_offset_ = file_->append(rgb_bytes);
  }

  Index frames() const { return frame_count_; }
  double get_fps() const { return fps_; }
  void set_fps(double fps) { fps_ = fps; }

  Sample load() const {
    if (!file_) return sample_ ? Sample(sample_->joints, sample_->rgb, fps_) : Sample();
    return {read_view<Point>(joint_offset_, joint_count_), read_view<float>(rgb_offset_, rgb_width_), fps_};
  }

 private:
  /// One file serves all samples, and is closed with the last of them.
  static std::shared_ptr<platform::TemporaryFile> get_shared_file() {
    static std::mutex mutex;
    static std::weak_ptr<platform::TemporaryFile> current;
    const std::scoped_lock lock(mutex);
    auto file = current.lock();
    if (!file) current = file = std::make_shared<platform::TemporaryFile>();
    return file;
  }

  template <class T>
  FrameArray<T> read_view(std::int64_t offset, Index width) const {
    FrameArray<T> view(width > 0 ? frame_count_ : 0, width);
    file_->read(offset, std::as_writable_bytes(as_span(view)));
    return view;
  }

  static inline std::atomic<std::int64_t> bytes_in_memory_ = 0;
  Index frame_count_ = 0, joint_count_ = 0, rgb_width_ = 0;
  double fps_ = 0;
  std::int64_t joint_offset_ = 0, rgb_offset_ = 0;
  std::shared_ptr<const Sample> sample_;
  std::shared_ptr<platform::TemporaryFile> file_;
};

}  // namespace kinegraph
