#pragma once

// Reads the list of a data set's clips and their labels. Link kinegraph::formats to use this header.

#include "kinegraph/io/formats.hpp"
#include "kinegraph/io/table_file.hpp"

namespace kinegraph {

/// The names of a manifest's columns, in any letter case. An empty name is looked up among common aliases,
/// except for `group`.
struct ManifestColumns {
  std::string path{}, label{}, glosses{}, group{};
  /// Accept a table without labels, for a caller that uses none. `Entry::words` may then be empty.
  bool are_labels_optional = false;
};

struct Manifest {
  struct Entry {
    Path path;
    std::vector<std::string> words;
    std::string source;  ///< the entry's location, for messages
    std::string group{};
    Path video{};    ///< from the column of that name, or `path` itself if that is a video
    double fps = 0;  ///< from the column of that name; 0 if it is not stated

    // The rest is set if the entry is a clip within the table `path`. Read it with `load_table_clip`.
    std::string clip{};  ///< the clip's id, or "line N"
    /// Set if the manifest is itself the table. It was parsed with the format given to `read_manifest`.
    std::shared_ptr<const SourcePoints> points{};
    std::string clip_column{};
    std::shared_ptr<formats::TableClipCache> table_cache{};

    /// Returns the entry's clip within a table, or null if the entry is the whole file `path`.
    std::shared_ptr<const SourcePoints> load_table_clip(const ClipFormat& format) const {
      if (!table_cache) return points;
      return with_error_context(path,
                                [&] { return table_cache->load_clip(path, clip_column, clip, format); });
    }
  };

