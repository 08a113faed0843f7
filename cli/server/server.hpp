#pragma once

// The HTTP API: maps routes to `Service` calls, and errors to JSON responses.

#include <chrono>

#include "access.hpp"
#include "listener.hpp"
#include "metrics.hpp"
#include "service.hpp"

namespace kinegraph::cli {

struct Route {
  std::string_view name;  ///< the path, and the label in the metrics
  std::array<std::string_view, 2> methods{};
  bool is_public = false;  ///< exempt from access control
};

class Server {
 public:
  Service service;
  Listener listener;

  /// `page` is the HTML for the route "/".
  Server(std::function<Recognizer()> load_model, const ServerOptions& options, int thread_count,
         std::string page)
      : service(std::move(load_model), validate_options(options), thread_count),
        listener(options, {.handle_request = std::bind_front(&Server::handle_request, this),
                           .handle_error = std::bind_front(&Server::handle_protocol_error, this)}),
        token_(options.token),
        page_(std::move(page)) {}

 private:
  static constexpr std::string_view kStreamPrefix = "/v1/streams/";
  static constexpr Route kStreamRoute{.name = "/v1/streams/ID", .methods = {"POST", "DELETE"}};
  static constexpr Route kUnknownRoute{.name = "other"};
  static constexpr std::array kFixedRoutes{
      Route{.name = "/v1/predict", .methods = {"POST"}},
      Route{.name = "/v1/streams", .methods = {"POST"}},
      Route{.name = "/v1/model", .methods = {"GET", "HEAD"}},
      Route{.name = "/v1/model/reload", .methods = {"POST"}},
      Route{.name = "/metrics", .methods = {"GET", "HEAD"}},
      Route{.name = "/healthz", .methods = {"GET", "HEAD"}, .is_public = true},
      Route{.name = "/", .methods = {"GET", "HEAD"}, .is_public = true}};

  static ServerOptions validate_options(ServerOptions options) {
    require(is_loopback_host(options.host) || !options.token.empty(),
            "--host {} is not a loopback address, so it requires a token: set KINEGRAPH_TOKEN", options.host);
    return options;
  }

  static const Route& find_route(std::string_view path) {
    constexpr std::size_t kMaxStreamPathLength = 63;
    const auto* const route = std::ranges::find(kFixedRoutes, path, &Route::name);
    if (route != kFixedRoutes.end()) return *route;
    const bool is_stream = path.starts_with(kStreamPrefix) && path.size() <= kMaxStreamPathLength &&
                           path.find_first_not_of("0123456789abcdef", kStreamPrefix.size()) == path.npos;
    return is_stream ? kStreamRoute : kUnknownRoute;
  }

  static std::string format_methods(const Route& route) {
    const auto& [first, second] = route.methods;
    return second.empty() ? std::string(first) : std::format("{}, {}", first, second);
  }

  static HttpResponse make_json_response(const Json& json, int status = 200) {
    return {.status = status, .content_type = "application/json", .body = dump_json_line(json) + '\n'};
  }

  static HttpResponse make_error_response(const HttpError& error, const Route& route) {
    HttpResponse response = make_json_response({{"error", error.what()}}, error.status);
    if (error.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
    if (error.status == 405) response.headers.emplace_back("Allow", format_methods(route));
    if (error.status == 503) response.headers.emplace_back("Retry-After", "1");
    return response;
  }

  HttpResponse handle_protocol_error(const HttpError& error) {
    metrics_.record_request(std::string(kUnknownRoute.name), error.status, 0);
    return make_error_response(error, kUnknownRoute);
  }

  HttpResponse handle_request(const HttpRequest& request) {
    const auto start = std::chrono::steady_clock::now();
    const Route& route = find_route(request.path);
    HttpResponse response;
    try {
      validate_request(request, route);
      response = dispatch_request(request, route.name);
    } catch (const HttpError& error) {
      response = make_error_response(error, route);
    } catch (const Error& error) {
      response = make_error_response({400, error.what()}, route);
    } catch (const std::bad_alloc&) {
      response = make_error_response({503, "out of memory"}, route);
    } catch (const std::exception& error) {
      response = make_error_response({500, error.what()}, route);
    }
    const std::chrono::duration<double> duration = std::chrono::steady_clock::now() - start;
    metrics_.record_request(std::string(route.name), response.status, duration.count());
    return response;
  }

  /// Runs before the body is read, so a rejected request uses none of the memory budget.
  void validate_request(const HttpRequest& request, const Route& route) const {
    if (!route.is_public) require_access(request, token_);
    if (route.name == kUnknownRoute.name)
      throw HttpError(404, std::format("no route matches the path \"{}\"", request.path));
    if (!std::ranges::contains(route.methods, request.method))
      throw HttpError(405, std::format("method {} is not allowed for {}, expected {}", request.method,
                                       route.name, format_methods(route)));
  }

  HttpResponse dispatch_request(const HttpRequest& request, std::string_view route) {
    std::string body = request.method == "POST" ? request.read_body() : std::string();
    if (route == "/v1/predict") return make_json_response(service.predict(request.query, std::move(body)));
    if (route == "/v1/streams") return make_json_response(service.open_stream(request.query), 201);
    if (route == kStreamRoute.name) {
      const auto [result, status] =
          service.push(request.path.substr(kStreamPrefix.size()), body, request.method == "DELETE");
      return make_json_response(result, status);
    }
    if (route == "/v1/model/reload") service.reload();
    if (route == "/v1/model/reload" || route == "/v1/model")
      return make_json_response(service.get_model_info());
    if (route == "/healthz") return make_json_response({{"status", "ok"}});
    if (route == "/metrics") return {.content_type = "text/plain; version=0.0.4", .body = format_metrics()};
    return {.content_type = "text/html; charset=utf-8",
            .body = page_,
            .headers = {{"Content-Security-Policy",
                         "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
                         "connect-src 'self'; img-src data:; frame-ancestors 'none'"}}};
  }

  std::string format_metrics() {
    return metrics_.format_request_metrics() +
           Metrics::format_scalar("queue_length", "gauge", "Requests queued for a worker thread.",
                                  service.workers.get_queue_length()) +
           Metrics::format_scalar("open_streams", "gauge", "Open streams.", service.streams.count()) +
           Metrics::format_scalar("open_connections", "gauge", "Open connections.",
                                  listener.get_connection_count()) +
           Metrics::format_scalar("model_loads_total", "counter", "Successful model loads.", service.loads);
  }

  std::string token_;
  std::string page_;
  Metrics metrics_;
};

}  // namespace kinegraph::cli
