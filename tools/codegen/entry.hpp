#pragma once

#include <filesystem>
#include <keyrail/dispatcher/schema.hpp>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace keyrail::codegen {

using Names = std::set<std::string>;

/// The gradient of one input, or a tuple of those of several.
struct Formula {
  std::vector<std::string> inputs;
  std::string text;
  std::string fused_operator;  ///< the identifier of the operator that computes it in one kernel
};

/// One operator: an entry of the table, or one derived from it. docs/operators.md gives the keys.
struct Entry {
  enum class Kind { kView, kMap, kReduce, kLower, kComposite };
  enum class Form { kDeclared, kInPlace, kOut, kForeach, kGradient };

  std::string family;
  std::string file;
  int line = 0;

  Schema schema;
  Kind kind = Kind::kComposite;
  std::string definition;  ///< the text under the key of its kind, but for a composite
  std::string composite;
  std::string shape;
  bool crosses_devices = false;
  bool empty_dim_reduces = true;
  bool is_library = false;
  std::string provider;
  std::string autocast;

  std::string promote;
  std::string accepts;
  std::string result;
  Names coefficients;
  Names unconverted;
  Names zero_dim;
  Names wrapping;  ///< the tensor that `with_scalar` has made a number
  Names selects_code;

  bool has_derivative = false;  ///< true for `none`, too
  bool fuse_derivative = true;
  bool is_holomorphic = true;
  std::vector<Formula> derivative;
  Names terms;
  Names factors;

  Names variants;
  bool by_name_only = false;
  std::string out_overload;                        ///< where ATen's name breaks the pattern
  std::map<std::string, std::string> with_scalar;  ///< new operator -> the parameter that changes
  std::string test_data;                           ///< the keys that only tests read, as YAML

  Form form = Form::kDeclared;
  std::string origin;  ///< the full name of the operator that this form was derived from

  bool is_formula() const { return kind == Kind::kMap || kind == Kind::kReduce; }
  int position_of(const std::string& name) const;
  const Parameter* find(const std::string& name) const;
  std::uint32_t mask_of(const Names& names) const;
};

/// Throws an error that begins with the entry's file and line.
[[noreturn]] void refuse(const Entry& entry, const std::string& cause);

std::vector<Entry> read_family(const std::filesystem::path& file);

/// Refuses an entry that contradicts itself.
void validate(const Entry& entry);

/// Adds the scalar, in-place, out=, foreach and gradient operators. Refuses a repeated name.
std::vector<Entry> expand(const std::vector<Entry>& declared);

}  // namespace keyrail::codegen
