#include "kinegraph/infer/stream.hpp"
#include "kinegraph/data/synthetic.hpp"
#include "kinegraph/draw/predictions.hpp"
#include "support.hpp"

#if __has_include(<xtensor/containers/xadapt.hpp>)
#include <xtensor/containers/xadapt.hpp>
#else
#include <xtensor/xadapt.hpp>
#endif

namespace {

template <Model M>
Recognizer make_untrained_recognizer(const Preprocessing& preprocessing, ClipFormat format = {}) {
  const Description description{
      M::kName, Json{{"width", 16}, {"joint_width", 2}}, slr52(), preprocessing, 10, {"a", "b", "c"}};
  M model = build_model<M>(description);
  initialise(model, Random(1));
  return Recognizer(Network(std::move(model), description), {.threads = 1, .format = std::move(format)});
}

/// The right hand circles for `motion_frames` frames, between intervals with no detection.
JointArray make_frame(Index t, Index period, Index motion_frames) {
  static const JointArray pose =
      slice_frames(preprocess_clip(synthetic_sign(1, Random(1)), slr52(), {.normalise = false}), {12, 13})
          .joints;
  if (t % period < 20 || t % period >= 20 + motion_frames) return make_missing_joints(1, 52);
  JointArray frame = pose;
  for (Index j = 31; j < 52; ++j)
    frame(0, j) += make_polar_point(40, static_cast<double>(t) / 3) + Point(0, -150);
  return frame;
}

}  // namespace

TEST_CASE("a stream emits each sign once, with low latency and correct timestamps") {
  const Recognizer recognizer = make_untrained_recognizer<Isolated<float>>({});
  Stream stream(recognizer, 20);
  Index count = 0;
  for (Index t = 0; t < 180; ++t) {
    const Tensor<float> keypoints = to_keypoints(make_frame(t, 60, 30));
    for (const Sign& sign : stream.push({as_span(keypoints), {52, 2}})) {
      CHECK((sign.frames.begin == 60 * count + 20 && sign.frames.end == 60 * count + 50 &&
             t < 60 * count + 55));
      CHECK((sign.start == doctest::Approx(3 * count + 1) && sign.end == doctest::Approx(3 * count + 2.5)));
      ++count;
    }
    if (t != 30) continue;  // a rejected frame changes nothing
    check_contains(capture_error_message([&] { stream.push(make_filled_tensor<float>({19, 2}, 1)); }),
                   {"19 joints"});
    check_contains(capture_error_message([&] { stream.push_joints(make_frame(t, 60, 30), 0.5); }),
                   {"time is 0.5"});
  }
  CHECK((count == 3 && stream.finish().empty()));
}

TEST_CASE("a stream's buffer is bounded and its signs are ordered, for any input length") {
  for (const Recognizer& recognizer : {make_untrained_recognizer<Isolated<float>>({}),
                                       make_untrained_recognizer<Continuous<float>>({.frames = 0})}) {
    Stream stream(recognizer);
    Index max_buffered = 0, last = -1, count = 0;
    for (Index t = 0; t < 1500; ++t) {
      for (const Sign& sign : stream.push_joints(make_frame(t, 1500, 700))) {
        CHECK((sign.frames.begin > std::exchange(last, sign.frames.begin) && sign.frames.size() > 0 &&
               sign.frames.end <= t + 1));
        ++count;
      }
      max_buffered = std::max(max_buffered, stream.get_buffered_frame_count());
    }
    CHECK((count >= 3 && max_buffered <= 300 && stream.get_buffered_frame_count() < 20));
  }
}

TEST_CASE("xtensor arrays, Eigen maps and spans are read without copying") {
  const Recognizer recognizer = make_untrained_recognizer<Isolated<float>>({}, {.layout = "slr52"});
  Tensor<float> array = to_keypoints(synthetic_sign(1, Random(1)));
  const auto frames = static_cast<Index>(array.shape()[0]);
  const auto adaptor = xt::adapt(array.data(), array.size(), xt::no_ownership(), array.shape());
  const Eigen::Map<Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>> map(array.data(),
                                                                                              frames, 104);
  const float expected = recognizer.predict_keypoints(array).probability;
  for (const ArrayView& view :
       {ArrayView(adaptor), ArrayView(map), ArrayView(as_span(array), {frames, 52, 2}),
        ArrayView(array.data(), {frames, 52, 2})}) {
    CHECK(view.rows().data == array.data());
    CHECK(recognizer.predict_keypoints(view).probability == expected);
  }
  CHECK(recognizer.predict_keypoints(Eigen::MatrixXf(map)).probability == expected);  // column-major
  check_contains(capture_error_message([&] { ArrayView(as_span(array), {3, 52, 2}); }), {"[3, 52, 2]"});
  const auto columns = xt::xarray<float, xt::layout_type::column_major>::from_shape({3, 52, 2});
  check_contains(capture_error_message([&] { recognizer.predict_keypoints(columns); }), {"row-major"});
}

TEST_CASE("labels are escaped in SVG output") {
  CHECK(draw::escape_xml("<a href='x'>&\"\x01\xff नमस्ते") ==
        "&#60;a href=&#39;x&#39;&#62;&#38;&#34;\uFFFD\uFFFD नमस्ते");
  const JointArray joints = synthetic_sign(1, Random(1));
  check_contains(draw::attention(make_untrained_recognizer<Isolated<float>>({}), joints),
                 {"depends on", "<circle"});
  check_contains(draw::alignment(make_untrained_recognizer<Continuous<float>>({.frames = 0}), joints),
                 {"(blank)"});
}
