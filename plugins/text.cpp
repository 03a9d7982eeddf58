#include "text.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <sstream>

namespace keyrail {
namespace {

std::string trimmed(std::string_view text) {
  return boost::trim_copy(std::string(text), std::locale::classic());
}

}  // namespace

std::string normalized(std::string_view name) {
  return boost::to_lower_copy(trimmed(name), std::locale::classic());
}

std::vector<std::string> split_list(std::string_view list, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream{std::string(list)};
  for (std::string piece; std::getline(stream, piece, separator);) pieces.push_back(trimmed(piece));
  std::erase(pieces, "");
  return pieces;
}

std::optional<int> parse_count(std::string_view text) {
  const std::string digits = trimmed(text);
  const char* end = digits.data() + digits.size();
  int count = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, count);
  if (error != std::errc() || stop != end || count < 0) return std::nullopt;
  return count;
}

}  // namespace keyrail
