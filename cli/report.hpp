#pragma once

// Output of results and diagnostics.

#include <cstdio>
#include <print>

#include "kinegraph/infer/prediction_json.hpp"

namespace kinegraph::cli {

/// A result, as JSON and as text.
struct Report {
  Json json;
  std::string text;

  void print(bool as_json) const { std::println("{}", as_json ? dump_json_line(json) : text); }
};

/// Unlike std::print, this does not throw if stderr is closed or full, which must not end a long run.
inline void write_stderr(std::string_view message) {
  static_cast<void>(std::fwrite(message.data(), 1, message.size(), stderr));
}
/// Prints a line to stdout that only confirms a written file, so that failing to print it is not an error.
inline void print_confirmation(const std::string& message) {
  static_cast<void>(std::puts(message.c_str()));
  static_cast<void>(std::fflush(stdout));
  std::clearerr(stdout);
}
inline void print_notice(const std::string& message) { write_stderr(message + '\n'); }
inline void print_error(const std::string& message) { print_notice("kinegraph: " + message); }

inline std::string format_percent(double fraction) { return std::format("{:.1f}%", 100 * fraction); }

inline Report make_report(const WordErrors& errors) {
  return {to_json(errors),
          std::format("WER {:.2f}%: {} substitutions, {} deletions, {} insertions in {} words",
                      100 * errors.rate(), errors.substitutions, errors.deletions, errors.insertions,
                      errors.words)};
}

inline Report make_report(const Score& score, bool for_sentences) {
  std::string text = for_sentences
                         ? make_report(score.errors).text
                         : std::format("top-1 {}, top-5 {} on {} clips", format_percent(score.top1()),
                                       format_percent(score.top5()), score.clips);
  if (score.mismatch_count > 0) text += std::format("; {} unlike the training clips", score.mismatch_count);
  return {to_json(score, for_sentences), std::move(text)};
}

}  // namespace kinegraph::cli
