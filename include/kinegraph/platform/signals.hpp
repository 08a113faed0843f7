#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <initializer_list>

namespace kinegraph::platform {

/// Makes a write to a pipe without a reader fail, instead of killing the process.
inline void ignore_broken_pipes() { static_cast<void>(std::signal(SIGPIPE, SIG_IGN)); }

/// Makes a write beyond `ulimit -f` fail as on a full disk, instead of killing the process.
inline void ignore_file_size_signal() { static_cast<void>(std::signal(SIGXFSZ, SIG_IGN)); }

/// Makes SIGTERM, SIGINT and SIGHUP end standard input, and not the process. A second one ends the process.
inline void end_input_on_stop_signal() {
  struct sigaction action{};
  action.sa_flags = SA_RESTART | SA_RESETHAND;  // a blocked read starts again, on the new descriptor
  action.sa_handler = [](int) { dup2(open("/dev/null", O_RDONLY), STDIN_FILENO); };
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
    struct sigaction previous{};
    if (sigaction(signal, nullptr, &previous) == 0 && previous.sa_handler != SIG_IGN)
      sigaction(signal, &action, nullptr);
  }
}

/// Delivers SIGTERM, SIGINT and SIGHUP synchronously. Construct it before any thread starts, so that all
/// threads inherit its signal mask.
class SignalWaiter {
 public:
  enum class Request : std::uint8_t { stop, reload };

  SignalWaiter() {
    sigemptyset(&signals_);
    for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals_, signal);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  Request wait_for_request() const {
    int signal = 0;
    return sigwait(&signals_, &signal) == 0 && signal == SIGHUP ? Request::reload : Request::stop;
  }

  static void request_stop() { kill(getpid(), SIGTERM); }

 private:
  sigset_t signals_{};
};

}  // namespace kinegraph::platform
