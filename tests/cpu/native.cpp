#include "cpu/native.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace keyrail::test {
namespace {

Outcome call(const Plugin& plugin, const char* name, std::vector<Argument> arguments,
             std::vector<Array>& outputs) {
  std::vector<kr_buffer> buffers;
  const auto bring = [&](Array& array) {
    buffers.push_back(array.buffer());
    return kr_layout{array.sizes().data(), const_cast<std::int64_t*>(array.strides().data()),
                     static_cast<std::int32_t>(array.sizes().size()), array.dtype()};
  };
  std::vector<kr_argument> raw;
  for (Argument& argument : arguments) {
    kr_argument& each = raw.emplace_back(kr_argument{});
    if (auto* array = std::get_if<Array>(&argument)) {
      each.kind = KR_ARGUMENT_TENSOR;
      each.slot = static_cast<std::int32_t>(buffers.size());
      each.tensor = bring(*array);
    } else if (const auto* integer = std::get_if<std::int64_t>(&argument)) {
      each.kind = KR_ARGUMENT_INTEGER;
      each.value.integer = *integer;
    } else if (const auto* real = std::get_if<double>(&argument)) {
      each.kind = KR_ARGUMENT_REAL;
      each.value.real = *real;
    } else if (const auto* integers = std::get_if<Sizes>(&argument)) {
      each.kind = KR_ARGUMENT_INTEGERS;
      each.value.integer = std::ssize(*integers);
      each.integers = integers->data();
    }
  }
  const auto first_output = static_cast<std::int32_t>(buffers.size());
  std::vector<kr_layout> layouts;
  for (Array& output : outputs) layouts.push_back(bring(output));
  const kr_call raw_call{sizeof(kr_call),
                         name,
                         raw.data(),
                         layouts.data(),
                         static_cast<std::int32_t>(raw.size()),
                         static_cast<std::int32_t>(layouts.size()),
                         first_output,
                         0};
  kr_prepared prepared{sizeof(kr_prepared), nullptr, 0};
  const kr_status status = plugin.table().prepare_operator(plugin.device(), &raw_call, &prepared);
  return status.code == KR_OK ? plugin.launch(prepared, buffers, nullptr)
                              : Outcome{status.code, ""};
}

}  // namespace

Array random_tensor(const Sizes& sizes) {
  return Array(KR_FLOAT32, KR_ROLE_INPUT, sizes, random_strides(sizes)).fill_reals(-1, 1);
}

Array zeros(const Sizes& sizes, kr_dtype dtype) {
  return Array(dtype, KR_ROLE_OUTPUT, sizes, random_strides(sizes)).fill(0, 0);
}

Sizes channels_last_strides(Sizes sizes) {
  std::rotate(sizes.begin() + 1, sizes.begin() + 2, sizes.end());
  Sizes strides = dense_strides(sizes);
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return strides;
}

void expect_native(const char* name, const std::vector<Argument>& arguments,
                   const std::vector<Array>& outputs, double tolerance) {
  for (std::size_t isa = 0; isa < plugins().size(); ++isa) {
    std::vector<Array> actual = outputs;
    for (Array& output : actual) {
      for_each_position(output.sizes(), [&](const Sizes& position) {
        output.set(output.offset_of(position), {.integer = -1});  // as a float, NaN
      });
    }
    const Outcome outcome = call(plugins()[isa], name, arguments, actual);
    ASSERT_EQ(outcome.code, KR_OK) << name << ": " << outcome.message;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      ASSERT_EQ(actual[i].difference(outputs[i], 0, tolerance), "")
          << name << ", instruction set " << isa << ", output " << i << " of sizes "
          << testing::PrintToString(outputs[i].sizes());
    }
  }
}

}  // namespace keyrail::test
