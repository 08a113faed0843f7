// The serve command: starts the server, and turns signals into its calls.

#include <thread>

#include "common_options.hpp"
#include "kinegraph/api/prediction.hpp"
#include "kinegraph/platform/signals.hpp"
#include "server/server.hpp"

namespace kinegraph::cli {
namespace {

struct ServeCommand {
  Path model;
  ServerOptions server_options;
  CommonOptions common;

  void add_options(CLI::App& app) {
    ServerOptions& server = server_options;
    const auto add_limit = [&](const char* name, Index& value, Index low, Index high, const char* help) {
      app.add_option(name, value, help)->check(in_range(low, high))->capture_default_str();
    };
    add_model_argument(app, model);
    app.add_option("--host", server.host, "The address to listen on; any but loopback needs a token")
        ->capture_default_str();
    add_limit("--port", server.port, 0, 65'535, "0 selects a free port");
    app.add_option("--token", server.token, "The bearer token that clients must send")
        ->envname("KINEGRAPH_TOKEN");
    add_limit("--max-body", server.body, 1, 1 << 29, "Bytes in a request's body");
    add_limit("--max-frames", server.frames, 1, kMaxFrames, "Frames in a request");
    add_limit("--max-streams", server.streams, 0, 1 << 20, "Open streams");
    add_limit("--max-queue", server.queue, 1, 1 << 16, "Requests that wait for a thread");
    add_limit("--max-connections", server.connections, 1, 1 << 14, "Open connections");
    add_limit("--timeout", server.timeout, 1, 3600,
              "Seconds in which a client must send its request, or read its response");
    add_limit("--stream-timeout", server.stream_timeout, 1, 86'400,
              "Seconds without a frame, after which a stream is closed");
    common.add_decoding(app);
    common.add_clip_format(app);
    common.add_inference(app);
  }

  int run() const {
    const platform::SignalWaiter signals;
    api::TaskOptions options = common.resolve();
    const int worker_count = std::exchange(options.recognizer.threads, 1);  // each serves its own requests
    Server server([&] { return api::open_recognizer(model, options); }, server_options, worker_count,
#include "page.inc"
    );
    const Index port = server.listener.open();
    const std::string& host = server_options.host;
    std::println("http://{}:{}", host.contains(':') ? "[" + host + "]" : host, port);
    static_cast<void>(std::fflush(stdout));

    const std::jthread signal_handler([&] {
      while (signals.wait_for_request() == platform::SignalWaiter::Request::reload) {
        try {
          server.service.reload();
          print_notice(std::format("Reloaded {}.", model.string()));
        } catch (const std::exception& error) {
          print_error(std::format("reload failed, so the old model stays: {}", error.what()));
        }
      }
      server.listener.close();
    });
    const bool stop_requested = server.listener.run();
    if (!stop_requested) platform::SignalWaiter::request_stop();
    require(stop_requested, "the server can no longer accept connections");
    return 0;
  }
};

}  // namespace

void add_serve_command(const CommandSet& commands) {
  commands.add<ServeCommand>("serve", "Serve a model over HTTP");
}

}  // namespace kinegraph::cli
