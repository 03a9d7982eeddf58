#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace keyrail {

/// The base of everything Keyrail throws. `what()` reads "operator: cause".
class Error : public std::exception {
 public:
  explicit Error(std::string cause);

  const char* what() const noexcept override { return message_.c_str(); }
  std::string_view cause() const { return std::string_view(message_).substr(cause_start_); }

  /// Names what was running. The outermost caller has the last word: it is what the user wrote.
  void blame(std::string_view name);

 private:
  std::string message_;
  std::size_t cause_start_ = 0;
};

/// A shape, an option or a file's content is wrong.
struct ValueError : Error {
  using Error::Error;
};

/// A dtype, or the type of an argument, is wrong.
struct TypeError : Error {
  using Error::Error;
};

/// An index or a dimension is out of range.
struct IndexError : Error {
  using Error::Error;
};

struct OutOfMemoryError : Error {
  using Error::Error;
};

}  // namespace keyrail
