#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "options.hpp"

namespace kinegraph::cli {

/// Request counts and durations, in Prometheus's text format.
class Metrics {
 public:
  /// `route` becomes a label without escaping, so it must not come from the client.
  void record_request(const std::string& route, int status, double seconds) {
    const std::scoped_lock lock(mutex_);
    ++request_counts_[{route, status}];
    Histogram& histogram = durations_[route];
    ++histogram.bucket_counts[std::ranges::lower_bound(kBucketBounds, seconds) - kBucketBounds.begin()];
    histogram.sum += seconds;
  }

  /// Formats a metric that has one value and no labels.
  static std::string format_scalar(const char* name, const char* type, const char* help, Index value) {
    return std::format("{}kinegraph_{} {}\n", format_metadata(name, type, help), name, value);
  }

  std::string format_request_metrics() {
    const std::scoped_lock lock(mutex_);
    std::string output = format_metadata("requests_total", "counter", "Completed requests.");
    for (const auto& [labels, count] : request_counts_)
      output += std::format("kinegraph_requests_total{{route=\"{}\",code=\"{}\"}} {}\n", labels.first,
                            labels.second, count);
    output +=
        format_metadata("request_seconds", "histogram", "Time from the request header to the response.");
    for (const auto& [route, histogram] : durations_) {
      Index cumulative_count = 0;
      for (std::size_t i = 0; i < histogram.bucket_counts.size(); ++i) {
        cumulative_count += histogram.bucket_counts[i];
        output += std::format("kinegraph_request_seconds_bucket{{route=\"{}\",le=\"{}\"}} {}\n", route,
                              i < kBucketBounds.size() ? std::format("{}", kBucketBounds[i]) : "+Inf",
                              cumulative_count);
      }
      output += std::format("kinegraph_request_seconds_sum{{route=\"{}\"}} {:f}\n", route, histogram.sum);
      output += std::format("kinegraph_request_seconds_count{{route=\"{}\"}} {}\n", route, cumulative_count);
    }
    return output;
  }

 private:
  static constexpr std::array kBucketBounds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                            0.1,   0.25,   0.5,   1.0,  2.5,   10.0};
  struct Histogram {
    std::array<Index, kBucketBounds.size() + 1> bucket_counts{};
    double sum = 0;
  };

  static std::string format_metadata(const char* name, const char* type, const char* help) {
    return std::format("# HELP kinegraph_{0} {1}\n# TYPE kinegraph_{0} {2}\n", name, help, type);
  }

  std::mutex mutex_;
  std::map<std::pair<std::string, int>, Index> request_counts_;  ///< by route and status
  std::map<std::string, Histogram> durations_;                   ///< by route
};

}  // namespace kinegraph::cli
