#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kinegraph/decode/ctc_path.hpp"
#include "kinegraph/kernels/float/softmax.hpp"
#include "kinegraph/loss/loss.hpp"

namespace kinegraph {

/// -log p(target), where p sums over every path that collapses to `target` (continuous paper, equation 7).
/// The paper's formula is 1 - p, whose gradient vanishes for long clips. `logits` is [steps, classes].
///
/// alpha[t][s] is the probability of the paths that are in state s at step t, up to and including t, and
/// beta[t][s] that of their suffixes. alpha beta / p is then the posterior probability of (t, s), and
///   d loss / d logit[t][c] = softmax[t][c] - the sum of the posteriors of the states of class c.
/// `weight` times that is written to `gradient`. It requires steps >= `count_required_steps(target)`.
template <class T>
double compute_clip_ctc(ConstMatrix<T> logits, std::span<const Index> target, Matrix<T> gradient,
                        double weight) {
  const CtcStates states(target, logits.columns);
  const Index steps = logits.rows, state_count = states.count();
  std::vector<double> log_normalisers(steps);
  for (Index t = 0; t < steps; ++t) {
    std::copy_n(&logits(t, 0), logits.columns, &gradient(t, 0));
    log_normalisers[t] = kernels::softmax_row(&gradient(t, 0), logits.columns, T{1}, static_cast<T>(weight));
  }
  const auto get_log_emission = [&](Index t, Index s) {
    return logits(t, states.get_class(s)) - log_normalisers[t];
  };

  std::vector<double> alpha_storage(steps * state_count, kLogZero);
  const Matrix<double> alpha{alpha_storage.data(), steps, state_count};  // in log space, like beta
  for (Index s = 0; s < std::min<Index>(2, state_count); ++s) alpha(0, s) = get_log_emission(0, s);
  for (Index t = 1; t < steps; ++t) {
    for (Index s = 0; s < state_count; ++s) {
      double sum = kLogZero;
      for (Index from = states.get_first_predecessor(s); from <= s; ++from)
        sum = log_add_exp(sum, alpha(t - 1, from));
      alpha(t, s) = sum + get_log_emission(t, s);
    }
  }

  double log_p = kLogZero;
  std::vector<double> beta(state_count, kLogZero), previous_beta(state_count);
  for (Index s = std::max<Index>(state_count - 2, 0); s < state_count; ++s) {
    log_p = log_add_exp(log_p, alpha(steps - 1, s));
    beta[s] = 0;
  }
  for (Index t = steps - 1; t >= 0; --t) {
    std::ranges::fill(previous_beta, kLogZero);
    for (Index s = 0; s < state_count; ++s) {
      gradient(t, states.get_class(s)) -= static_cast<T>(weight * std::exp(alpha(t, s) + beta[s] - log_p));
      for (Index from = states.get_first_predecessor(s); from <= s; ++from) {
        previous_beta[from] = log_add_exp(previous_beta[from], beta[s] + get_log_emission(t, s));
      }
    }
    beta.swap(previous_beta);
  }
  return -log_p;
}

template <class T>
struct CtcLoss : Loss<T> {
  /// The clips with too few steps for their targets. They add nothing to the loss or to its gradient.
  std::vector<Index> skipped_clips;
};

/// The mean over clips of each clip's loss divided by its target length, as in PyTorch's `ctc_loss`.
template <class T>
CtcLoss<T> ctc(const Activation<T>& logits, std::span<const Labelling> targets, Context& context) {
  const Index clips = logits.clips.count();
  require(std::ssize(targets) == clips && logits.joints == 1,
          "CTC got {} targets for {} clips of {} joints, expected a target for each clip, and one joint",
          targets.size(), clips, logits.joints);
  CtcLoss<T> loss{{0, context.make<T>(logits)}, {}};
  const auto has_enough_steps = [&](Index clip) {
    return count_required_steps(targets[clip]) <= logits.clips[clip].size();
  };
  std::vector<double> clip_losses(clips);
  parallel_for(
      context.threads, clips, logits.frames() / clips * (4 * logits.channels + 4096), [&](Index clip) {
        const auto gradient = loss.gradient.matrix().slice_rows(logits.clips[clip]);
        if (!has_enough_steps(clip))
          return void(std::fill_n(gradient.data, gradient.rows * gradient.columns, T{0}));
        const double weight = 1 / static_cast<double>(clips * std::max<Index>(std::ssize(targets[clip]), 1));
        clip_losses[clip] = weight * compute_clip_ctc(logits.matrix().slice_rows(logits.clips[clip]),
                                                      targets[clip], gradient, weight);
      });
  for (Index clip = 0; clip < clips; ++clip) {
    loss.value += clip_losses[clip];
    if (!has_enough_steps(clip)) loss.skipped_clips.push_back(clip);
  }
  return loss;
}

}  // namespace kinegraph
