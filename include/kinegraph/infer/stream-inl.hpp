#pragma once

#include <deque>

#include "kinegraph/infer/segmenter.hpp"
#include "kinegraph/infer/stream.hpp"
#include "kinegraph/keypoints/frame_decoder.hpp"

namespace kinegraph {

/// The state and the logic of a `Stream`. It counts time in *ticks*, which are frames at the model's rate. A
/// frame goes to the tick nearest to its time. A tick without one is a missing frame, which preprocessing
/// interpolates, and a second frame in one tick is dropped.
class StreamDecoder {
 public:
  StreamDecoder(const Recognizer& recognizer, double fps)
      : recognizer_(&recognizer),
        is_timed_(recognizer.description().preprocessing.use_file_rate),
        fps_(fps != 0                              ? fps
             : recognizer.options().format.fps > 0 ? recognizer.options().format.fps
                                                   : recognizer.description().preprocessing.get_fps()),
        tick_rate_(is_timed_ ? recognizer.description().preprocessing.get_fps() : fps_),
        frame_decoder_(recognizer.description().skeleton, recognizer.description().units,
                       recognizer.options().format),
        segmenter_(recognizer.description().skeleton, tick_rate_, is_for_sentences()) {
    require_in_range("fps", fps_, 1, 1000);
    recognizer.description().require_keypoints_only();
  }

  std::vector<Sign> push(const ArrayView& keypoints, std::optional<double> time) {
    return push_joints(frame_decoder_.read(keypoints), time);
  }

  std::vector<Sign> push_joints(JointArray frame, std::optional<double> time) {
    const Index joints = recognizer_->description().skeleton.joints();
    require(get_frame_count(frame) == 1 && get_joint_count(frame) == joints,
            "a frame has {} joints, expected {}", frame.size(), joints);
    const double timestamp = time.value_or(frame_count_ == 0 ? 0 : time_ + 1 / fps_);
    require(std::isfinite(timestamp) && (frame_count_ == 0 || timestamp >= time_),
            "a frame's time is {:g}, expected at least {:g}", timestamp, time_);
    if (is_timed_ && !std::ranges::all_of(frame, is_missing)) require_seconds(timestamp);
    const Index tick_count = count_ticks(timestamp);
    std::vector<Sign> signs;
    const JointArray nobody = make_missing_joints(tick_count > 1 ? 1 : 0, joints);
    // The segmenter sees the last frame until the next arrives, unless the tracker has stopped.
    const bool has_stopped = timestamp - time_ > std::max(kMaxHoldSeconds, 1.5 / fps_);
    for (Index tick = 1; tick < tick_count; ++tick)
      signs.append_range(push_tick({nobody, frame_count_ - 1, time_}, has_stopped ? nobody : last_frame_, 1));
    time_ = timestamp;
    if (tick_count > 0) {
      last_frame_ = frame;
      signs.append_range(push_tick({std::move(frame), frame_count_, timestamp}, last_frame_, tick_count));
    }
    ++frame_count_;
    return signs;
  }

  std::vector<Sign> finish() {
    const auto ended = segmenter_.finish();
    return ended ? recognise_segment(*ended, true) : std::vector<Sign>{};
  }

  Index frames() const { return frame_count_; }
  Index get_buffered_frame_count() const { return std::ssize(buffer_); }

 private:
  // In seconds: the longest single sign, gap between frames that is bridged, and gap that is kept.
  static constexpr double kMaxSignSeconds = 10, kMaxHoldSeconds = 0.5, kMaxGapSeconds = 2;
  // For sentences, in glosses: the window length, the hop, and the lookahead required before a gloss is
  // emitted.
  static constexpr double kWindowGlosses = 8, kHopGlosses = 0.7, kLookaheadGlosses = 2;

  struct Tick {
    JointArray joints;
    Index frame;  ///< the index of the stream's latest frame
    double time;  ///< of that frame
  };

