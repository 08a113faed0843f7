// The commands that compute scores: eval and wer.

#include "common_options.hpp"
#include "kinegraph/api/evaluation.hpp"
#include "kinegraph/draw/svg.hpp"
#include "kinegraph/io/transcripts.hpp"
#include "progress_bar.hpp"

namespace kinegraph::cli {
namespace {

/// Marks the absent side of a deletion or an insertion.
constexpr const char* kGap = "***";

Report make_stream_report(const api::EvalResult& result) {
  const Score& score = result.score;
  Report report = make_report(score.errors);
  if (!result.for_sentences) {
    report.json["top1"] = score.top1();
    report.text =
        std::format("top-1 {} on {} clips; {}", format_percent(score.top1()), score.clips, report.text);
  }
  report.json["frames_per_second"] = result.frames_per_second;
  const auto& delays = result.delays;
  if (delays.empty()) return report;
  const Index median = delays[delays.size() / 2], p95 = delays[delays.size() * 95 / 100];
  report.json["delay"] = {{"median", median}, {"p95", p95}};
  report.text += std::format("; delay {} frames, and for 95% at most {}", median, p95);
  return report;
}

void prepend_folds(const api::EvalResult& result, const std::string& column, Report& report) {
  std::string lines;
  for (const auto& [held_out, score] : result.folds) {
    Report fold = make_report(score, result.for_sentences);
    fold.json["held_out"] = held_out;
    report.json["folds"].push_back(fold.json);
    lines += std::format("{} {}: {}\n", column, held_out, fold.text);
  }
  report.text = lines + report.text;
}

void append_classes(const Score& score, Report& report) {
  report.json["classes"] = Json::object();
  for (const auto& [word, counts] : api::count_by_class(score)) {
    const double accuracy = static_cast<double>(counts.correct) / static_cast<double>(counts.total);
    report.json["classes"][word] = {
        {"accuracy", accuracy}, {"right", counts.correct}, {"count", counts.total}};
    report.text +=
        std::format("\n{}\t{}\t{} of {}", word, format_percent(accuracy), counts.correct, counts.total);
  }
}

void append_confusions(const Score& score, Index max_count, Report& report) {
  report.json["confusions"] = Json::array();
  for (const auto& [label, predicted, count] : api::list_confusions(score, max_count)) {
    report.json["confusions"].push_back({{"label", label}, {"predicted", predicted}, {"count", count}});
    report.text += std::format("\n{}\t{} -> {}", count, label.empty() ? kGap : label,
                               predicted.empty() ? kGap : predicted);
  }
}

struct EvalCommand {
  api::EvalRequest request;
  std::string streaming;
  Index confusion_count = 0;
  CommonOptions common;
  bool per_class = false, json = false;

  void add_options(CLI::App& app) {
    add_model_argument(app, request.model);
    common.add_data(app, request.data);
    app.add_flag("--per-class", per_class, "List the accuracy on each word");
    app.add_option("--confusions", confusion_count, "List this many of the most frequent errors")
        ->expected(0, 1)
        ->default_str("10")
        ->check(in_range(1, 1'000'000));
    auto* folds =
        app.add_option("--cross-validate", request.fold_column,
                       "Retrain the model without each value of this column in turn, and score on that");
    app.add_option("--folds", request.max_fold_count, "Merge the values into at most this many folds")
        ->check(in_range(2, 1000))
        ->needs(folds);
    app.add_option("--epochs", request.fold_epochs, "For each fold (default: as for the model)")
        ->check(in_range(1, 1'000'000))
        ->needs(folds);
    app.add_option("--stitch", request.stitched_sentence_count,
                   "Score on this many sentences, stitched from the single signs")
        ->check(in_range(1, 1'000'000))
        ->excludes(folds);
    app.add_option("--stream", streaming, "Play the clips as one stream, or each as its own")
        ->check(CLI::IsMember({"joined", "apart"}))
        ->excludes(folds);
    add_seed_option(app, request.seed);
    common.add_vit_and_cache(app);
    common.add_decoding(app);
    common.add_clip_format(app);
    common.add_inference(app);
    add_json_flag(app, json);
  }

  int run() const {
    ProgressBar bar;
    api::EvalRequest complete = request;
    if (!streaming.empty())
      complete.streaming = streaming == "joined" ? api::Streaming::joined : api::Streaming::apart;
    complete.on_progress = bar.get_callback();
    const api::EvalResult result = api::evaluate_model(complete, common.resolve());
    Report report =
        streaming.empty() ? make_report(result.score, result.for_sentences) : make_stream_report(result);
    prepend_folds(result, request.fold_column, report);
    if (per_class) append_classes(result.score, report);
    if (confusion_count > 0) append_confusions(result.score, confusion_count, report);
    report.print(json);
    return 0;
  }
};

/// The reference, the hypothesis and the kind of error, in aligned columns.
Report make_alignment_report(const TranscriptPair& pair, const std::vector<Edit>& edits) {
  constexpr std::array kNames{"match", "substitution", "deletion", "insertion"}, kMarks{"", "S", "D", "I"};
  Json words = Json::array();
  std::array<std::string, 3> lines{"REF:", "HYP:", "    "};
  auto reference = pair.reference.begin(), hypothesis = pair.hypothesis.begin();
  for (const Edit edit : edits) {
    const bool has_reference = edit != Edit::insertion, has_hypothesis = edit != Edit::deletion;
    const std::array<std::string, 3> cells{has_reference ? *reference++ : kGap,
                                           has_hypothesis ? *hypothesis++ : kGap,
                                           kMarks[std::to_underlying(edit)]};
    const Index width = std::max(draw::count_code_points(cells[0]), draw::count_code_points(cells[1]));
    for (int i = 0; i < 3; ++i)
      lines[i] += " " + cells[i] + std::string(width - draw::count_code_points(cells[i]), ' ');
    words.push_back({{"edit", kNames[std::to_underlying(edit)]},
                     {"reference", has_reference ? Json(cells[0]) : Json()},
                     {"hypothesis", has_hypothesis ? Json(cells[1]) : Json()}});
  }
  for (auto& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  return {{{"id", pair.id}, {"words", words}}, std::format("{}\n{}\n", pair.id, join(lines, "\n"))};
}

struct WerCommand {
  Path reference, hypothesis;
  bool align = false, json = false;

  void add_options(CLI::App& app) {
    app.add_option("REFERENCE", reference, "A table with the columns id and glosses")->required();
    app.add_option("HYPOTHESIS", hypothesis, "The same, with the same ids")->required();
    app.add_flag("--align", align, "List each pair of sentences, with their words aligned");
    add_json_flag(app, json);
  }

  int run() const {
    WordErrors errors;
    Report alignments{Json::array(), ""};
    for (const TranscriptPair& pair : pair_transcripts(reference, hypothesis)) {
      const auto edits = align_words(pair.reference, pair.hypothesis);
      errors.add(edits);
      if (!align) continue;
      const Report alignment = make_alignment_report(pair, edits);
      alignments.json.push_back(alignment.json);
      alignments.text += alignment.text;
    }
    Report report = make_report(errors);
    if (align) report.json["sentences"] = alignments.json;
    report.text = alignments.text + report.text;
    report.print(json);
    return 0;
  }
};

}  // namespace

void add_evaluation_commands(const CommandSet& commands) {
  commands.add<EvalCommand>("eval", "Score a model on labelled clips");
  commands.add<WerCommand>("wer", "Word error rate of one table of sentences against another");
}

}  // namespace kinegraph::cli
