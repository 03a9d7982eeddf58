// Reading what people type.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keyrail {

/// In lower case, without spaces around it.
std::string normalized(std::string_view name);

/// The pieces between separators, trimmed, without the empty ones.
std::vector<std::string> split_list(std::string_view list, char separator);

/// The value of `text` if it is nothing but a number from 0 up.
std::optional<int> parse_count(std::string_view text);

}  // namespace keyrail
