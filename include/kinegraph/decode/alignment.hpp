#pragma once

#include <cstdint>
#include <vector>

#include "kinegraph/decode/ctc_path.hpp"

namespace kinegraph {

struct Alignment {
  std::vector<Range> steps;    ///< for each gloss, the steps at which the path emits it
  double log_probability = 0;  ///< of the best path
};

/// Viterbi alignment: the most probable CTC path that collapses to `labelling`. Each step searches only
/// `band` states around the current best, so time and memory are linear in the step count. The result is
/// exact for fewer than `band` / 2 glosses, since all states then fit in the band.
inline Alignment force_align(Matrix<const float> log_probabilities, std::span<const Index> labelling,
                             Index band = 256) {
  const CtcStates states(labelling, log_probabilities.columns);
  const Index steps = log_probabilities.rows, count = states.count(), width = std::min(band, count);
  require(count_required_steps(labelling) <= steps, "{} glosses need {} steps, and the clip has only {}",
          labelling.size(), count_required_steps(labelling), steps);
  std::vector<Index> steps_to_end(count, count);
  std::fill(steps_to_end.end() - std::min<Index>(count, 2), steps_to_end.end(), 0);
  for (Index s = count - 1; s > 0; --s) {
    for (Index from = states.get_first_predecessor(s); from < s; ++from) {
      steps_to_end[from] = std::min(steps_to_end[from], steps_to_end[s] + 1);
    }
  }

  std::vector<double> scores(count, kLogZero);
  scores[0] = 0;
  std::vector<Index> band_starts(steps);  // first state of each step's band
  std::vector<std::uint8_t> backpointers(steps * width);
  Index state = 0;  // the best state from which a final state is still reachable
  for (Index t = 0; t < steps; ++t) {
    const Index previous_start = t > 0 ? band_starts[t - 1] : 0;
    const Index start = band_starts[t] = std::clamp(state - width / 2, previous_start, count - width);
    state = start + width - 1;
    for (Index s = state; s >= start; --s) {  // descending, so predecessors still hold step t - 1's scores
      const auto source =
          std::max_element(scores.begin() + states.get_first_predecessor(s), scores.begin() + s + 1);
      backpointers[t * width + s - start] = static_cast<std::uint8_t>(scores.begin() + s - source);
      scores[s] =
          steps_to_end[s] < steps - t ? *source + log_probabilities(t, states.get_class(s)) : kLogZero;
      if (scores[s] > scores[state]) state = s;
    }
    std::fill(scores.begin() + previous_start, scores.begin() + start, kLogZero);
  }
  require(scores[state] > kLogZero, "the glosses have zero probability in this clip");

  Alignment alignment{std::vector<Range>(labelling.size()), scores[state]};
  for (Index t = steps - 1; t >= 0; --t) {
    if (state % 2 == 1) {
      Range& range = alignment.steps[state / 2];
      range = {t, std::max(range.end, t + 1)};
    }
    state -= backpointers[t * width + state - band_starts[t]];
  }
  return alignment;
}

/// Returns each gloss's frame range, for a clip of `frames` frames and `steps` steps. CTC emits a gloss for
/// only one or two steps, so adjacent glosses split the blanks between them, and the first and last gloss
/// extend outward by the mean of those margins.
inline std::vector<Range> compute_gloss_spans(const Alignment& alignment, Index steps, Index frames) {
  const auto& gloss_steps = alignment.steps;
  const Index count = std::ssize(gloss_steps);
  Index blank_count = 0;
  for (Index i = 1; i < count; ++i) blank_count += gloss_steps[i].begin - gloss_steps[i - 1].end;
  const Index margin =
      count > 1 ? blank_count / (count - 1) : 2 * steps;  // in half steps, as are `begin` and `end`
  const auto to_frame = [&](Index half_step) {
    return ceil_div(std::clamp<Index>(half_step, 0, 2 * steps) * frames, 2 * steps);
  };
  std::vector<Range> result;
  for (Index i = 0; i < count; ++i) {
    const Index begin =
        i > 0 ? gloss_steps[i - 1].end + gloss_steps[i].begin : 2 * gloss_steps[i].begin - margin;
    const Index end =
        i + 1 < count ? gloss_steps[i].end + gloss_steps[i + 1].begin : 2 * gloss_steps[i].end + margin;
    result.push_back({to_frame(begin), to_frame(end)});
  }
  return result;
}

}  // namespace kinegraph
