#pragma once

// Parses column and point names such as "left_hand_3_x", "RShoulder" and "NOSE.visibility".

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "kinegraph/io/text.hpp"
#include "kinegraph/keypoints/layout.hpp"

namespace kinegraph::formats {

/// Splits `name` into lower-case runs of letters and of digits, and at camelCase boundaries.
inline std::vector<std::string> tokenize_name(std::string_view name) {
  const auto classify_character = [](char c) {
    return c >= '0' && c <= '9'                        ? 1
           : c >= 'A' && c <= 'Z'                      ? 2
           : (c >= 'a' && c <= 'z') || (c & 0x80) != 0 ? 3
                                                       : 0;
  };
  std::vector<std::string> tokens;
  for (int previous_class = 0; const char character : name.substr(0, 200)) {
    const int current_class = classify_character(character);
    if (current_class != 0 && current_class != previous_class && (previous_class != 2 || current_class != 3))
      tokens.emplace_back();
    if (current_class != 0)
      tokens.back() += current_class == 2 ? static_cast<char>(character - 'A' + 'a') : character;
    previous_class = current_class;
  }
  return tokens;
}

/// Returns `name` in lower case and without punctuation, so that "Video ID" equals "video_id".
inline std::string simplify_name(std::string_view name) {
  std::string result = to_lower_case(std::string(name));
  std::erase_if(result,
                [](char c) { return (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c & 0x80) == 0; });
  return result;
}

/// Returns whether `token` says only that something is a point, as in "landmark_3" and "nose_position".
inline bool is_filler_token(const std::string& token) {
  static const std::set<std::string> filler_tokens{
      "landmark", "landmarks", "lm",    "keypoint", "keypoints",  "kp",  "kpt",     "point",
      "pt",       "p",         "joint", "coord",    "coordinate", "pos", "position"};
  return filler_tokens.contains(token);
}

enum class Part { unnamed, body, hand, other };

struct ParsedColumnName {
  static constexpr int kConfidence = 3;

  int axis = -1;  ///< 0 to 2 for x, y and z
  int side = -1;  ///< 0 for left
  Part part = Part::unnamed;
  std::vector<Index> numbers{};
  std::string joint{};      ///< the remaining tokens, concatenated
  std::string base_name{};  ///< all tokens except the axis, concatenated
  std::string key{};        ///< as `base_name`, with a space after each token

  explicit ParsedColumnName(std::string_view name) {
    for (const std::string& token : tokenize_name(name)) add_token(token);
  }

  /// Returns the slot of the named body joint, or `slot::kNone`.
  Index get_body_slot() const {
    static const std::map<std::string, Index> paired_joints{{"eye", slot::kEyes},
                                                            {"ear", slot::kEars},
                                                            {"shoulder", slot::kShoulders},
                                                            {"elbow", slot::kElbows},
                                                            {"wrist", slot::kWrists}};
    if (side < 0) return joint == "nose" ? slot::kNose : joint == "neck" ? slot::kNeck : slot::kNone;
    const auto match = paired_joints.find(joint);
    return match == paired_joints.end() ? slot::kNone : match->second + side;
  }

  /// Returns the index of the named hand joint ("thumb_tip", "index_finger_pip", "ring_2"), or `slot::kNone`.
  Index get_hand_joint() const {
    static const std::map<std::string, Index> joints = [] {
      std::map<std::string, Index> joint_indices{{"wrist", 0}, {"root", 0}, {"base", 0}};
      const std::map<std::string, Index> fingers{{"thumb", 1}, {"index", 5},  {"fore", 5},   {"middle", 9},
                                                 {"ring", 13}, {"pinky", 17}, {"little", 17}};
      for (const auto& [finger, first] : fingers) {
        const auto joint_names =
            first == 1 ? std::array{"cmc", "mcp", "ip", "tip"} : std::array{"mcp", "pip", "dip", "tip"};
        for (Index k = 0; k < 4; ++k)
          joint_indices[finger + joint_names[k]] = joint_indices[finger + std::to_string(k + 1)] = first + k;
      }
      return joint_indices;
    }();
    auto match = joints.find(joint);
    if (match == joints.end() && !numbers.empty())
      match = joints.find(joint + std::to_string(numbers.back()));
    return match == joints.end() ? slot::kNone : match->second;
  }

 private:
  void add_token(std::string token) {
    static const std::map<std::string, int> axes{
        {"x", 0},          {"y", 1},          {"z", 2},          {"c", 3},          {"v", 3},
        {"vis", 3},        {"visibility", 3}, {"conf", 3},       {"confidence", 3}, {"score", 3},
        {"likelihood", 3}, {"prob", 3},       {"probability", 3}};
    if (const auto match = axes.find(token); match != axes.end() && axis < 0)
      return void(axis = match->second);
    base_name += token;
    key += token + ' ';
    if (Index number = 0; token[0] >= '0' && token[0] <= '9') {
      std::from_chars(token.data(), token.data() + token.size(), number);
      return numbers.push_back(number);
    }
    consume_side_prefix(token);
    if (token.ends_with("finger")) token.resize(token.size() - 6);
    static const std::map<std::string, Part> parts{
        {"pose", Part::body},  {"body", Part::body},   {"hand", Part::hand},   {"hands", Part::hand},
        {"h", Part::hand},     {"face", Part::other},  {"world", Part::other}, {"foot", Part::other},
        {"lips", Part::other}, {"mouth", Part::other}, {"iris", Part::other},  {"facemesh", Part::other}};
    if (const auto match = parts.find(token); match != parts.end()) {
      part = std::max(part, match->second);
    } else if (token == "d" && !numbers.empty()) {  // "2d"
      numbers.pop_back();
    } else if (!is_filler_token(token)) {
      joint += token;
    }
  }

