#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

#include "kinegraph/infer/recognizer.hpp"
#include "options.hpp"

namespace kinegraph::cli {

/// A thread pool, one thread per core, that does all parsing and inference, so CPU and memory use do not grow
/// with the client count. Queued clips are batched, which is faster and gives the same results.
class Workers {
 public:
  Workers(int thread_count, Index max_queue_size)
      : thread_count_(thread_count), max_queue_size_(max_queue_size) {
    for (int i = 0; i < thread_count; ++i) threads_.emplace_back([this] { run_worker_loop(); });
  }
  ~Workers() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    queue_changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  /// Runs `task` on a worker, and waits for it.
  void run(const std::function<void()>& task) {
    submit(nullptr, [&] { return task(), Sample{}; });
  }

  /// Runs `read_clip` on a worker, and returns the prediction of `model` for the resulting clip.
  Prediction predict(const Recognizer& model, const std::function<Sample()>& read_clip) {
    return submit(&model, read_clip);
  }

  Index get_queue_length() {
    const std::scoped_lock lock(mutex_);
    return std::ssize(queue_);
  }

 private:
  /// An error is returned as its message. It is a client error unless `is_server_error` is set.
  struct JobResult {
    Prediction prediction{};
    std::optional<std::string> error{};
    bool is_server_error = false;
  };
  struct Job {
    const Recognizer* model;
    const std::function<Sample()>* read_clip;
    std::promise<JobResult> result{};
  };

  Prediction submit(const Recognizer* model, const std::function<Sample()>& read_clip) {
    Job job{model, &read_clip};
    auto future = job.result.get_future();
    {
      const std::scoped_lock lock(mutex_);
      if (std::ssize(queue_) >= max_queue_size_)
        throw HttpError(503, std::format("the queue of {} requests is full", max_queue_size_));
      queue_.push_back(std::move(job));
    }
    queue_changed_.notify_one();
    JobResult result = future.get();
    if (result.error) throw HttpError(result.is_server_error ? 503 : 400, *result.error);
    return std::move(result.prediction);
  }

  /// Dequeues this worker's portion of the leading jobs for one model. Returns none on shutdown.
  std::vector<Job> dequeue_batch() {
    constexpr Index kMaxBatchSize = 16;
    std::unique_lock lock(mutex_);
    queue_changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    const Index batch_size =
        std::min(kMaxBatchSize, ceil_div(std::ssize(queue_), thread_count_ - busy_count_++));
    std::vector<Job> jobs;
    while (std::ssize(jobs) < batch_size &&
           (jobs.empty() || (jobs[0].model != nullptr && queue_.front().model == jobs[0].model))) {
      jobs.push_back(std::move(queue_.front()));
      queue_.pop_front();
    }
    return jobs;
  }

  static std::optional<JobResult> capture_failure(const std::function<void()>& task) {
    try {
      task();
      return std::nullopt;
    } catch (const std::bad_alloc&) {
      return JobResult{{}, "out of memory", true};
    } catch (const std::exception& error) {
      return JobResult{{}, error.what()};
    }
  }

  /// The thread count for a batch: more than 1 only if no other job is running or queued.
  int choose_thread_count() {
    const std::scoped_lock lock(mutex_);
    return busy_count_ == 1 && queue_.empty() ? static_cast<int>(std::min<Index>(thread_count_, 4)) : 1;
  }

  void run_worker_loop() {
    constexpr std::chrono::milliseconds kMultithreadThreshold{3};
    bool was_slow = false;  // for the previous batch
    for (std::vector<Job> jobs; !(jobs = dequeue_batch()).empty();) {
      std::vector<Job*> prediction_jobs;
      std::vector<Sample> clips;
      for (Job& job : jobs) {
        const auto failure = capture_failure([&] { clips.push_back((*job.read_clip)()); });
        failure || job.model == nullptr ? job.result.set_value(failure.value_or(JobResult{}))
                                        : prediction_jobs.push_back(&job);
      }
      if (!prediction_jobs.empty()) {
        const auto start = std::chrono::steady_clock::now();
        predict_batch(prediction_jobs, clips, was_slow ? choose_thread_count() : 1);
        was_slow =
            std::chrono::steady_clock::now() - start > std::ssize(prediction_jobs) * kMultithreadThreshold;
      }
      const std::scoped_lock lock(mutex_);
      --busy_count_;
    }
  }

  /// If the batch fails, each clip is retried alone, so that one bad clip does not fail the others.
  static void predict_batch(std::span<Job* const> jobs, std::span<const Sample> clips, int threads) {
    std::vector<Prediction> predictions;
    const auto failure = capture_failure([&] { predictions = jobs[0]->model->predict_all(clips, threads); });
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (failure && jobs.size() > 1) {
        predict_batch(jobs.subspan(i, 1), clips.subspan(i, 1), threads);
      } else {
        JobResult result = failure.value_or(JobResult{});
        if (!failure) result.prediction = std::move(predictions[i]);
        jobs[i]->result.set_value(std::move(result));
      }
    }
  }

  Index thread_count_, max_queue_size_, busy_count_ = 0;
  std::mutex mutex_;
  std::condition_variable queue_changed_;
  std::deque<Job> queue_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace kinegraph::cli
