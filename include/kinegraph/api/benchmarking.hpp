#pragma once

// The median time of one batch of work, in milliseconds.

#include "kinegraph/api/task_options.hpp"

namespace kinegraph::api {

struct BenchmarkRequest {
  Index batch_size = 1;
  Index frame_count = 0;  ///< 0 uses the model's
  double seconds = 2;     ///< how long to measure
};

struct NetworkTiming {
  double median_ms;
  Index frame_count;
};

/// Inference, or a training step with its optimiser, on random input.
NetworkTiming time_network(const Path& model, bool training, const BenchmarkRequest& request,
                           const TaskOptions& options = {});
/// From copies of a clip file to their predictions.
double time_prediction(const Path& model, const Path& clip, const BenchmarkRequest& request,
                       const TaskOptions& options = {});
/// A pretrained vision transformer, on random pictures.
double time_vit(const Path& directory, const BenchmarkRequest& request, const TaskOptions& options = {});
double time_reading(const Path& clip, const BenchmarkRequest& request, const TaskOptions& options);

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/benchmarking-inl.hpp"
#endif
