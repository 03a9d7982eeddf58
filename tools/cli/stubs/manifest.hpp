// A backend's list of native kernels and derivatives.
#pragma once

#include <keyrail/dispatcher/schema.hpp>
#include <string>
#include <vector>

namespace keyrail::cli {

struct ListedOperator {
  Schema schema;
  std::string place;  ///< "FILE:LINE"
  bool is_new = false;
  bool has_derivative = false;
  std::vector<std::string> saved;  ///< the tensors that its derivative reads
};

struct Manifest {
  std::string backend;
  std::string cpp_namespace;
  std::string class_name;
  std::vector<ListedOperator> operators;
};

/// Throws one error with a line for each mistake in the file.
Manifest read_manifest(const std::string& path);

}  // namespace keyrail::cli