  /// No camera is as slow as times in milliseconds suggest, and each frame would be a segment of its own.
  void require_seconds(double timestamp) {
    constexpr Index kMaxSlowFrames = 3;
    const double interval = timestamp - std::exchange(detection_time_, timestamp);
    slow_frame_count_ = interval > kMaxGapSeconds ? slow_frame_count_ + 1 : 0;
    require(slow_frame_count_ <= kMaxSlowFrames,
            "the last {} frames are about {:g} apart in time, expected times in seconds", slow_frame_count_,
            interval);
  }

  /// The ticks from the last frame's up to that of `timestamp`. Without `use_file_rate`,
  /// there is a tick for each frame.
  Index count_ticks(double timestamp) {
    const double ticks = (timestamp - tick_time_) * tick_rate_;
    const bool restarts = frame_count_ == 0 || !is_timed_;
    if (restarts || ticks > kMaxGapSeconds * tick_rate_) {
      tick_time_ = timestamp;
      return restarts ? 1 : std::lround(kMaxGapSeconds * tick_rate_);
    }
    // Rounding down at a half keeps every second frame of twice the rate, whatever the rounding errors.
    const auto count = static_cast<Index>(ticks + 0.45);
    tick_time_ += static_cast<double>(count) / tick_rate_;
    return count;
  }

  std::vector<Sign> push_tick(Tick tick, const JointArray& seen, Index age) {
    auto ended = segmenter_.push(seen, age);
    buffer_.push_back(std::move(tick));
    ++tick_count_;

    const bool is_too_long =
        !ended && !is_for_sentences() && static_cast<double>(buffer_.size()) >= kMaxSignSeconds * tick_rate_;
    if (is_too_long) {
      ended = segmenter_.finish();
      cut_tick_ = tick_count_;
    }
    std::vector<Sign> signs;
    if (ended) {
      signs = recognise_segment(*ended, true);
    } else if (is_for_sentences() && segmenter_.is_in_segment() &&
               tick_count_ % glosses_to_frames(kHopGlosses) == 0) {
      signs = recognise_segment({{}, {segmenter_.get_first_needed_frame(), tick_count_}}, false);
    }
    const Index first_needed_index =
        std::max(segmenter_.get_first_needed_frame(),
                 is_for_sentences() ? tick_count_ - glosses_to_frames(kWindowGlosses) : 0);
    while (get_first_buffered_index() < first_needed_index) buffer_.pop_front();
    return signs;
  }

  bool is_for_sentences() const { return recognizer_->network().is_for_sentences(); }
  Index get_first_buffered_index() const { return tick_count_ - get_buffered_frame_count(); }
  /// The duration of `count` glosses in ticks.
  Index glosses_to_frames(double count) const {
    const double rate = recognizer_->description().preprocessing.rate;
    return std::max<Index>(std::lround(count * kFramesPerGloss / std::max(rate > 0 ? rate : 1, 0.1)), 1);
  }

  Sign make_sign(std::string label, Range ticks, const Prediction& prediction) const {
    const Tick &first = buffer_[ticks.begin - get_first_buffered_index()],
               &last = buffer_[ticks.end - 1 - get_first_buffered_index()];
    return {std::move(label),
            {first.frame, last.frame + 1},
            first.time,
            last.time + 1 / fps_,
            {},
            !prediction.mismatch.empty(),
            prediction.mismatch};
  }

  std::vector<Sign> recognise_segment(Segment segment, bool ended) {
    const Range frames{std::max(segment.frames.begin, get_first_buffered_index()), segment.frames.end};
    if (frames.size() <= 0) return {};
    Sample clip(make_missing_joints(frames.size(), recognizer_->description().skeleton.joints()));
    for (Index t = 0; t < frames.size(); ++t)
      std::copy_n(buffer_[frames.begin + t - get_first_buffered_index()].joints.data(),
                  get_joint_count(clip.joints), &clip.joints(t, 0));
    if (std::ranges::all_of(clip.joints, is_missing) && is_timed_) return {};
    const Prediction prediction = recognizer_->predict_all({&clip, 1}).front();
    if (is_for_sentences()) return commit_glosses(prediction, frames, ended);
    Sign sign = make_sign(prediction.label, segment.signing, prediction);
    sign.probability = prediction.probability;
    sign.is_cut = frames.begin == cut_tick_ || frames.end == cut_tick_;
    sign.no_sign = prediction.no_sign || sign.is_cut;
    return {sign};
  }

