#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/schema.hpp>

namespace keyrail {
namespace {

using Type = Parameter::Type;

constexpr std::array<std::string_view, 12> kTypeNames = {
    "Tensor", "Tensor[]", "Scalar",     "int",    "int[]",     "float",
    "bool",   "str",      "ScalarType", "Device", "Generator", "float[]"};

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  Schema schema() {
    Schema schema;
    schema.name = word();
    if (accept(".")) schema.overload = word();
    expect("(");
    bool keyword_only = false;
    list(")", [&] {
      if (accept("*")) {
        keyword_only = true;
        return;
      }
      Parameter next = parameter();
      next.keyword_only = keyword_only;
      require(!next.name.empty(), "a name");
      require(!std::ranges::contains(schema.parameters, next.name, &Parameter::name), "a new name");
      require(schema.parameters.size() < kMaxArguments, "at most 32 parameters");
      schema.parameters.push_back(std::move(next));
    });
    expect("->");
    const auto read_return = [&] {
      schema.returns.push_back(parameter());
      require(schema.returns.back().type <= Type::kTensors, "only tensors to be returned");
    };
    accept("(") ? list(")", read_return) : read_return();
    peek();
    require(rest_.empty(), "the end");
    return schema;
  }

 private:
  Parameter parameter() {
    Parameter result;
    std::string type = word();
    if (accept("(")) {
      word();
      result.written = accept("!");
      result.aliased = !result.written;
      expect(")");
    }
    result.has_gaps = type == "Tensor" && accept("?[");
    if (result.has_gaps || accept("[")) {
      if (peek() != ']') result.length = number<int64_t>();
      expect("]");
      result.has_bools = type == "bool";
      type = result.has_bools ? "int[]" : type + "[]";
    }
    const auto* known = std::ranges::find(kTypeNames, type);
    require(known != kTypeNames.end(), "a known type instead of " + type);
    result.type = static_cast<Type>(known - kTypeNames.begin());
    require(result.type <= Type::kTensors || !(result.written || result.aliased), "a tensor");
    result.optional = accept("?");
    if (is_word_character(peek())) result.name = word();
    if (accept("=")) result.default_value = value(result);
    return result;
  }

  Parameter::Value value(const Parameter& parameter) {
    if (parameter.optional && accept("None")) return {};
    switch (parameter.type) {
      case Type::kBool:
        if (accept("True")) return true;
        expect("False");
        return false;
      case Type::kInt: return number<int64_t>();
      case Type::kFloat: return number<double>();
      case Type::kScalar: {
        peek();
        const std::string_view token = rest_.substr(0, rest_.find_first_of(",)"));
        if (token.find_first_of(".e") != std::string_view::npos) return number<double>();
        return number<int64_t>();
      }
      case Type::kString: {
        expect("'");
        std::string text = word();
        expect("'");
        return text;
      }
      case Type::kInts: {
        std::vector<int64_t> values;
        const auto read = [&] { values.push_back(number<int64_t>()); };
        accept("[") ? list("]", read) : read();
        return values;
      }
      default: reject("None as the default of an optional parameter");
    }
  }

  template <class T>
  T number() {
    peek();
    T value{};
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    require(error == std::errc(), "a number");
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  void list(std::string_view closer, auto read_item) {
    if (accept(closer)) return;
    do {
      read_item();
    } while (accept(","));
    expect(closer);
  }

  static bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

  std::string word() {
    require(is_word_character(peek()), "a word");
    std::string result(rest_.begin(), std::ranges::find_if_not(rest_, is_word_character));
    rest_.remove_prefix(result.size());
    return result;
  }

  char peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.empty() ? '\0' : rest_.front();
  }

  bool accept(std::string_view token) {
    peek();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) { require(accept(token), fmt::format("'{}'", token)); }

  void require(bool condition, std::string_view wanted) const {
    if (!condition) reject(wanted);
  }

  [[noreturn]] void reject(std::string_view wanted) const {
    fail("expected {} at column {} of the schema \"{}\"", wanted, text_.size() - rest_.size() + 1,
         text_);
  }

  std::string_view text_;
  std::string_view rest_;
};

struct ValueText {
  std::string operator()(std::monostate /*none*/) const { return "None"; }
  std::string operator()(bool value) const { return value ? "True" : "False"; }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const { return fmt::format("{:#}", value); }
  std::string operator()(const std::string& value) const { return fmt::format("'{}'", value); }
  std::string operator()(const std::vector<int64_t>& values) const { return to_string(values); }
};

std::string list_text(const std::vector<Parameter>& parameters) {
  std::string text;
  bool keyword_only = false;
  for (const Parameter& parameter : parameters) {
    if (!text.empty()) text += ", ";
    if (parameter.keyword_only && !std::exchange(keyword_only, true)) text += "*, ";
    text += type_name(parameter);
    if (!parameter.name.empty()) text += " " + parameter.name;
    if (parameter.default_value) text += "=" + std::visit(ValueText(), *parameter.default_value);
  }
  return text;
}

}  // namespace

std::uint32_t Schema::written_mask() const {
  return mask([](const Parameter& parameter) { return parameter.written; });
}

std::uint32_t Schema::scalar_mask() const {
  return mask([](const Parameter& parameter) { return parameter.type == Type::kScalar; });
}

Schema parse_schema(std::string_view text) { return Parser(text).schema(); }

std::string type_name(const Parameter& parameter) {
  std::string name(kTypeNames[static_cast<int>(parameter.type)]);
  if (parameter.has_bools) name = "bool[]";
  if (parameter.has_gaps) name = "Tensor?[]";
  if (parameter.length != 0) name.insert(name.size() - 1, std::to_string(parameter.length));
  if (parameter.written || parameter.aliased) {
    name.insert(kTypeNames[0].size(), parameter.written ? "(a!)" : "(a)");
  }
  return parameter.optional ? name + "?" : name;
}

std::string to_string(const Schema& schema) {
  const std::string returns = list_text(schema.returns);
  return fmt::format("{}({}) -> {}", schema.full_name(), list_text(schema.parameters),
                     schema.returns.size() == 1 ? returns : "(" + returns + ")");
}

}  // namespace keyrail
