#pragma once

// JSON serialisation of predictions, scores and models, for the command line and the server.

#include "kinegraph/infer/evaluate.hpp"
#include "kinegraph/infer/stream.hpp"
#include "kinegraph/io/model_file.hpp"

namespace kinegraph {

inline Json serialize_spans(const std::vector<std::string>& glosses, const std::vector<Range>& frames) {
  Json spans = Json::array();
  for (std::size_t i = 0; i < glosses.size(); ++i)
    spans.push_back(Json{{"gloss", glosses[i]}, {"start", frames[i].begin}, {"end", frames[i].end}});
  return spans;
}

inline Json to_json(const Prediction& prediction, bool is_sentence) {
  const auto serialize_candidate = [&](const Candidate& entry) {
    Json json;
    json["probability"] = entry.probability;
    json[is_sentence ? "glosses" : "label"] = is_sentence ? Json(entry.glosses) : Json(entry.label);
    return json;
  };
  Json json = serialize_candidate(prediction);
  json["no_sign"] = prediction.no_sign;
  if (!prediction.mismatch.empty()) json["mismatch"] = prediction.mismatch;
  for (const Candidate& entry : prediction.top) json["top"].push_back(serialize_candidate(entry));
  if (is_sentence) json["spans"] = serialize_spans(prediction.glosses, prediction.frames);
  return json;
}

inline Json to_json(const WordErrors& errors) {
  return {{"wer", errors.rate()},
          {"substitutions", errors.substitutions},
          {"deletions", errors.deletions},
          {"insertions", errors.insertions},
          {"words", errors.words}};
}

inline Json to_json(const Score& score, bool for_sentences) {
  Json json = for_sentences ? to_json(score.errors)
                            : Json{{"top1", score.top1()},
                                   {"top5", score.top5()},
                                   {"clips", score.clips},
                                   {"flagged", score.no_sign},
                                   {"calibration_error", score.calibration_error()}};
  json["mismatched"] = score.mismatch_count;
  return json;
}

inline Json to_json(const Sign& sign) {
  Json json{{"label", sign.label},
            {"start", sign.start},
            {"end", sign.end},
            {"start_frame", sign.frames.begin},
            {"end_frame", sign.frames.end}};
  if (sign.probability) json["probability"] = *sign.probability;
  if (sign.probability || sign.no_sign) json["no_sign"] = sign.no_sign;
  if (!sign.mismatch.empty()) json["mismatch"] = sign.mismatch;
  if (sign.is_cut) json["cut"] = true;
  return json;
}

/// A human-readable summary of a model.
inline Json serialize_model_info(const Network& network) {
  const Description& model = network.description();
  Json info = write_settings(model);
  info["skeleton"] = model.skeleton.name;
  info["joints"] = model.skeleton.joints();
  info["classes"] = model.vocabulary.size();
  info["sentences"] = network.is_for_sentences();
  info["parameters"] = network.parameters();
  info["gloss_model"] = Json{{"order", model.gloss_model.order}};
  info["format_version"] = std::to_string(model.format_version);
  info.erase("input_statistics");
  info.erase("history");
  return info;
}

/// A file's name, or an error that quotes a user's bytes, need not be UTF-8, and JSON must be.
inline std::string dump_json_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace kinegraph
