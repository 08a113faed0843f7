#pragma once

#include "kinegraph/infer/recognizer.hpp"

namespace kinegraph {

/// A sign or a gloss in a stream. It is final: later frames never revise it.
struct Sign {
  std::string label;
  Range frames;                      ///< counted from the stream's first frame
  double start = 0, end = 0;         ///< in seconds
  std::optional<float> probability;  ///< only from a model for single signs
  bool no_sign = false;              ///< as in a `Prediction`; also set if `is_cut`
  std::string mismatch{};            ///< as in a `Prediction`
  bool is_cut = false;               ///< a part of a movement that was too long for one sign
};

class StreamDecoder;

/// Takes one frame at a time, and returns signs as they end. It buffers a few seconds of frames at most.
/// A stream belongs to one thread at a time. Any number of them may share a recognizer, which must outlive
/// them.
class Stream {
 public:
  /// `fps` is the rate of frames that have no timestamp. With 0, it is that of the recognizer's format, or
  /// else
  /// the model's.
  explicit Stream(const Recognizer& recognizer, double fps = 0);
  explicit Stream(Recognizer&&, double = 0) = delete;
  Stream(const Stream& other);
  Stream(Stream&& other) noexcept;
  Stream& operator=(Stream other) noexcept;
  ~Stream();

  /// Takes a tracker's frame, [joints, 2 to 4] or [values], or an empty array if nobody is detected. A frame
  /// that is rejected leaves the stream unchanged.
  std::vector<Sign> push(const ArrayView& keypoints, std::optional<double> time = {});
  /// Takes a frame that is already [1, joints] of the model's skeleton.
  std::vector<Sign> push_joints(JointArray frame, std::optional<double> time = {});
  /// Returns the pending signs. More frames may follow.
  std::vector<Sign> finish();

  Index frames() const;
  Index get_buffered_frame_count() const;

 private:
  std::unique_ptr<StreamDecoder> decoder_;
};

}  // namespace kinegraph

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/infer/stream-inl.hpp"
#endif
