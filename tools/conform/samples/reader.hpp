#pragma once

#include <yaml-cpp/yaml.h>

#include <keyrail/dispatcher/schema.hpp>

#include "samples/table.hpp"

namespace keyrail::conform {

/// Turns the samples of one row of the table into values.
class Reader {
 public:
  Reader(const Row& row, DType dtype, Random& random);

  /// An elementwise operator that lists none has one that leaves everything open.
  std::vector<YAML::Node> specs() const;
  YAML::Node bench_spec() const { return data_["bench"]; }

  /// Tensors that `spec` leaves open take `shapes` in turn. If it fixes the layout of any, or a
  /// tensor is written, `layout` gives way.
  Sample read(const YAML::Node& spec, Span<Dims> shapes, Layout layout);

 private:
  Sample::Input read_input(const Parameter& parameter, const YAML::Node& node, IntList open_shape,
                           Layout layout);
  TensorInput read_tensor(const Parameter& parameter, const YAML::Node& node, IntList open_shape,
                          Layout layout);
  Array draw(const Parameter& parameter, DType dtype, IntList shape);

  const Row& row_;
  const YAML::Node data_;
  DType dtype_;
  Random& random_;
};

}  // namespace keyrail::conform
