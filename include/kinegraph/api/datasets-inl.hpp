#pragma once

#include "kinegraph/api/datasets.hpp"
#include "kinegraph/infer/video_input.hpp"
#include "kinegraph/platform/process.hpp"

namespace kinegraph::api {
namespace detail {

inline VideoInput make_video_input(const Preprocessing& preprocessing, const TaskOptions& options,
                                   const Path& cache_directory) {
  const Path& vit = options.vit_directory;
  require(vit.empty() || std::filesystem::is_directory(vit),
          "{}: no vision transformer found; give its directory with --vit", vit.string());
  VideoOptions video{options.open_video, vit, cache_directory, get_target(options)};
  if (!vit.empty() || preprocessing.rgb.features == 0) return {preprocessing, video};
  std::string reasons;
  for (const Path& candidate : options.vit_candidates) {
    try {
      video.vit = candidate;
      return {preprocessing, video};
    } catch (const Error& error) {
      reasons += std::format(" ({})", error.what());
    }
  }
  fail("the model's vision transformer is not beside it{}; give its directory with --vit", reasons);
}

/// Labels are read in NFC, but a model of format 1 stores them as they were written.
inline std::map<std::string, std::string> list_other_spellings(const std::vector<std::string>& vocabulary) {
  std::map<std::string, std::string> spellings;
  for (const std::string& word : vocabulary) {
    if (std::string normal = normalize_label(word); normal != word)
      spellings.emplace(std::move(normal), word);
  }
  for (const std::string& word : vocabulary) spellings.erase(word);
  return spellings;
}

inline void apply_spellings(std::vector<std::string>& words,
                            const std::map<std::string, std::string>& spellings) {
  for (std::string& word : words) {
    if (const auto match = spellings.find(word); match != spellings.end()) word = match->second;
  }
}

inline bool is_vit_directory(const Path& directory) {
  std::error_code ignored;
  return std::filesystem::exists(directory / "preprocessor_config.json", ignored);
}

}  // namespace detail

KINEGRAPH_LINKAGE Manifest read_task_manifest(const Path& path, const TaskOptions& options,
                                              const Description* model) {
  return read_manifest(
      path, options.columns,
      model != nullptr ? model->complete_format(options.get_format()) : options.get_format());
}

KINEGRAPH_LINKAGE void respell_words(std::vector<std::string>& words,
                                     const std::vector<std::string>& vocabulary) {
  detail::apply_spellings(words, detail::list_other_spellings(vocabulary));
}

KINEGRAPH_LINKAGE void respell_words(Dataset& data, const std::vector<std::string>& vocabulary) {
  const auto spellings = detail::list_other_spellings(vocabulary);
  for (Example& example : data.examples) detail::apply_spellings(example.words, spellings);
}

KINEGRAPH_LINKAGE std::vector<Path> list_files(const Manifest& manifest) {
  std::vector<Path> files;
  for (const auto& entry : manifest.entries) {
    files.push_back(entry.path);
    if (!entry.video.empty()) files.push_back(entry.video);
  }
  return files;
}

KINEGRAPH_LINKAGE std::vector<Path> list_nearby_vits(const Path& model_path) {
  namespace fs = std::filesystem;
  const Path model_directory = fs::weakly_canonical(fs::absolute(resolve_symlinks(model_path))).parent_path();
  std::vector<Path> directories;
  for (const Path& parent : {model_directory, model_directory.parent_path()}) {
    std::error_code ignored;  // a directory that cannot be listed has no candidates
    for (const auto& entry : fs::directory_iterator(parent, ignored)) {
      if (entry.is_directory(ignored) && detail::is_vit_directory(entry.path()))
        directories.push_back(entry.path());
    }
  }
  return directories;
}

KINEGRAPH_LINKAGE TaskOptions locate_vit(TaskOptions options, const Preprocessing& preprocessing,
                                         const Path& model_path) {
  if (!options.vit_directory.empty() || preprocessing.rgb.features == 0) return options;
  options.vit_candidates = list_nearby_vits(model_path);
  const Path stored = std::filesystem::weakly_canonical(model_path).parent_path() / preprocessing.rgb.vit;
  if (!preprocessing.rgb.vit.empty() &&
      detail::is_vit_directory(stored))  // version 0.1 stored a relative path
    options.vit_candidates.insert(options.vit_candidates.begin(), stored);
  return options;
}

KINEGRAPH_LINKAGE VideoReader make_video_reader(const Preprocessing& preprocessing,
                                                const TaskOptions& options) {
  const auto input = std::make_shared<VideoInput>(detail::make_video_input(preprocessing, options, ""));
  return [input](const Sample& sample, const Path& video) { return input->clip_with(sample, video); };
}

KINEGRAPH_LINKAGE Preprocessing load_videos(Dataset& data, const Manifest& manifest,
                                            const Preprocessing& preprocessing, const TaskOptions& options) {
  if (!preprocessing.needs_video()) return preprocessing;
  const Path user_cache = platform::get_user_cache_directory();
  const VideoInput input = detail::make_video_input(
      preprocessing, options,
      options.cache_directory.value_or(user_cache.empty() ? Path() : user_cache / "kinegraph"));
  Index count = 0;
  add_videos(data, manifest, [&](const Sample& sample, const Path& video) {
    if (count++ % ceil_div(data.size(), 10) == 0)
      options.log(std::format("Reading video {} of {}", count, data.size()));
    return input.clip_with(sample, video);
  });
  return input.preprocessing();
}

KINEGRAPH_LINKAGE Dataset load_dataset_for_model(const Manifest& manifest, const Description& model,
                                                 const TaskOptions& options) {
  Dataset data = load_dataset(manifest, model.skeleton, model.units,
                              model.complete_format(options.get_format()), options.get_thread_count());
  load_videos(data, manifest, model.preprocessing, options);
  return data;
}

KINEGRAPH_LINKAGE void prepare_test_dataset(Dataset& data, const Path& path,
                                            const std::vector<std::string>& vocabulary, bool for_sentences,
                                            const TaskOptions& options) {
  respell_words(data, vocabulary);
  if (!for_sentences) {
    require(!data.sentences, "{}: found glosses, expected a label column: the model is for single signs",
            path.string());
    data.targets(vocabulary);  // fails on an unknown label
    return;
  }
  data.use_glosses();
  auto unknown = data.vocabulary();
  const std::set known(vocabulary.begin(), vocabulary.end());
  std::erase_if(unknown, [&](const std::string& gloss) { return known.contains(gloss); });
  if (unknown.empty()) return;
  options.log(std::format(
      "{}: {} of its glosses, such as \"{}\", are not in the model's vocabulary; they count as errors",
      path.string(), unknown.size(), unknown.front()));
}

}  // namespace kinegraph::api
