#pragma once

// Divides a table's detections into clips, and gives each detection a frame number.

#include "kinegraph/keypoints/formats/table_detections.hpp"

namespace kinegraph::formats::detail {

struct ClipRows {
  std::vector<Index> rows;      ///< indices of detections
  std::vector<Index> frames{};  ///< of each of `rows`
  bool has_id = false;          ///< the id column identifies this clip
};

class ClipSplitter {
 public:
  ClipSplitter(const TableDetections& detections, const TableColumns& columns)
      : keys_(detections.keys), strings_(detections.strings), columns_(columns) {}

  std::vector<ClipRows> split() const {
    Rows all(keys_.size());
    std::ranges::iota(all, 0);
    std::vector<Rows> groups = group_by_id();
    const Order order = find_order(all);
    // An id that changes with every frame is the name of an image, and not of a clip.
    const bool has_frame_ids = groups.size() > 1 && std::ranges::all_of(groups, [&](const Rows& rows) {
                                 return is_single_frame(rows, order);
                               });
    std::vector<ClipRows> clips;
    if (order == Order::none && holds_stills(all, has_frame_ids)) {
      for (const Index row : all) clips.push_back({{row}, {0}, has_frame_ids});
      return clips;
    }
    if (has_frame_ids) groups = {all};
    for (const Rows& group : groups) {
      const Order group_order = find_order(group);
      auto runs = group_order == Order::none ? split_at_gaps(group) : split_at_restarts(group, group_order);
      for (Rows& run : runs) {
        auto frames = number_frames(run, group_order);
        clips.push_back({std::move(run), std::move(frames), !has_frame_ids && runs.size() == 1});
      }
    }
    std::ranges::sort(clips, {}, [](const ClipRows& clip) { return clip.rows[0]; });
    return clips;
  }

 private:
  using Rows = std::vector<Index>;
  /// The column that orders the rows. A constant column orders nothing.
  enum class Order { frame, time, row_index, none };

  bool varies(const Rows& rows, auto field) const {
    return std::ranges::any_of(rows, [&](Index row) { return keys_[row].*field != keys_[rows[0]].*field; });
  }

  Order find_order(const Rows& rows) const {
    if (varies(rows, &RowKey::frame)) return Order::frame;
    if (std::ranges::all_of(rows, [&](Index row) { return std::isfinite(keys_[row].time); }) &&
        varies(rows, &RowKey::time))
      return Order::time;
    // pandas numbers the rows of stills too, so its index is evidence only if it restarts, as after a concat.
    const auto zero_count = std::ranges::count_if(rows, [&](Index row) { return keys_[row].row_index == 0; });
    return keys_[rows[0]].row_index == 0 && zero_count > 1 && zero_count < std::ssize(rows) ? Order::row_index
                                                                                            : Order::none;
  }

  double get_ordinal(Index row, Order order) const {
    const RowKey& key = keys_[row];
    return order == Order::frame  ? static_cast<double>(key.frame)
           : order == Order::time ? key.time
                                  : key.row_index;
  }

  std::vector<Rows> group_by_id() const {
    std::map<std::int32_t, Rows> groups;
    for (Index row = 0; row < std::ssize(keys_); ++row) groups[keys_[row].clip].push_back(row);
    return groups | std::views::values | std::views::as_rvalue | std::ranges::to<std::vector>();
  }

  /// Returns whether the rows that share an id are one frame.
  bool is_single_frame(const Rows& rows, Order order) const {
    static const std::set<std::string> image_extensions{".jpg",  ".jpeg", ".png", ".bmp",
                                                        ".webp", ".tif",  ".tiff"};
    if (image_extensions.contains(get_extension(strings_[keys_[rows[0]].clip]))) return true;
    if (order == Order::none) return split_at_gaps(rows).size() == rows.size();
    return std::ranges::all_of(
        rows, [&](Index row) { return get_ordinal(row, order) == get_ordinal(rows[0], order); });
  }

  /// Decides for rows that have no frame numbers or times.
  bool holds_stills(const Rows& all, bool has_frame_ids) const {
    std::set<std::int32_t> labels;
    for (const RowKey& key : keys_) labels.insert(key.label);
    labels.erase(0);
    const bool labels_each_row = labels.size() > 1 || columns_.has_unnamed_label;
    if (!has_frame_ids) return labels_each_row && columns_.clip == kNoColumn;
    // The images of one video are numbered in order.
    std::vector<std::optional<Index>> numbers;
    for (const Index row : all)
      numbers.push_back(parse_frame_number(Path(strings_[keys_[row].clip]).stem().string()));
    return labels_each_row || !numbers[0] || numbers.front() == numbers.back() ||
           !std::ranges::is_sorted(numbers);
  }

