#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "kinegraph/data/stored_sample.hpp"
#include "kinegraph/graph/skeleton.hpp"
#include "kinegraph/keypoints/recording.hpp"

namespace kinegraph {

struct Example {
  StoredSample clip;
  std::vector<std::string> words;  ///< one label for a single sign, or a sentence's glosses
  std::string source{};            ///< identifies the example in messages
  std::string group{};             ///< such as its signer, for cross-validation
};

/// Spaces separate glosses, so a label such as "thank you" is the gloss "thank_you" in a sentence.
inline std::string convert_to_gloss(std::string label) {
  std::ranges::replace_if(label, [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }, '_');
  return label;
}

/// Labelled clips of one skeleton.
struct Dataset {
  Skeleton skeleton;
  std::vector<Example> examples;
  bool sentences = false;
  Units units{};
  UsualFormat source{};  ///< how the clips were read

  Index size() const { return std::ssize(examples); }

  /// Calls `consume(clips)` for consecutive chunks of clips.
  void for_each_chunk(const auto& consume) const {
    constexpr Index kChunkFrames = 8192;
    for (auto next = examples.begin(); next != examples.end();) {
      std::vector<Sample> clips;
      for (Index frame_count = 0; next != examples.end() && frame_count < kChunkFrames;
           frame_count += next++->clip.frames())
        clips.push_back(next->clip.load());
      consume(std::span<const Sample>(clips));
    }
  }

  void use_glosses() {
    for (Example& example : examples) {
      for (std::string& word : example.words) word = convert_to_gloss(word);
    }
  }

  /// Every word, in sorted order.
  std::vector<std::string> vocabulary() const {
    std::set<std::string> words;
    for (const Example& example : examples) words.insert(example.words.begin(), example.words.end());
    return {words.begin(), words.end()};
  }

  /// For each example, the indices of its words in `model_vocabulary`.
  std::vector<std::vector<Index>> targets(const std::vector<std::string>& model_vocabulary) const {
    std::map<std::string, Index> indices;
    for (Index i = 0; i < std::ssize(model_vocabulary); ++i) indices[model_vocabulary[i]] = i;
    std::vector<std::vector<Index>> result;
    for (const Example& example : examples) {
      result.emplace_back();
      for (const std::string& word : example.words) {
        const auto match = indices.find(word);
        if (match == indices.end()) {
          const std::size_t listed_count = std::min<std::size_t>(model_vocabulary.size(), 8);
          fail("{}: unknown label \"{}\", expected one of the model's {}: {}{}", example.source, word,
               model_vocabulary.size(), join(std::span(model_vocabulary).first(listed_count)),
               listed_count < model_vocabulary.size() ? ", ..." : "");
        }
        result.back().push_back(match->second);
      }
    }
    return result;
  }
};

}  // namespace kinegraph