  /// The sliding window is transcribed at every hop. A gloss is emitted once the lookahead has passed, if it
  /// lies after those already emitted.
  std::vector<Sign> commit_glosses(const Prediction& prediction, Range window, bool ended) {
    std::vector<Sign> signs;
    for (std::size_t i = 0; i < prediction.glosses.size(); ++i) {
      Range frames{window.begin + prediction.frames[i].begin, window.begin + prediction.frames[i].end};
      const Index midpoint = (frames.begin + frames.end) / 2;
      if (!ended && midpoint > window.end - glosses_to_frames(kLookaheadGlosses)) break;
      const bool is_duplicate =
          signs.empty() && prediction.glosses[i] == last_gloss_ && frames.begin < last_midpoint_;
      if (midpoint < committed_end_ || is_duplicate) continue;
      frames.begin = std::min(std::max(frames.begin, committed_end_), window.end - 1);
      frames.end = std::max(frames.end, frames.begin + 1);
      signs.push_back(make_sign(last_gloss_ = prediction.glosses[i], frames, prediction));
      last_midpoint_ = midpoint;
      committed_end_ = std::min<Index>(frames.end, midpoint + glosses_to_frames(0.5));
    }
    // Commit blank frames too: a gloss that appears there later is an artefact of the window boundary.
    if (!ended)
      committed_end_ = std::max(committed_end_, window.end - glosses_to_frames(kLookaheadGlosses + 1));
    return signs;
  }

  const Recognizer* recognizer_;
  bool is_timed_;
  double fps_, tick_rate_;
  FrameDecoder frame_decoder_;
  Segmenter segmenter_;
  double time_ = 0, tick_time_ = 0, detection_time_ = 0;  // of the last frame, tick and detection
  Index slow_frame_count_ = 0;
  JointArray last_frame_;
  std::deque<Tick> buffer_;
  Index frame_count_ = 0, tick_count_ = 0, cut_tick_ = -1, committed_end_ = 0, last_midpoint_ = 0;
  std::string last_gloss_;
};

KINEGRAPH_LINKAGE Stream::Stream(const Recognizer& recognizer, double fps)
    : decoder_(std::make_unique<StreamDecoder>(recognizer, fps)) {}
KINEGRAPH_LINKAGE Stream::Stream(const Stream& other)
    : decoder_(std::make_unique<StreamDecoder>(*other.decoder_)) {}
KINEGRAPH_LINKAGE Stream::Stream(Stream&& other) noexcept = default;
KINEGRAPH_LINKAGE Stream& Stream::operator=(Stream other) noexcept {
  decoder_.swap(other.decoder_);
  return *this;
}
KINEGRAPH_LINKAGE Stream::~Stream() = default;

KINEGRAPH_LINKAGE std::vector<Sign> Stream::push(const ArrayView& keypoints, std::optional<double> time) {
  return decoder_->push(keypoints, time);
}
KINEGRAPH_LINKAGE std::vector<Sign> Stream::push_joints(JointArray frame, std::optional<double> time) {
  return decoder_->push_joints(std::move(frame), time);
}
KINEGRAPH_LINKAGE std::vector<Sign> Stream::finish() { return decoder_->finish(); }
KINEGRAPH_LINKAGE Index Stream::frames() const { return decoder_->frames(); }
KINEGRAPH_LINKAGE Index Stream::get_buffered_frame_count() const {
  return decoder_->get_buffered_frame_count();
}

}  // namespace kinegraph