  /// Without frame numbers, an id that returns after other ids starts another clip.
  static std::vector<Rows> split_at_gaps(const Rows& rows) {
    std::vector<Rows> runs;
    for (const Index row : rows) {
      if (runs.empty() || row != runs.back().back() + 1) runs.emplace_back();
      runs.back().push_back(row);
    }
    return runs;
  }

  bool has_duplicates(const Rows& rows, Order order, bool by_person) const {
    std::vector<std::pair<double, std::int32_t>> ordinals;
    for (const Index row : rows)
      ordinals.emplace_back(get_ordinal(row, order), by_person ? keys_[row].person : 0);
    std::ranges::sort(ordinals);
    return std::ranges::adjacent_find(ordinals) != ordinals.end();
  }

  std::vector<Rows> split_at_restarts(const Rows& rows, Order order) const {
    // Numbered frames may be in any order, so a decrease is a restart only if some number occurs twice.
    const bool allows_any_order = order == Order::frame || columns_.is_long;
    if (allows_any_order && !has_duplicates(rows, order, false)) return {rows};
    const bool may_restart = !allows_any_order || has_duplicates(rows, order, true);

    std::vector<Rows> runs(1);
    std::map<std::int32_t, double> last_ordinals;  // by person, within the current run
    bool restarts_at_first_ordinal = true;
    for (const Index row : rows) {
      const double ordinal = get_ordinal(row, order);
      if (!runs.back().empty()) {
        const Index previous = runs.back().back();
        const auto last = last_ordinals.find(keys_[row].person);
        // A timestamp that steps back a little is jitter.
        const double threshold = last == last_ordinals.end() ? -INFINITY
                                 : allows_any_order ? last->second
                                                    : (last->second + get_ordinal(runs.back()[0], order)) / 2;
        const bool changes_label = keys_[row].label != 0 && keys_[row].label != keys_[previous].label;

        if ((may_restart && ordinal < threshold) ||
            (changes_label && ordinal < get_ordinal(previous, order))) {
          restarts_at_first_ordinal &= ordinal == get_ordinal(rows[0], order);
          runs.emplace_back();
          last_ordinals.clear();
        }
      }
      runs.back().push_back(row);
      last_ordinals[keys_[row].person] = ordinal;
    }
    constexpr std::size_t kMinMeanRunLength = 4;  // shuffled rows have ascending runs of 2 on average
    if (!restarts_at_first_ordinal && rows.size() < kMinMeanRunLength * runs.size()) {
      fail(
          "the {} decreases in line {}, and the rows are not a series of clips; sort them, or add a video_id "
          "or "
          "a person column",
          order == Order::time ? "time" : "frame number", keys_[runs[1][0]].line);
    }
    return runs;
  }

  std::vector<Index> number_frames(const Rows& rows, Order order) const {
    std::vector<Index> frames;
    const bool has_people = columns_.person != kNoColumn && varies(rows, &RowKey::person);
    if (order == Order::frame) {
      for (const Index row : rows) frames.push_back(keys_[row].frame);
    } else if (order == Order::time && (has_people || columns_.is_long)) {
      std::map<double, Index> ranks;
      for (const Index row : rows) ranks[keys_[row].time];
      for (Index rank = 0; auto& entry : ranks) entry.second = rank++;
      for (const Index row : rows) frames.push_back(ranks[keys_[row].time]);
    } else if (has_people) {  // a frame ends when a person occurs again
      std::set<std::int32_t> people;
      for (Index frame = 0; const Index row : rows) {
        if (!people.insert(keys_[row].person).second) {
          people = {keys_[row].person};
          ++frame;
        }
        frames.push_back(frame);
      }
    } else {  // a blank row between others is a frame with no detection
      for (const Index row : rows) frames.push_back(keys_[row].position - keys_[rows[0]].position);
    }
    return frames;
  }

  const std::vector<RowKey>& keys_;
  const StringPool& strings_;
  const TableColumns& columns_;
};

}  // namespace kinegraph::formats::detail
