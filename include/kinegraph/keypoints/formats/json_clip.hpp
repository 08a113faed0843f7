#pragma once

// Parses the JSON of OpenPose, MMPose and AlphaPose, and plain nested arrays of numbers.

#include <simdjson.h>

#include "kinegraph/keypoints/formats/frame_files.hpp"
#include "kinegraph/keypoints/formats/json_values.hpp"
#include "kinegraph/keypoints/formats/row_collector.hpp"
#include "kinegraph/keypoints/formats/scored_array.hpp"

namespace kinegraph::formats {

/// Reads a clip from one JSON document, or from one document per frame.
class JsonClipParser {
 public:
  explicit JsonClipParser(ClipFormat format) : format_(std::move(format)) {}

  /// `frame` is the frame number, if `source` holds a single frame.
  void add(std::string source, std::optional<Index> frame = std::nullopt) {
    with_parsed_json(parser_, std::move(source), [&](Element root) {
      if (!frame) return add_document(root);
      require(is_frame(root), "expected a single frame of OpenPose, MMPose or AlphaPose JSON");
      add_frame(root, *frame);
    });
  }

  SourcePoints finish() {
    SourcePoints result = array_
                              ? make_array_points(std::move(*array_), scores_ ? &*scores_ : nullptr, format_)
                              : finish_people();
    result.fps = fps_;
    return result;
  }

 private:
  /// OpenPose's largest body. Each of its people is stored as that many points, and then both hands.
  static constexpr Index kOpenPoseBodyPoints = 25;

  SourcePoints finish_people() const {
    namespace layouts = kinegraph::detail;
    SourcePoints result = rows_.finish(3);
    if (has_scores_) result.channels = "xyc";
    const bool has_custom_skeleton =
        format_.own && !std::ranges::contains(list_body_skeletons(), *format_.own);
    if (is_openpose_) {
      const Layout& body =
          find_layout({"body25", "coco18", "mpi15"}, point_count_ > 0 ? point_count_ : kOpenPoseBodyPoints);
      result.layout = layouts::concatenate_layouts(
          body.name, {body, layouts::make_slot_range(kOpenPoseBodyPoints - body.points()),
                      layouts::make_slot_range(has_hands_ ? 2 * kHandJoints : 0, slot::kHands)});
      result.layout->slots.resize(kOpenPoseBodyPoints + 2 * kHandJoints, slot::kNone);
    } else if (!data_set_.empty() && format_.layout.empty() &&
               (!has_custom_skeleton || format_.own->joints() != point_count_)) {
      result.layout = find_data_set_layout();
    } else if (!has_custom_skeleton) {
      static const std::map<Index, std::string> usual_layouts{{17, "coco17"},        {21, "hand21"},
                                                              {26, "halpe26"},       {42, "hands42"},
                                                              {133, "wholebody133"}, {136, "halpe136"}};
      if (usual_layouts.contains(point_count_)) result.default_layout = usual_layouts.at(point_count_);
    }
    return result;
  }

  /// MMPose names the data set whose points its model predicts.
  const Layout& find_data_set_layout() const {
    const auto is_one_of = [&](std::initializer_list<const char*> prefixes) {
      return std::ranges::any_of(prefixes, [&](const char* prefix) { return data_set_.starts_with(prefix); });
    };
    if (is_one_of({"h36m"})) return find_layout({"h36m17"}, point_count_);
    if (is_one_of({"interhand"})) return find_layout({"interhand42", "interhand21"}, point_count_);
    if (is_one_of({"rhd"})) return find_layout({"rhd21"}, point_count_);
    require(
        is_one_of({"coco", "halpe", "ubody", "h3wb", "ochuman", "onehand10k", "freihand", "panoptic_hand"}),
        "the points are those of the data set \"{}\", whose order is unknown; state it with --layout or "
        "--skeleton",
        data_set_.substr(0, 40));
    return find_layout({"wholebody133", "openpose134", "halpe136", "halpe26", "coco18", "coco17", "hand21"},
                       point_count_);
  }

  static std::optional<Element> get_first_element(Element list) {
    Element first;
    return list.at(0).get(first) == simdjson::SUCCESS ? std::optional(first) : std::nullopt;
  }

  static std::optional<Element> find_people(Element frame) {
    return find_member(frame, {"people", "instances", "bodies"});
  }

  /// An array of people is a single frame, unless its entries have frame ids.
  static bool is_frame(Element value) {
    if (!value.is_array()) return find_people(value).has_value();
    const auto first = get_first_element(value);
    return !first || (find_member(*first, {"keypoints"}) && !find_member(*first, {"image_id", "frame_id"}));
  }

  /// Its first frames may be null.
  static bool is_number_array(Element list) {
    for (const Element frame : list.get_array()) {
      if (frame.is_null()) continue;
      const auto item = get_first_element(frame);
      return item && !item->is_object();
    }
    return false;
  }

  static Index parse_frame_id(Element id) {
    if (std::string_view name; id.get(name) == simdjson::SUCCESS) {
      const auto number = parse_frame_number(Path(name).stem().string());
      return number.value_or(0);  // a still image has no frame number
    }
    const double number = id.get_double();
    require(number >= 0 && number < 1e15 && number == std::floor(number),
            "frame id is {:g}, expected a non-negative integer", number);
    return static_cast<Index>(number);
  }

