#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <mutex>
#include <random>

#include "kinegraph/infer/stream.hpp"
#include "options.hpp"

namespace kinegraph::cli {

/// The open client streams, keyed by unguessable IDs. An idle stream is closed after a timeout. It is then
/// kept among the most recently closed, so that its client can still collect the pending signs.
class OpenStreams {
 public:
  /// It keeps the model that it was opened with, even if the server's is replaced.
  struct Entry {
    Recognizer recognizer;
    Stream stream;
    std::mutex in_use;
    explicit Entry(Recognizer stream_recognizer)
        : recognizer(std::move(stream_recognizer)), stream(recognizer) {}
  };

  OpenStreams(Index max_streams, Index timeout) : max_streams_(max_streams), timeout_(timeout) {}

  std::string open(Recognizer recognizer) {
    auto entry = std::make_shared<Entry>(std::move(recognizer));
    const std::scoped_lock lock(mutex_);
    close_idle();
    if (std::ssize(entries_) >= max_streams_)
      throw HttpError(503, std::format("there are {} open streams already", max_streams_));
    std::string id = std::format("{:08x}{:08x}{:08x}{:08x}", random_(), random_(), random_(), random_());
    entries_[id] = {std::move(entry), Clock::now()};
    return id;
  }

  struct Match {
    std::shared_ptr<Entry> entry;
    bool has_timed_out;
  };

  Match find(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    if (const auto match = entries_.find(id); match != entries_.end()) {
      if (is_idle(match->second)) return {match->second.entry, true};
      match->second.last_used = Clock::now();
      return {match->second.entry, false};
    }
    const auto closed = std::ranges::find(timed_out_, id, &TimedOutStream::first);
    if (closed == timed_out_.end()) throw HttpError(404, describe_absence());
    return {closed->second, true};
  }

  std::string describe_absence() const {
    return std::format("there is no such stream; one is closed after {} seconds without a frame",
                       timeout_.count());
  }

  void close(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    entries_.erase(id);
    std::erase_if(timed_out_, [&](const TimedOutStream& stream) { return stream.first == id; });
  }

  Index count() {
    const std::scoped_lock lock(mutex_);
    close_idle();
    return std::ssize(entries_);
  }

 private:
  static constexpr Index kMinTimedOutStreams = 256;
  using Clock = std::chrono::steady_clock;
  using TimedOutStream = std::pair<std::string, std::shared_ptr<Entry>>;
  struct Slot {
    std::shared_ptr<Entry> entry;
    Clock::time_point last_used;
  };

  bool is_idle(const Slot& slot) const { return Clock::now() - slot.last_used > timeout_; }
  void close_idle() {
    std::erase_if(entries_, [&](const auto& item) {
      if (!is_idle(item.second)) return false;
      timed_out_.emplace_back(item.first, item.second.entry);
      if (std::ssize(timed_out_) > std::max(max_streams_, kMinTimedOutStreams)) timed_out_.pop_front();
      return true;
    });
  }

  Index max_streams_;
  std::chrono::seconds timeout_;
  std::mutex mutex_;
  std::random_device random_;
  std::map<std::string, Slot> entries_;
  std::deque<TimedOutStream> timed_out_;
};

}  // namespace kinegraph::cli
