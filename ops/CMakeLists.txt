set(families
  activation arithmetic creation indexing logic matrix normalization random reduction selection
  training transcendental view window
  collective complex factorization fourier solving
  accumulation distributions elementary order special thresholds
  criteria rearranging vision weights
  distance embedding loss padding pooling recurrent resampling softmax)
list(TRANSFORM families REPLACE ".+" "ops/table/\\0.yaml" OUTPUT_VARIABLE tables)
list(TRANSFORM tables PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE table_paths)
list(TRANSFORM families REPLACE ".+" "${PROJECT_BINARY_DIR}/ops/generated/\\0.cpp"
  OUTPUT_VARIABLE generated_operators)
list(TRANSFORM families REPLACE ".+" "${PROJECT_BINARY_DIR}/autograd/generated/\\0.cpp"
  OUTPUT_VARIABLE generated_derivatives)
set(KEYRAIL_GENERATED_DERIVATIVES ${generated_derivatives} PARENT_SCOPE)

add_custom_command(
  OUTPUT generated/stamp
  BYPRODUCTS
    ${generated_operators} ${generated_derivatives} generated/registration.cpp
    generated/definitions.hpp generated/formulas.hpp generated/reference.md generated/samples.inc
    include/keyrail/ops/functions.hpp include/keyrail/ops/methods.inc
    include/keyrail/ops/operators.hpp
  COMMAND keyrail-codegen ${PROJECT_BINARY_DIR} ${tables}
  COMMAND ${CMAKE_COMMAND} -E touch ${CMAKE_CURRENT_BINARY_DIR}/generated/stamp
  DEPENDS keyrail-codegen ${table_paths}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Generating the operators")
add_custom_target(keyrail_generated DEPENDS generated/stamp)

add_custom_target(keyrail_reference_page DEPENDS keyrail_generated
  COMMAND ${CMAKE_COMMAND} -E copy generated/reference.md ${PROJECT_SOURCE_DIR}/docs/operator-reference.md)

keyrail_add_layer(ops
  SOURCES
    autocast.cpp world.cpp boxing.cpp compare.cpp host_data.cpp indexing.cpp native.cpp print.cpp
    definitions/activation.cpp definitions/attention.cpp definitions/convolution.cpp
    definitions/creation.cpp definitions/foreach.cpp definitions/indexing.cpp
    definitions/joining.cpp definitions/loss.cpp definitions/matrix.cpp
    definitions/normalization.cpp definitions/max_pooling.cpp definitions/random.cpp
    definitions/reduction.cpp definitions/reshape.cpp definitions/view.cpp definitions/window.cpp
    definitions/average_pooling.cpp definitions/blend.cpp definitions/distance.cpp
    definitions/einsum.cpp definitions/embedding.cpp definitions/interpolation.cpp
    definitions/norm_layers.cpp definitions/padding.cpp definitions/recurrent.cpp
    definitions/softmax.cpp
    definitions/complex.cpp definitions/factorization.cpp definitions/fourier.cpp
    definitions/collective.cpp definitions/solving.cpp
    definitions/diagonals.cpp definitions/positions.cpp definitions/rearranging.cpp
    definitions/affine_grid.cpp definitions/box_pooling.cpp definitions/ctc.cpp
    definitions/margin_losses.cpp definitions/packed_sequences.cpp definitions/recurrent_steps.cpp
    definitions/grid_sampling.cpp definitions/weights.cpp
    definitions/items.cpp definitions/repeating.cpp definitions/scattering.cpp
    definitions/searching.cpp
    definitions/distributions.cpp definitions/elementwise.cpp definitions/order_statistics.cpp
    definitions/scans.cpp definitions/segments.cpp definitions/unique.cpp
    program/special/bessel.cpp program/special/elementary.cpp program/special/error_function.cpp
    program/special/gamma.cpp program/special/incomplete_gamma.cpp program/special/zeta.cpp
    program/distributions.cpp program/draw.cpp
    program/builder.cpp program/complex.cpp
    program/functions.cpp program/loop.cpp program/value.cpp
    ${generated_operators} ${CMAKE_CURRENT_BINARY_DIR}/generated/registration.cpp
  ABOVE keyrail_layer_dispatcher)
target_include_directories(keyrail_layer_ops PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(keyrail_layer_ops keyrail_generated)
