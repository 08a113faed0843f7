// The ThreadSanitizer driver: sends requests to an in-process server from many threads.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <deque>
#include <future>
#include <iostream>

#include "kinegraph/data/synthetic.hpp"
#include "server/beast.hpp"
#include "server/server.hpp"

namespace kinegraph::cli {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;

constexpr int kClientCount = 8;
constexpr Index kMaxConnections = 4 * Index{kClientCount};

Recognizer make_small_recognizer() {
  const Description description{.architecture = "isolated",
                                .config = Json{{"width", 8}, {"joint_width", 2}},
                                .skeleton = slr52(),
                                .channels = 10,
                                .vocabulary = {"a", "b", "c"}};
  auto model = build_model<Isolated<float>>(description);
  initialise(model, Random(1));
  return Recognizer(Network(std::move(model), description), {.threads = 1});
}

Json serialize_keypoints(const JointArray& clip) {
  Json frames;
  for (Index i = 0; i < std::ssize(clip); ++i)
    frames[i / 52].push_back(Json{clip.data()[i].x, clip.data()[i].y});
  return frames;
}

class Client {
 public:
  Client(Index port, bool keep_alive)
      : endpoint_(asio::ip::address_v4::loopback(), static_cast<asio::ip::port_type>(port)),
        keep_alive_(keep_alive) {}

  void open_connection() { socket_.connect(endpoint_); }

  /// Returns the response body as JSON. Throws unless the status is `expected_status`.
  Json send_request(http::verb method, const std::string& target, std::string body = "",
                    unsigned expected_status = 200) {
    if (!socket_.is_open()) open_connection();
    http::request<http::string_body> request(method, target, 11, std::move(body));
    request.keep_alive(keep_alive_);
    request.prepare_payload();
    http::write(socket_, request);
    http::response<http::string_body> response;
    http::read(socket_, buffer_, response);
    if (!response.keep_alive()) socket_.close();
    require(response.result_int() == expected_status, "{} returned status {}, expected {}: {}", target,
            response.result_int(), expected_status, response.body());
    return Json::parse(response.body(), nullptr, false);
  }

 private:
  asio::io_context io_context_;
  asio::ip::tcp::socket socket_{io_context_};
  asio::ip::tcp::endpoint endpoint_;
  boost::beast::flat_static_buffer<4096> buffer_;
  bool keep_alive_;
};

/// Exercises prediction, streams, reloading and metrics. Throws on an unexpected response.
void run_client(Index port, int client_index) {
  using enum http::verb;
  const Sample clip = resample(synthetic_sign(client_index, Random(1)), 12);
  const Json frames = serialize_keypoints(clip.joints);
  const float expected = make_small_recognizer().predict_all({&clip, 1}).front().probability;
  Client client(port, client_index % 2 == 0);
  for (int iteration = 0; iteration < 8; ++iteration) {
    const float probability = client.send_request(post, "/v1/predict", frames.dump()).at("probability");
    require(probability == expected, "probability is {}, expected {}", probability, expected);
    client.send_request(post, "/v1/predict", "[[", 400);
    const std::string stream_path =
        "/v1/streams/" + client.send_request(post, "/v1/streams", "", 201).value("id", "");
    for (const Json& frame : frames) client.send_request(post, stream_path, frame.dump());
    client.send_request(delete_, stream_path);
    if (iteration % 2 == 0) {
      client.send_request(post, "/v1/model/reload");
    } else {
      client.send_request(get, "/metrics");
    }
  }
}

/// Fills the connection limit with idle connections, and then causes an eviction. Returns the open clients.
std::deque<Client> trigger_eviction(Listener& listener, Index port) {
  while (listener.get_connection_count() > 0) std::this_thread::yield();
  std::deque<Client> clients;
  for (Index i = 0; i < kMaxConnections; ++i) clients.emplace_back(port, true).open_connection();
  while (listener.get_connection_count() < kMaxConnections) std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  clients.emplace_back(port, true).send_request(http::verb::get, "/healthz");
  return clients;
}

int run_test() {
  Server server(make_small_recognizer, {.port = 0, .connections = kMaxConnections}, 3, "");
  const Index port = server.listener.open();
  std::thread listener_thread([&] { server.listener.run(); });
  std::deque<Client> idle_clients;  // open during the shutdown
  int exit_status = 0;
  try {
    std::vector<std::future<void>> results(kClientCount);
    for (int client_index = 0; auto& result : results)
      result = std::async(std::launch::async, run_client, port, client_index++);
    for (auto& result : results) result.get();
    idle_clients = trigger_eviction(server.listener, port);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    exit_status = 1;
  }
  server.listener.close();
  listener_thread.join();
  return exit_status;
}

}  // namespace
}  // namespace kinegraph::cli

int main() { return kinegraph::cli::run_test(); }