  /// Consumes "left" or "right"; or "l" or "r" alone or before a bilateral part: "lh", "rwrist", not "ring".
  void consume_side_prefix(std::string& token) {
    static const std::set<std::string> bilateral_parts{"",    "h",        "hand",  "eye",
                                                       "ear", "shoulder", "elbow", "wrist"};
    for (const std::string_view prefix : {"left", "right", "l", "r"}) {
      if (!token.starts_with(prefix) || (prefix.size() == 1 && !bilateral_parts.contains(token.substr(1))))
        continue;
      side = prefix[0] == 'l' ? 0 : 1;
      token.erase(0, prefix.size());
      return;
    }
  }
};

namespace detail {

/// The points of one part that differ only by number, as (number, point index).
using NumberedPoints = std::vector<std::pair<Index, std::size_t>>;

/// Returns the range of the point numbers. They are 0-based, unless they are exactly 1 to one of `sizes`.
inline Range infer_number_range(const NumberedPoints& points, const std::set<Index>& sizes) {
  const auto [low, high] = std::ranges::minmax_element(points);
  const Index first =
      low->first == 1 && high->first == std::ssize(points) && sizes.contains(high->first) ? 1 : 0;
  return {first, std::min(high->first, Graph::kMaxVertices) + 1};
}

}  // namespace detail

/// Returns each point's slot in a `PoseKeypoints`. `body` is the layout of numbered body points. Points whose
/// name is only a number get `slot::kNone`, for the caller to handle.
inline std::vector<Index> assign_slots(const std::vector<ParsedColumnName>& points,
                                       const Layout* body = nullptr) {
  std::vector<Index> slots(points.size(), slot::kNone);
  const bool has_body = std::ranges::any_of(points, [](const ParsedColumnName& name) {
    return name.joint == "shoulder" || name.part == Part::body;
  });
  const bool has_hand = std::ranges::count_if(points, [](const ParsedColumnName& name) {
                          return name.part != Part::body && name.get_hand_joint() > 0;
                        }) > 10;
  detail::NumberedPoints body_points;
  std::map<Index, detail::NumberedPoints> hand_points;  // keyed by side, or by 2 + the hand's number
  for (std::size_t i = 0; i < points.size(); ++i) {
    const ParsedColumnName& name = points[i];
    if (name.part == Part::other) continue;
    if (name.joint.empty() && !name.numbers.empty()) {
      const Index hand = name.side >= 0
                             ? name.side
                             : 2 + (name.numbers.size() > 1 ? std::min<Index>(name.numbers[0], 9) : 0);
      if (name.part == Part::body) body_points.emplace_back(name.numbers.back(), i);
      if (name.part == Part::hand || (name.part == Part::unnamed && name.side >= 0))
        hand_points[hand].emplace_back(name.numbers.back(), i);
    } else if (name.part == Part::hand ||
               (name.part == Part::unnamed && has_hand && name.get_hand_joint() > (has_body ? 0 : -1))) {
      const bool numbered_hand =
          name.numbers.size() == 1 && ParsedColumnName(name.joint).get_hand_joint() >= 0;
      if (name.get_hand_joint() >= 0)
        hand_points[name.side >= 0 ? name.side
                                   : 2 + (numbered_hand ? std::min<Index>(name.numbers[0], 9) : 0)]
            .emplace_back(name.get_hand_joint(), i);
    } else {
      slots[i] = name.get_body_slot();
    }
  }

  if (!body_points.empty()) {
    const Range numbers = detail::infer_number_range(body_points, {17, 18, 25, 26, 33});
    if (body == nullptr) body = &find_layout({"mediapipe33"}, 33);
    require(numbers.size() <= body->points(),
            "body point numbers go up to {}, expected {} points as in layout {}", numbers.end - 1,
            body->points(), body->name);
    for (const auto& [number, i] : body_points) slots[i] = body->slots[number - numbers.begin];
  }
  // Hands without a side are assigned left, then right; a single one is the right hand.
  require(hand_points.size() <= 2, "found {} hands, expected at most 2", hand_points.size());
  for (Index next_side = 0; const auto& [hand, joints] : hand_points) {
    const Range numbers = detail::infer_number_range(joints, {kHandJoints, 2 * kHandJoints});
    const bool holds_both_hands = hand >= 2 && hand_points.size() == 1 && numbers.size() == 2 * kHandJoints;
    require(holds_both_hands || numbers.size() <= kHandJoints,
            "hand point numbers go up to {}, expected 21 points", numbers.end - 1);
    const Index side = hand < 2 ? hand : hand_points.size() == 1 && !holds_both_hands ? 1 : next_side++;
    for (const auto& [number, i] : joints) slots[i] = slot::get_hand_index(side, number - numbers.begin);
  }
  return slots;
}

}  // namespace kinegraph::formats
