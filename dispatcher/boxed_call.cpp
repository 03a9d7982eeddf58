// Matches loose arguments to a schema.
#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/core/suggest.hpp>
#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/dispatcher/schema.hpp>

namespace keyrail {
namespace {

using Kind = Arg::Kind;
using Type = Parameter::Type;

struct DefaultToArg {
  Arg operator()(std::monostate /*none*/) const { return {}; }
  Arg operator()(const std::string& text) const { return std::string_view(text); }
  Arg operator()(const std::vector<int64_t>& list) const { return IntList(list); }
  Arg operator()(auto number) const { return number; }
};

std::string_view kind_name(Kind kind) {
  constexpr std::string_view kNames[] = {"None",   "Tensor",    "Tensor[]", "bool", "int",
                                         "float",  "complex",   "int[]",    "str",  "ScalarType",
                                         "Device", "Generator", "float[]"};
  return kNames[static_cast<int>(kind)];
}

/// `single` keeps a lone int that stands for a list.
Arg coerce(const Arg& arg, const Parameter& parameter, int64_t& single) {
  const Kind kind = arg.kind();
  if (kind == Kind::kNone && parameter.optional) return arg;
  if (parameter.type == Type::kScalar && arg.is_number()) return arg;
  if (parameter.type == Type::kFloat && kind == Kind::kInt) return arg.scalar().to<double>();
  if (parameter.type == Type::kDevice && kind == Kind::kString) return Device(arg.string());
  if (parameter.type == Type::kInts && kind == Kind::kInt) return IntList(single = arg.integer());
  const std::string wanted = type_name({.name = {}, .type = parameter.type, .default_value = {}});
  check<TypeError>(kind != Kind::kNone && kind_name(kind) == wanted, "'{}' must be {}, not {}",
                   parameter.name, type_name(parameter), kind_name(kind));
  check(parameter.has_gaps || std::ranges::all_of(arg.tensors(), &TensorHandle::defined),
        "a tensor of '{}' is undefined", parameter.name);
  return arg;
}

std::size_t position_of(std::string_view keyword, const std::vector<Parameter>& parameters) {
  const auto found = std::ranges::find(parameters, keyword, &Parameter::name);
  if (found != parameters.end()) return found - parameters.begin();
  std::vector<std::string> known;
  known.reserve(parameters.size());
  for (const Parameter& parameter : parameters) known.push_back(parameter.name);
  fail<TypeError>("there is no parameter '{}'{}", keyword, did_you_mean(keyword, known));
}

Args bind(const Schema& schema, Span<Arg> positional, Span<Keyword> keywords, int64_t* singles) {
  const std::vector<Parameter>& parameters = schema.parameters;
  const std::size_t most = std::ranges::count(parameters, false, &Parameter::keyword_only);
  check<TypeError>(positional.size() <= most, "takes {} positional arguments, but got {}", most,
                   positional.size());
  Args args = positional;
  args.resize(parameters.size());
  std::uint64_t given = (1ULL << positional.size()) - 1;
  for (const Keyword& keyword : keywords) {
    const std::size_t i = position_of(keyword.name, parameters);
    check<TypeError>((given >> i & 1) == 0, "'{}' is given twice", keyword.name);
    given |= 1ULL << i;
    args[i] = keyword.value;
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if ((given >> i & 1) != 0) {
      args[i] = coerce(args[i], parameters[i], singles[i]);
    } else if (parameters[i].default_value) {
      args[i] = default_argument(parameters[i]);
    } else {
      fail<TypeError>("'{}' is missing", parameters[i].name);
    }
  }
  return args;
}

}  // namespace

Arg default_argument(const Parameter& parameter) {
  return parameter.default_value ? std::visit(DefaultToArg(), *parameter.default_value) : Arg();
}

Results call(const Operator& op, Span<Arg> args, Span<Keyword> keywords) {
  int64_t singles[kMaxArguments];
  Args bound;
  try {
    bound = bind(op.schema(), args, keywords, singles);
  } catch (Error& error) {
    error.blame(op.name());
    throw;
  }
  Results results;
  op.call(bound, results);
  if (results.empty() && !op.schema().returns.empty()) {
    for_each_bit(op.definition().written, [&](int i) { results.append(bound[i].tensors()); });
  }
  return results;
}

}  // namespace keyrail
