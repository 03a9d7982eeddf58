#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace keyrail {

/// The end of an error message: "; did you mean 'x'?", or "" if nothing known is close to `word`.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& known);

}  // namespace keyrail
