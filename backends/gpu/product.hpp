#pragma once

#include "emitter.hpp"

namespace keyrail::gpu {

/// A batch of matrix products whose operands are described by code, so that it serves convolution
/// too.
struct Product {
  /// Binds buffers and writes statements, in a scope of their own. It is called once per pass.
  using Code = std::function<void(Pass&)>;

  int64_t batch, rows, columns, depth;
  kr_dtype type;  ///< of the values
  bool is_wide;
  bool left_runs_along_depth;  ///< in memory
  bool right_runs_along_depth;

  // Each sees `batch`, too.
  Code left;    ///< `row` and `depth`; sets `x`, which starts as 0
  Code right;   ///< `depth` and `column`; sets `x`
  Code output;  ///< `row`, `column` and `total0`
};

void plan_product(Plan& plan, const Product& product);

}  // namespace keyrail::gpu
