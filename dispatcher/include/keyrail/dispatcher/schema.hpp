// Operator signatures as text, such as "add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1)
// -> Tensor". The code generator reads them with this same parser.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace keyrail {

/// So that a set of arguments fits in a mask.
inline constexpr std::size_t kMaxArguments = 32;

struct Parameter {
  enum class Type : std::uint8_t {
    kTensor,
    kTensors,
    kScalar,
    kInt,
    kInts,
    kFloat,
    kBool,
    kString,
    kDType,
    kDevice,
    kGenerator,
    kFloats,
  };
  /// The first stands for None.
  using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string,
                             std::vector<std::int64_t>>;

  std::string name;
  Type type = Type::kTensor;
  bool optional = false;
  bool written = false;  ///< `Tensor(a!)`
  bool aliased = false;  ///< `Tensor(a)`
  bool keyword_only = false;
  std::optional<Value> default_value;
  bool has_gaps = false;    ///< `Tensor?[]`: some of the tensors may be undefined
  bool has_bools = false;   ///< `bool[]`, which is passed as integers
  std::int64_t length = 0;  ///< `int[2]`: for the reader; the operator checks it
};

struct Schema {
  std::string name;      ///< "add"
  std::string overload;  ///< "Tensor", or empty
  std::vector<Parameter> parameters;
  std::vector<Parameter> returns;  ///< tensors, or one list of them

  std::string full_name() const { return overload.empty() ? name : name + "." + overload; }

  /// One bit for each parameter that `matches`.
  std::uint32_t mask(auto matches) const {
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < parameters.size(); ++i)
      bits |= matches(parameters[i]) ? 1U << i : 0;
    return bits;
  }
  std::uint32_t written_mask() const;
  std::uint32_t scalar_mask() const;
};

/// Throws a ValueError that shows where the text goes wrong.
Schema parse_schema(std::string_view text);

std::string to_string(const Schema& schema);
std::string type_name(const Parameter& parameter);

}  // namespace keyrail