  void add_document(Element root) {
    if (std::string_view name; root["meta_info"]["dataset_name"].get(name) == simdjson::SUCCESS)
      data_set_ = to_lower_case(std::string(name));
    if (const auto fps = find_member(root, {"fps", "frame_rate"}); fps && fps->is_number())
      fps_ = fps->get_double();
    if (is_frame(root)) return add_frame(root, 0);
    if (const auto scores = find_member(root, {"scores", "keypoint_scores", "keypoint_score"}))
      scores_ = parse_json_array(*scores);
    if (const auto nested = find_member(
            root, {"instance_info", "predictions", "frames", "keypoints", "keypoint", "landmarks"}))
      return add_document(*nested);
    if (root.is_object()) {  // AlphaPose's OpenPose-style output: frames keyed by image name
      for (const auto [name, frame] : root.get_object()) {
        const auto number = parse_frame_number(Path(name).stem().string());
        require(
            number && is_frame(frame),
            "unexpected key \"{}\", expected the JSON of OpenPose, MMPose or AlphaPose, or arrays of numbers",
            name.substr(0, 40));
        add_frame(frame, *number);
      }
      return;
    }

    if (is_number_array(root)) return void(array_ = parse_json_array(root));
    for (Index index = 0; const Element entry : root.get_array()) {
      const auto id = find_member(entry, {"frame_id", "image_id"});
      const Index frame = id ? parse_frame_id(*id) : index;
      is_frame(entry) || entry.is_null() ? add_frame(entry, frame) : add_person(entry, frame);
      ++index;
    }
  }

  void add_frame(Element frame, Index number) {
    rows_.add_frame(number);
    if (frame.is_null()) return;
    for (const Element person : find_people(frame).value_or(frame).get_array()) add_person(person, number);
  }

  void add_person(Element person, Index frame) {
    const auto points = find_member(person, {"keypoints"});
    require(!has_people_ || is_openpose_ == !points, "the file mixes the people of several pose estimators");
    has_people_ = true;
    is_openpose_ = !points;
    if (is_openpose_) return add_openpose_person(person, frame);
    const auto first = get_first_element(*points);
    const bool is_flat = first && !first->is_array();
    record_point_count(std::ssize(load_values(*points, is_flat)) / 3);
    const auto scores = find_member(person, {"keypoint_scores"});
    has_scores_ = has_scores_ || is_flat || scores;
    if (scores) {
      const Index score_count = std::ssize(scores->get_array().value());
      require(score_count == point_count_, "a person has {} keypoints but {} keypoint_scores", point_count_,
              score_count);
      for (Index i = 0; const Element score : scores->get_array())
        values_[3 * i++ + 2] = std::fmax(parse_number(score), 0.0F);
    }
    rows_.add_row(frame, values_);
  }

  void add_openpose_person(Element person, Index frame) {
    const auto body = find_member(person, {"pose_keypoints_2d", "pose_keypoints", "body_parts", "joints"});
    const std::array hands{find_member(person, {"hand_left_keypoints_2d", "hand_left_keypoints"}),
                           find_member(person, {"hand_right_keypoints_2d", "hand_right_keypoints"})};
    require(body || hands[0] || hands[1],
            "a person has no keypoints, expected the JSON of OpenPose, MMPose or AlphaPose");
    std::array<float, 3 * (kOpenPoseBodyPoints + 2 * kHandJoints)> row{};
    if (body && !load_values(*body, true).empty()) {
      record_point_count(find_layout({"body25", "coco18", "mpi15"}, std::ssize(values_) / 3).points());
      std::ranges::copy(values_, row.begin());
    }
    for (Index side = 0; side < 2; ++side) {
      if (!hands[side] || load_values(*hands[side], true).empty()) continue;
      require(std::ssize(values_) == 3 * kHandJoints, "a hand has {} numbers, expected 63", values_.size());
      std::ranges::copy(values_, row.begin() + 3 * (kOpenPoseBodyPoints + side * kHandJoints));
      has_hands_ = true;
    }
    has_scores_ = true;
    rows_.add_row(frame, row);
  }

  void record_point_count(Index count) {
    require(count > 0 && (point_count_ == 0 || count == point_count_), "a person has {} points, expected {}",
            count,
            point_count_ > 0 ? std::format("{} as the earlier ones have", point_count_) : "at least 1");
    point_count_ = count;
  }

  /// Fills `values_` with (x, y, confidence) triples from a flat array or from an array of points.
  const std::vector<float>& load_values(Element list, bool is_flat) {
    values_.clear();
    for (const Element item : list.get_array()) {
      require(std::ssize(values_) < 3 * Graph::kMaxVertices, "a person has more than {} points",
              Graph::kMaxVertices);
      if (is_flat) {
        values_.push_back(parse_number(item));
      } else if (item.is_null()) {
        values_.insert(values_.end(), 3, kNaN);
      } else {
        values_.insert(values_.end(), {parse_number(item.at(0)), parse_number(item.at(1)),
                                       item.get_array().size() == 3 ? parse_number(item.at(2)) : 1});
      }
    }
    require(values_.size() % 3 == 0, "a keypoint array has {} numbers, expected (x, y, confidence) triples",
            values_.size());
    return values_;
  }

  ClipFormat format_;
  simdjson::dom::parser parser_;
  RowCollector rows_;
  bool has_people_ = false, is_openpose_ = false, has_scores_ = false, has_hands_ = false;
  Index point_count_ = 0;
  std::string data_set_;
  double fps_ = 0;
  std::optional<Tensor<float>> array_, scores_;
  std::vector<float> values_;
};

inline SourcePoints parse_json_clip(std::string source, const ClipFormat& format = {}) {
  JsonClipParser parser(format);
  parser.add(std::move(source));
  return parser.finish();
}

}  // namespace kinegraph::formats
