#pragma once

#include <algorithm>
#include <cctype>
#include <keyrail/core/check.hpp>

namespace keyrail::cli {

/// Such a name is safe in a file name, a device list, TOML, CMake and a C++ string.
inline void check_backend_name(std::string_view name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '-'; };
  check(!name.empty() && std::isalpha(static_cast<unsigned char>(name[0])) != 0 &&
            std::ranges::all_of(name, is_plain),
        "'{}' cannot name a backend: use a letter, then letters, digits, '_' or '-'", name);
}

}  // namespace keyrail::cli
