#pragma once

// Visualisations that explain a prediction.

#include "kinegraph/draw/skeletons.hpp"
#include "kinegraph/infer/decoding.hpp"
#include "kinegraph/infer/network.hpp"
#include "kinegraph/infer/recognizer.hpp"

namespace kinegraph::draw {
namespace detail {

inline Eigen::MatrixXd compute_logits(const Network& network, const Activation<float>& x, Context& context) {
  Eigen::MatrixXd logits;
  network.run(x, context, [&](Index, Matrix<const float> z) { logits = copied(z); });
  return logits;
}

/// For a model without attention layers: the change in its logits when a joint is fixed at its mean position,
/// or a frame is replaced by the mean frame. [joints, 1] and [1, time bins]
inline std::pair<Eigen::MatrixXd, Eigen::MatrixXd> compute_occlusion_sensitivity(const Network& network,
                                                                                 const Activation<float>& x,
                                                                                 Context& context) {
  const Eigen::MatrixXd baseline = compute_logits(network, x, context);
  const Index width = x.joints * x.channels, bin_count = std::min<Index>(x.frames(), 48);
  const Eigen::RowVectorXd mean = copied(Matrix<float>{x.data(), x.frames(), width}).colwise().mean();
  const auto compute_logit_change = [&](Range frames, Range values) {
    const auto occluded = context.make<float>(x);
    std::copy_n(x.data(), x.size(), occluded.data());
    for (Index t = frames.begin; t < frames.end; ++t) {
      for (Index i = values.begin; i < values.end; ++i) occluded.frame(t)[i] = static_cast<float>(mean[i]);
    }
    return (compute_logits(network, occluded, context) - baseline).norm();
  };
  Eigen::MatrixXd joints(x.joints, 1), time(1, bin_count);
  for (Index j = 0; j < x.joints; ++j)
    joints(j) = compute_logit_change({0, x.frames()}, {j * x.channels, (j + 1) * x.channels});
  for (Index bin = 0; bin < bin_count; ++bin)
    time(bin) = compute_logit_change(partition_range(x.frames(), bin, bin_count), {0, width});
  return {joints, time};
}

}  // namespace detail

/// The weights that ST-ATT gave the joints, MS-ATT the scales, and T-ATT the frames, stage by stage.
inline std::string attention(const Recognizer& recognizer, const Sample& clip) {
  const Description& model = recognizer.description();
  model.require_keypoints_only();
  Context context{recognizer.options().threads};
  const Sample view = make_test_time_views(clip, model.skeleton, model.preprocessing).front();
  const auto x = collate_batch({&view, 1}, model.skeleton, model.preprocessing, context);

  std::map<std::string, std::vector<Eigen::MatrixXd>> weights_by_axis;
  const auto record_attention = [&](const std::string& axis, const Activation<float>& a) {
    const Index scales = parse_json(model.config.text).value("scales", Index{1});
    if (axis == "scales")
      weights_by_axis[axis].emplace_back(
          copied(Matrix<float>{a.data(), scales, a.channels / scales}).rowwise().mean().transpose());
    if (axis == "time" || (axis == "joints" && a.joints == x.joints))
      weights_by_axis[axis].emplace_back(copied(Matrix<float>{a.data(), a.frames(), a.joints}).transpose());
  };
  const FunctionRef<void(const char*, const Activation<float>&)> observer(record_attention);
  context.on_attention = &observer;
  detail::compute_logits(recognizer.network(), x, context);
  context.on_attention = nullptr;

  std::vector<HeatMap> maps;
  const bool has_attention = !weights_by_axis.empty();
  Eigen::VectorXd joints = Eigen::VectorXd::Zero(x.joints);
  if (!has_attention) {
    const auto [by_joint, by_time] = detail::compute_occlusion_sensitivity(recognizer.network(), x, context);
    joints = by_joint;
    maps.push_back({"By time", by_time, {""}, {}, {520, 20}});
  }
  for (const auto& weights : weights_by_axis["joints"])
    joints += weights.rowwise().mean() / weights_by_axis["joints"].size();
  if (!weights_by_axis["joints"].empty())
    maps.push_back({"ST-ATT, first stage: joints by time",
                    max_pool_columns(weights_by_axis["joints"][0]),
                    model.skeleton.names,
                    {},
                    {520, 260},
                    true});
  for (Index stage = 0; const auto& weights : weights_by_axis["scales"]) {
    std::vector<std::string> hops;
    for (Index k = 1; k <= weights.cols(); ++k) hops.push_back(text(k));
    maps.push_back(
        {std::format("MS-ATT {}: scales, by hops", ++stage), weights, {""}, hops, {520, 18}, true});
  }
  for (Index stage = 0; const auto& weights : weights_by_axis["time"])
    maps.push_back(
        {std::format("T-ATT {}: time", ++stage), max_pool_columns(weights), {""}, {}, {520, 14}, true});

  Svg svg(std::format("{}{}", has_attention ? "Attention for " : "What the answer depends on: ",
                      HeatMap::truncate_label(recognizer.predict_all({&clip, 1}).front().label)));
  const double low = joints.minCoeff(), high = joints.maxCoeff();
  if (high > low) {
    svg.draw_text({36, 52},
                  std::format("{} ({} to {})",
                              has_attention ? "ST-ATT, mean of all stages"
                                            : "The change in the logits when a joint or a frame is hidden",
                              HeatMap::format_number(low), HeatMap::format_number(high)));
    std::vector<std::string> colours;
    for (const double weight : joints) colours.push_back(get_heat_colour((weight - low) / (high - low)));
    draw_joints(svg, model.skeleton, {44, 76}, {504, 260}, colours);
  }
  for (const HeatMap& map : maps) map.draw(svg, {16, svg.extent().y + 10});
  return svg.finish();
}

/// Each class's probability at each step, and the most probable path that collapses to `labelling`. Class 0
/// is the blank.
inline std::string ctc_path(const std::string& title, Matrix<const float> log_probabilities,
                            const Labelling& labelling, const std::vector<std::string>& glosses) {
  const Alignment alignment = force_align(log_probabilities, labelling);
  std::vector<Index> classes{kBlank}, path(log_probabilities.rows);
  std::vector<std::string> names{"(blank)"};
  for (std::size_t i = 0; i < labelling.size(); ++i) {
    const Index row = std::ranges::find(classes, labelling[i]) - classes.begin();
    if (row == std::ssize(classes)) {
      classes.push_back(labelling[i]);
      names.push_back(glosses[labelling[i] - 1]);
    }
    std::fill_n(path.begin() + alignment.steps[i].begin, alignment.steps[i].size(), row);
  }
  const Index steps = log_probabilities.rows;
  require(steps * std::ssize(classes) <= 200'000, "{} steps and {} classes are too many to draw", steps,
          classes.size());
  HeatMap map{"probability at each step", Eigen::MatrixXd(classes.size(), steps), names};
  for (Index row = 0; row < map.values.rows(); ++row) {
    for (Index t = 0; t < steps; ++t) map.values(row, t) = std::exp(log_probabilities(t, classes[row]));
  }
  const Point cell(std::clamp(720 / static_cast<float>(steps), 3.0F, 60.0F), 36);
  map.size = {cell.x * static_cast<float>(steps), cell.y * static_cast<float>(classes.size())};
  Svg svg(title);
  const Point origin = map.draw(svg, {16, 40});
  std::vector<Point> points;
  for (Index t = 0; t < steps; ++t) {
    for (const float offset : {0.15F, 0.85F})
      points.push_back(origin + Point(cell.x * (static_cast<float>(t) + offset),
                                      cell.y * (static_cast<float>(path[t]) + 0.8F)));
  }
  svg.draw_polyline(points, kOrange, 2);
  return svg.finish();
}

/// Draws `ctc_path` for a sentence model's prediction on `clip`.
inline std::string alignment(const Recognizer& recognizer, const Sample& clip) {
  const GlossProbabilities output = recognizer.compute_gloss_probabilities(clip);
  const Prediction prediction = recognizer.predict_all({&clip, 1}).front();
  return ctc_path(std::format("The CTC alignment of {} glosses", prediction.glosses.size()), output.matrix(),
                  recognizer.encode_glosses(prediction.glosses), recognizer.description().vocabulary);
}

}  // namespace kinegraph::draw
