#pragma once

// Tables with the columns `id` and `glosses`. Link kinegraph::formats to use this header.

#include <map>

#include "kinegraph/decode/word_error_rate.hpp"
#include "kinegraph/io/table.hpp"

namespace kinegraph {

struct TranscriptPair {
  std::string id;
  Sentence reference, hypothesis;
};

inline std::map<std::string, Sentence> read_transcripts(const Path& path) {
  return with_error_context(path, [&] {
    const Table table = read_table(path, "id");
    const auto id = table.column("id"), glosses = table.column("glosses");
    require(id && glosses, "the columns are {}, expected id and glosses", join(table.header));
    std::map<std::string, Sentence> sentences;
    for (const auto& [line, cells] : table.rows) {
      require(!cells[*id].empty(), "line {} has no id", line);
      require_single_line(cells[*id] + cells[*glosses], line);
      const auto [entry, inserted] =
          sentences.emplace(normalize_label(cells[*id]), split_words(cells[*glosses]));
      require(inserted, "line {} repeats the id {}", line, cells[*id]);
      require(std::ssize(entry->second) <= kMaxWords, "line {} has more than {} words", line, kMaxWords);
    }
    require(!sentences.empty(), "no sentences, expected at least 1");
    return sentences;
  });
}

/// Pairs sentences by id. Both files must have the same ids, because skipping one would change the score.
inline std::vector<TranscriptPair> pair_transcripts(const Path& reference, const Path& hypothesis) {
  auto references = read_transcripts(reference), hypotheses = read_transcripts(hypothesis);
  std::vector<TranscriptPair> pairs;
  for (auto& [id, sentence] : references) {
    auto match = hypotheses.extract(id);
    require(!match.empty(), "{}: no sentence with the id {}, which is in {}", hypothesis.string(), id,
            reference.string());
    pairs.push_back({id, std::move(sentence), std::move(match.mapped())});
  }
  if (!hypotheses.empty()) {
    fail("{}: the id {} is not in {}", hypothesis.string(), hypotheses.begin()->first, reference.string());
  }
  return pairs;
}

}  // namespace kinegraph
