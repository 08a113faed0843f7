#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <initializer_list>
#include <utility>

namespace kinegraph::platform {

/// Owns a file descriptor. It is never 0, 1 or 2: if the process was started with one of those closed, `open`
/// reuses the number, and the file would then receive the log.
class Descriptor {
 public:
  /// Takes the result of `open`. A negative `number` gives an invalid descriptor, and preserves errno.
  explicit Descriptor(int number = -1) : number_(number) {
    if (number < 0 || number > STDERR_FILENO) return;
    number_ = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(number);
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_valid()) close(number_);
  }

  bool is_valid() const { return number_ >= 0; }
  int get_number() const { return number_; }

 private:
  int number_;
};

/// Occupies each closed standard descriptor with /dev/null, so that no file takes its number. The access mode
/// is the opposite of the stream's, so reads and writes still fail. Only a program's `main` should call it.
inline void reserve_standard_descriptors() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(number, F_GETFD) < 0 && errno == EBADF)
      static_cast<void>(open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY));
  }
}

}  // namespace kinegraph::platform