  std::vector<Entry> entries;
  bool sentences = false;
  ManifestColumns columns{};  ///< as stated, so that a keypoint table can be parsed again into the same clips
};

namespace detail {

// In order of preference: a data set's list often has a path beside a bare file name.
inline const formats::Aliases kPathAliases{"filepath",      "clippath", "keypointpath", "keypointspath",
                                           "landmarkspath", "posepath", "npypath",      "relativepath"},
    kFileAliases{"file", "filename", "clip", "clipfile", "keypoints", "keypointfile", "posefile", "npyfile"},
    kVideoAliases{"videopath", "videofile", "video"};

inline Index find_path_alias(const formats::ColumnFinder& finder) {
  return finder.find_first(formats::Aliases{"path"}, kPathAliases, kFileAliases, kVideoAliases);
}

/// Returns the column in the first of `candidate_lists` that is not empty. Two in one list are ambiguous.
inline Index choose_column(const std::vector<std::string>& header, const char* role,
                           std::initializer_list<std::vector<Index>> candidate_lists) {
  for (const auto& candidates : candidate_lists) {
    if (candidates.empty()) continue;
    if (candidates.size() > 1) {
      fail("the columns {0} and {1} can both hold the {2}; keep one, or name it with --{2}-column",
           header[candidates[0]], header[candidates[1]], role);
    }
    return candidates[0];
  }
  return kNoColumn;
}

struct ManifestColumnIndices {
  Index path, words, group, video, fps, clip;
  bool has_glosses;
};

inline ManifestColumnIndices find_manifest_columns(const std::vector<std::string>& header,
                                                   const ManifestColumns& stated) {
  const formats::ColumnFinder finder(header);
  require(stated.label.empty() || stated.glosses.empty(),
          "both a label column and a glosses column are stated, expected one");
  ManifestColumnIndices columns{.path = formats::find_stated_column(header, stated.path),
                                .words = formats::find_stated_column(header, stated.label + stated.glosses),
                                .group = formats::find_stated_column(header, stated.group),
                                .video = finder.find_first(formats::Aliases{"video"}),
                                .fps = finder.find_first(formats::kFpsAliases),
                                .clip = finder.find_first(formats::kClipIdAliases),
                                .has_glosses = !stated.glosses.empty()};
  if (columns.path == kNoColumn) {
    columns.path = choose_column(header, "path",
                                 {finder.find_all({"path"}), finder.find_all(kPathAliases),
                                  finder.find_all(kFileAliases), finder.find_all(kVideoAliases)});
  }
  if (columns.words == kNoColumn && columns.path != kNoColumn) {
    const auto glosses = finder.find_all(formats::kGlossesAliases);
    auto aliased = finder.find_all(formats::kLabelAliases);
    aliased.append_range(glosses);
    columns.words = choose_column(
        header, "label",
        {finder.find_all({"label", "glosses"}), aliased, finder.find_all(formats::kWeakLabelAliases)});
    columns.has_glosses = std::ranges::contains(glosses, columns.words);
  }
  if (columns.path == kNoColumn || (columns.words == kNoColumn && !stated.are_labels_optional)) {
    fail(
        "the columns are {:.400}, expected path and either label or glosses; name others with --path-column "
        "and "
        "--label-column or --glosses-column",
        join(header));
  }
  return columns;
}

/// Parses a table with one row for each clip file.
inline Manifest parse_clip_list(const TableRows& rows, const Path& path, const ManifestColumns& stated) {
  const auto columns = find_manifest_columns(rows.header, stated);
  const auto resolve_path = [&](std::string name) {
    std::ranges::replace(name, '\\', '/');  // written on Windows
    return name.empty() ? Path() : path.parent_path() / name;
  };
  const auto table_cache = std::make_shared<formats::TableClipCache>();
  Manifest manifest{{}, columns.has_glosses};
  for (const Table::Row& row : load_table(rows).rows) {
    const auto get_cell = [&](Index column) { return column == kNoColumn ? "" : row.cells[column]; };
    const std::string clip = get_cell(columns.path), words = normalize_label(get_cell(columns.words));
    require(!clip.empty(), "line {} has no path", row.line);
    require(columns.has_glosses || !words.empty() || stated.are_labels_optional, "line {} has no label",
            row.line);
    require(stated.group.empty() || !get_cell(columns.group).empty(), "line {} has no {}", row.line,
            stated.group);
    require_single_line(clip + words, row.line);
    Manifest::Entry entry{
        .path = resolve_path(clip),
        .words = columns.has_glosses || words.empty() ? split_words(words) : std::vector{words},
        .source = std::format("{} line {}", path.string(), row.line),
        .group = normalize_label(get_cell(columns.group)),
        .video = resolve_path(is_video_file(clip) ? clip : get_cell(columns.video)),
        .fps = formats::detail::parse_fps_cell(get_cell(columns.fps), row.line)};
    if (!get_cell(columns.clip).empty() && formats::is_table_file(clip)) {
      entry.clip = normalize_label(get_cell(columns.clip));
      entry.clip_column = rows.header[columns.clip];
      entry.table_cache = table_cache;
    }
    manifest.entries.push_back(std::move(entry));
  }
  return manifest;
}

/// Parses a keypoint table, which holds the clips itself.
inline Manifest parse_keypoint_table(const TableRows& rows, const Path& path, const ManifestColumns& stated,
                                     const ClipFormat& format) {
  auto clips = formats::parse_table_clips(rows, format,
                                          formats::LabelColumns{stated.label, stated.glosses, stated.group});
  Manifest manifest{{}, clips[0].has_glosses};
  for (formats::TableClip& clip : clips) {
    require(!clip.words.empty() || clip.has_glosses || stated.are_labels_optional,
            "the table holds {} clip{}, and the one from line {} has no label; expected a label or glosses "
            "column "
            "that is constant within each clip, or name one with --label-column",
            clips.size(), clips.size() == 1 ? "" : "s", clip.line);
    require(stated.group.empty() || !clip.group.empty(), "the clip from line {} has no constant {}",
            clip.line, stated.group);
    manifest.entries.push_back({.path = path,
                                .words = std::move(clip.words),
                                .source = std::format("{} line {}", path.string(), clip.line),
                                .group = clip.group,
                                .fps = clip.points.fps,
                                .clip = clip.name,
                                .points = std::make_shared<const SourcePoints>(std::move(clip.points))});
  }
  return manifest;
}

/// Tells a keypoint table from a list of files, which may have the x and y of a bounding box too.
inline bool holds_keypoints(const TableRows& rows, const ManifestColumns& stated) {
  if (!stated.path.empty()) return false;
  const bool has_points = formats::has_point_columns(rows.header, 1);
  const formats::ColumnFinder finder(rows.header);
  const Index max_box_corners = finder.find_all({"path"}).empty() ? 2 : 8;
  if (formats::has_point_columns(rows.header, max_box_corners + 1) ||
      formats::find_numbered_columns(rows.header).size() >= 2 * kHandJoints)
    return true;
  if (find_path_alias(finder) != kNoColumn)
    return has_points && finder.find_first(formats::kFrameAliases, formats::kPointAliases) != kNoColumn;
  return has_points || formats::find_numbered_columns(rows.header).size() > 0 ||
         std::ranges::all_of(rows.header, &std::string::empty);
}

/// Locates the header of a list of files or of a keypoint table. The result refers to `source`.
inline TableText find_manifest_table(std::string_view source, const ManifestColumns& stated) {
  using formats::ColumnFinder;
  const std::string path_name = stated.path.empty() ? "path" : to_lower_case(stated.path);
  const auto has_label = [&](Cells cells) {
    return stated.label.empty() && stated.glosses.empty()
               ? ColumnFinder(cells).find_first(formats::kLabelAliases, formats::kGlossesAliases) != kNoColumn
               : contains_cell(cells, to_lower_case(stated.label + stated.glosses));
  };
  const auto has_path = [](Cells cells) { return find_path_alias(ColumnFinder(cells)) != kNoColumn; };
  // The strictest test comes first, because a title such as "File, 2024" passes the last.
  TableText table(source, [&](Cells cells) {
    return contains_cell(cells, path_name) || formats::has_coordinate_columns(cells) ||
           (has_label(cells) && has_path(cells));
  });
  if (table.header.empty() || holds_keypoints(table, stated)) table = formats::find_keypoint_table(source);
  if (table.header.empty())
    table = TableText(source, [&](Cells cells) { return has_label(cells) || has_path(cells); });
  require(!table.header.empty(),
          "no header row, expected column names that include \"{}\", separated by tabs, commas or "
          "semicolons; name "
          "another with --path-column",
          path_name);
  return table;
}

inline Manifest parse_manifest_table(const TableRows& rows, const Path& path, const ManifestColumns& stated,
                                     const ClipFormat& format) {
  return holds_keypoints(rows, stated) ? parse_keypoint_table(rows, path, stated, format)
                                       : parse_clip_list(rows, path, stated);
}

/// Returns `function(rows)` for the table in a text or Parquet file.
auto with_manifest_table(const Path& path, const ManifestColumns& stated, const ClipFormat& format,
                         const auto& function) {
  if (formats::is_parquet_file(path)) return function(*formats::open_parquet_file(path, format));
  const std::string source = read_text(path);
  return function(find_manifest_table(source, stated));
}

inline Manifest read_manifest_directory(const Path& directory) {
  using formats::list_visible_files;
  Manifest clips, videos;
  for (const Path& label_directory : list_visible_files(directory)) {
    if (!std::filesystem::is_directory(label_directory)) continue;
    const std::string label = normalize_label(label_directory.filename().string());
    for (const Path& file : list_visible_files(label_directory)) {
      if (is_video_file(file)) videos.entries.push_back({file, {label}, label_directory.string(), "", file});
      if (is_keypoint_file(file) || std::filesystem::is_directory(file))
        clips.entries.push_back({file, {label}, label_directory.string()});
    }
  }
  return clips.entries.empty() ? videos : clips;
}

}  // namespace detail

/// Reads a table with a path and a label or glosses for each clip; or a keypoint table of several clips or
/// stills, whose points are parsed with `format`; or lists a directory of `label/clip`.
inline Manifest read_manifest(const Path& path, const ManifestColumns& columns,
                              const ClipFormat& format = {}) {
  return with_error_context(path, [&] {
    const bool is_directory = std::filesystem::is_directory(path);
    require(!is_directory || columns.group.empty(),
            "the path is a directory, expected a table with the column {}", columns.group);
    Manifest manifest = is_directory
                            ? detail::read_manifest_directory(path)
                            : detail::with_manifest_table(path, columns, format, [&](const TableRows& rows) {
                                return detail::parse_manifest_table(rows, path, columns, format);
                              });
    require(!manifest.entries.empty(), "the manifest lists no clips, expected {}",
            is_directory ? "label/clip.npy" : "a row for each");
    manifest.columns = columns;
    return manifest;
  });
}

/// If `group_column` names a column, its cells become the groups of the entries.
inline Manifest read_manifest(const Path& path, const std::string& group_column = "") {
  return read_manifest(path, ManifestColumns{.group = group_column});
}

/// Returns whether `path` is a data set and not one clip: a directory with subdirectories, a list of files,
/// or a table of several clips. It parses no coordinates.
inline bool is_dataset(const Path& path, const ManifestColumns& columns = {}, const ClipFormat& format = {}) {
  namespace fs = std::filesystem;
  return with_error_context(path, [&] {
    if (fs::is_directory(path)) {
      return std::ranges::any_of(formats::list_visible_files(path),
                                 [](const Path& entry) { return fs::is_directory(entry); });
    }
    return formats::is_table_file(path) &&
           detail::with_manifest_table(path, columns, format, [&](const TableRows& rows) {
             return !detail::holds_keypoints(rows, columns) || formats::count_table_clips(rows, format) > 1;
           });
  });
}

}  // namespace kinegraph
