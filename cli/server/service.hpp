#pragma once

// The route handlers. server.hpp dispatches requests to them.

#include <map>
#include <spanstream>

#include "kinegraph/api/frame_lines.hpp"
#include "kinegraph/infer/prediction_json.hpp"
#include "kinegraph/io/formats.hpp"

#include "open_streams.hpp"
#include "workers.hpp"

namespace kinegraph::cli {

class Service {
 public:
  using Query = std::multimap<std::string, std::string>;
  Workers workers;
  OpenStreams streams;
  std::atomic<Index> loads = 0;

  /// `load` opens the model file, now and for each `reload`.
  Service(std::function<Recognizer()> load, const ServerOptions& options, int threads)
      : workers(threads, options.queue),
        streams(options.streams, options.stream_timeout),
        load_(std::move(load)),
        max_frames_(options.frames) {
    reload();
  }

  /// In-flight requests finish on the old model. If loading fails, the old model is kept.
  void reload() {
    const std::scoped_lock reload_lock(reload_mutex_);
    auto new_model = std::make_shared<const Recognizer>(load_());
    new_model->description().require_keypoints_only();
    const std::scoped_lock lock(mutex_);
    model_.swap(new_model);
    ++loads;
  }

  Json get_model_info() { return serialize_model_info(get_model()->network()); }

  Json predict(const Query& query, std::string body) {
    require(!body.empty(), "the body is empty, expected a clip");
    const auto recognizer = get_model();
    const Description& description = recognizer->description();
    const ClipFormat format = parse_format(query, *recognizer);
    Json preview = Json::object();
    const Prediction prediction = workers.predict(*recognizer, [&] {
      const FrameLimit limit(max_frames_);
      const std::string extension = detect_extension(body);
      Sample clip = make_sample(parse_any_format(std::move(body), extension, format), description.skeleton,
                                description.units, format);
      // A sentence model resamples by time, so a low frame rate makes a clip longer.
      const Preprocessing& preprocessing = description.preprocessing;
      const double frame_count = static_cast<double>(get_frame_count(clip)) *
                                 (clip.fps > 0 ? preprocessing.get_fps() / clip.fps : 1);
      require(preprocessing.frames > 0 || frame_count <= static_cast<double>(max_frames_),
              "the clip has {:.0f} frames at the model's rate, expected at most {}", frame_count,
              max_frames_);
      if (get_flag(query, "keypoints")) preview = serialize_keypoints(clip.joints, description.skeleton);
      return clip;
    });
    Json response = to_json(prediction, recognizer->network().is_for_sentences());
    response["path"] = get_parameter(query, "name");
    for (const auto& item : preview.items()) response[item.key()] = std::move(item.value());
    return response;
  }

  Json open_stream(const Query& query) {
    const auto recognizer = get_model();
    return {{"id", streams.open(recognizer->with_format(parse_format(query, *recognizer)))}};
  }

  struct PushResult {
    Json body;
    int status;
  };

  /// An invalid line is reported and skipped, so that no sign from the other lines is lost. A stream that has
  /// timed out takes no more frames, but returns its pending signs.
  PushResult push(const std::string& id, std::string_view lines, bool is_last) {
    const auto [entry, has_timed_out] = streams.find(id);
    const std::unique_lock in_use(entry->in_use, std::try_to_lock);
    if (!in_use) throw HttpError(409, "the stream's last request has not been answered yet");
    if (std::ranges::count(lines, '\n') > max_frames_)
      throw HttpError(413, std::format("the body has more than {} lines", max_frames_));
    Json response{{"signs", Json::array()}};
    const auto add_sign = [&](const Sign& sign) { response["signs"].push_back(to_json(sign)); };
    const auto add_error = [&](std::int64_t line_number, const Error& error) {
      response.emplace("error", std::format("line {}: {}", line_number, error.what()));  // only the first
      response["skipped"] = response.value("skipped", 0) + 1;
    };
    workers.run([&] {
      std::ispanstream input(lines);
      if (!has_timed_out) api::push_frame_lines(entry->stream, input, {add_sign, add_error});
      if (is_last || has_timed_out) std::ranges::for_each(entry->stream.finish(), add_sign);
    });
    if (is_last || has_timed_out) streams.close(id);
    response["frames"] = entry->stream.frames();
    const bool is_gone = has_timed_out && (!is_last || response["signs"].empty());
    if (is_gone) response["error"] = streams.describe_absence();
    const int status = is_gone ? 404 : response.contains("error") ? 400 : 200;
    return {std::move(response), status};
  }

 private:
  std::shared_ptr<const Recognizer> get_model() {
    const std::scoped_lock lock(mutex_);
    return model_;
  }

  static std::string get_parameter(const Query& query, const char* key,
                                   const std::string& default_value = "") {
    const auto match = query.find(key);
    return match == query.end() ? default_value : match->second;
  }
  static bool get_flag(const Query& query, const char* key, bool default_value = false) {
    const std::string value = to_lower_case(get_parameter(query, key, default_value ? "true" : "false"));
    require_one_of(key, value, {"true", "false", "1", "0"});
    return value == "true" || value == "1";
  }

  static double get_number(const Query& query, const char* key) {
    const std::string source = get_parameter(query, key);
    double value = 0;
    const auto [end, error] = std::from_chars(source.data(), source.data() + source.size(), value);
    require(error == std::errc{} && end == source.data() + source.size(), "{} is \"{}\", expected a number",
            key, source);
    return value;
  }

  /// The server's default format, overridden by `query`.
  static ClipFormat parse_format(const Query& query, const Recognizer& recognizer) {
    for (const auto& entry : query)
      require_one_of("a parameter", entry.first,
                     {"layout", "channels", "frame_size", "mirrored", "name", "keypoints", "fps", "units",
                      "axes", "missing"});
    ClipFormat format = recognizer.options().format;
    format.layout = get_parameter(query, "layout", format.layout);
    format.channels = get_parameter(query, "channels", format.channels);
    format.units = get_parameter(query, "units", format.units);
    format.axes = get_parameter(query, "axes", format.axes);
    if (query.contains("missing")) format.missing = static_cast<float>(get_number(query, "missing"));
    if (query.contains("fps")) require_in_range("fps", format.fps = get_number(query, "fps"), 1, 1000);
    format.mirrored = get_flag(query, "mirrored", format.mirrored);
    if (query.contains("frame_size"))
      format.frame_size = with_error_context(
          "frame_size", [&] { return FrameSize::parse(get_parameter(query, "frame_size")); });
    return format;
  }

  /// For the page's player. A long clip is subsampled.
  static Json serialize_keypoints(const JointArray& joints, const Skeleton& skeleton) {
    const Index step = ceil_div(get_frame_count(joints), 600);
    Json frames = Json::array();
    for (Index t = 0; t < get_frame_count(joints); t += step) {
      Json& frame = frames.emplace_back(Json::array());
      for (const Point point : std::span(&joints(t, 0), get_joint_count(joints)))
        frame.push_back(is_missing(point) ? Json() : Json{point.x, point.y});
    }
    return {{"frames", get_frame_count(joints)},
            {"step", step},
            {"keypoints", std::move(frames)},
            {"bones", write_settings(skeleton.graph.edges)}};
  }

  std::function<Recognizer()> load_;
  Index max_frames_;
  std::mutex reload_mutex_, mutex_;
  std::shared_ptr<const Recognizer> model_;
};

}  // namespace kinegraph::cli
