#pragma once

#include <chrono>

#include "kinegraph/api/training.hpp"
#include "kinegraph/platform/process.hpp"
#include "kinegraph/platform/signals.hpp"
#include "report.hpp"

namespace kinegraph::cli {

/// Shows training progress on stderr. A terminal gets one line that is redrawn; a log gets a line per epoch.
class ProgressBar {
 public:
  /// Training continues if the reader of its log exits.
  ProgressBar() { platform::ignore_broken_pipes(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { write_stderr(is_line_open_ ? "\n" : ""); }

  api::ProgressCallback get_callback() {
    return [this](const Progress& progress, const Score* validation) {
      update(progress,
             validation != nullptr ? ", " + make_report(*validation, validation->has_sentences()).text : "");
    };
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// A line with a `suffix` is not overwritten.
  void update(const Progress& progress, const std::string& suffix) {
    const auto now = Clock::now();
    // The clock starts after one step, and a resumed run counts from where it began.
    if (first_step_ == 0 || progress.step == 1) {
      first_step_ = progress.step;
      start_time_ = now;
    }
    if (!progress.epoch_done && (!is_terminal_ || now - draw_time_ < std::chrono::milliseconds(100))) return;
    draw_time_ = now;
    constexpr Index kWidth = 20;
    is_line_open_ = is_terminal_ && suffix.empty() && progress.step < progress.steps;
    write_stderr(std::format("{}{}epoch {}/{} [{:-<{}}] loss {:.3f}{}{}{}", is_terminal_ ? "\r\033[K" : "",
                             progress.is_calibration ? "calibrating, " : "", progress.epoch, progress.epochs,
                             std::string(kWidth * progress.step / progress.steps, '#'), kWidth, progress.loss,
                             format_remaining_time(progress, now), suffix, is_line_open_ ? "" : "\n"));
  }

  std::string format_remaining_time(const Progress& progress, Clock::time_point now) const {
    if (progress.step == first_step_) return "";
    const auto step_time = (now - start_time_) / (progress.step - first_step_);
    const auto seconds =
        std::chrono::ceil<std::chrono::seconds>(step_time * (progress.steps - progress.step)).count();
    return std::format(", {}:{:02} left", seconds / 60, seconds % 60);
  }

  bool is_terminal_ = platform::is_stderr_terminal(), is_line_open_ = false;
  Index first_step_ = 0;
  Clock::time_point start_time_, draw_time_;
};

}  // namespace kinegraph::cli
