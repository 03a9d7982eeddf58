// The samples that the operator table gives, and those that follow from an operator's kind.
#pragma once

#include <optional>

#include "samples/sample.hpp"

namespace keyrail::conform {

struct Row {
  /// "add_Tensor": how its cases are named, since a dot ends the name of a suite.
  std::string identifier() const;

  const Operator* op;
  bool is_elementwise;
  std::vector<const Operator*> variants;
  std::string data;  ///< its `samples`, `domain` and `bench` keys
};

/// One row per declared operator.
const std::vector<Row>& table();

enum class Breadth {
  kPlain,    ///< each sample of the table once, contiguous
  kLayouts,  ///< and in every layout, with broadcasting, empty and 0-dim shapes
  kAll,      ///< and with special values, and sizes around the edges of vectors and tiles
};

/// From small to large. Tensors are of `dtype` unless the table says otherwise.
std::vector<Sample> samples_of(const Row& row, DType dtype, Breadth breadth, Random& random);

/// A sample that is large enough to time, if there is one.
std::optional<Sample> bench_sample_of(const Row& row, DType dtype, Random& random);

}  // namespace keyrail::conform
