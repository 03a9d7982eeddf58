#include "stubs/manifest.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <keyrail/core/suggest.hpp>
#include <keyrail/dispatcher/registry.hpp>

#include "backend_name.hpp"
#include "files.hpp"

namespace keyrail::cli {
namespace {

using Type = Parameter::Type;

const std::vector<std::string> kKeys = {"backend", "cpp_namespace", "class_name", "supported",
                                        "autograd"};

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::contains(names, name);
}

bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

bool is_qualified_name(std::string_view text) {
  const std::size_t colons = text.find("::");
  return is_identifier(text.substr(0, colons)) &&
         (colons == std::string_view::npos || is_qualified_name(text.substr(colons + 2)));
}

std::string text_of(const YAML::Node& node, std::string_view what) {
  check(node.IsScalar(), "expected {} here", what);
  return node.Scalar();
}

Schema existing_schema(const std::string& name) {
  const Operator& op = find_operator(name);
  const Definition& definition = op.definition();
  check(definition.form != Definition::Form::kView, "'{}' is a view, which no backend sees", name);
  if (definition.functional != nullptr)
    fail("'{}' writes to an argument; list '{}' instead", name, definition.functional->name());
  check(definition.lower != nullptr,
        "'{0}' is never offered to a backend, as it is made of other operators; "
        "`keyrail explain {0}` shows them",
        name);
  return op.schema();
}

Schema new_schema(const std::string& text) {
  Schema schema = parse_schema(text);
  for (const Operator* op : all_operators()) {
    check(op->name() != schema.full_name(), "'{}' exists already; list it by its name alone",
          op->name());
  }
  return schema;
}

void check_can_have_kernel(const Schema& schema) {
  for (const auto* list : {&schema.parameters, &schema.returns}) {
    for (const Parameter& each : *list) {
      check(!each.written && !each.aliased && each.type != Type::kTensors &&
                each.type < Type::kDevice,
            "'{}' is never offered to a backend, as it has a {}", schema.full_name(),
            type_name(each));
    }
  }
}

/// Those that `chosen` lists, or without it every tensor.
std::vector<std::string> saved_tensors(const Schema& schema, const YAML::Node& chosen) {
  std::vector<std::string> tensors;
  for (const auto* list : {&schema.parameters, &schema.returns}) {
    for (const Parameter& each : *list) {
      if (each.type == Type::kTensor) tensors.push_back(each.name.empty() ? "result" : each.name);
    }
  }
  if (chosen.IsNull()) return tensors;
  check(chosen.IsSequence(), "expected a list of the tensors to save, such as [self]");
  std::vector<std::string> saved;
  for (const YAML::Node& node : chosen) {
    const std::string& name = saved.emplace_back(text_of(node, "a tensor's name"));
    check(contains(tensors, name), "'{}' has no tensor '{}'{}", schema.full_name(), name,
          did_you_mean(name, tensors));
  }
  return saved;
}

class Reader {
 public:
  explicit Reader(std::string path) : path_(std::move(path)) {}

  Manifest read() {
    for (const auto& item : load()) attempt(item.first, [&] { read_key(item.first, item.second); });
    for (const char* key : {"backend", "cpp_namespace", "class_name"}) {
      if (!contains(keys_, key))
        errors_ += fmt::format("\n{}: the key '{}' is missing", path_, key);
    }
    if (!errors_.empty()) throw ValueError(errors_.substr(1));
    return manifest_;
  }

 private:
  std::string place(const YAML::Mark& mark) const {
    return fmt::format("{}:{}", path_, mark.line + 1);
  }

  YAML::Node load() const try {
    std::vector<YAML::Node> documents = YAML::LoadAll(read_text(path_));
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    check(documents.size() == 1 && documents[0].IsMap(),
          "{}: expected one YAML document, with keys such as 'backend: mychip'", path_);
    return documents[0];
  } catch (const YAML::ParserException& error) {
    fail("{}: {}", place(error.mark), error.msg);
  }

  /// Notes an error and goes on, so that one run shows them all.
  void attempt(const YAML::Node& node, const auto& body) try {
    body();
  } catch (const Error& error) {
    errors_ += fmt::format("\n{}: {}", place(node.Mark()), error.what());
  }

  void read_key(const YAML::Node& name, const YAML::Node& value) {
    const std::string key = text_of(name, "a key");
    check(contains(kKeys, key), "unknown key '{}'{}", key, did_you_mean(key, kKeys));
    check(!contains(keys_, key), "the key '{}' is given twice", key);
    keys_.push_back(key);
    if (key == "backend") {
      manifest_.backend = text_of(value, "the backend's name");
      check_backend_name(manifest_.backend);
    } else if (key == "cpp_namespace") {
      manifest_.cpp_namespace = text_of(value, "a namespace");
      check(is_qualified_name(value.Scalar()), "'{}' is no C++ namespace", value.Scalar());
    } else if (key == "class_name") {
      manifest_.class_name = text_of(value, "a class name");
      check(is_identifier(value.Scalar()), "'{}' is no C++ class name", value.Scalar());
    } else {
      check(value.IsSequence() || value.IsNull(), "'{}' must be a list, such as [relu]", key);
      for (const YAML::Node& item : value)
        attempt(item, [&] { read_operator(item, key == "autograd"); });
    }
  }

  void read_operator(const YAML::Node& item, bool has_derivative) {
    const bool names_saved = has_derivative && item.IsMap() && item.size() == 1;
    const std::string text = text_of(names_saved ? item.begin()->first : item, "an operator");
    const bool is_new = text.contains('(');
    const Schema schema = is_new ? new_schema(text) : existing_schema(text);
    check_can_have_kernel(schema);
    for (const ListedOperator& earlier : manifest_.operators) {
      check(earlier.schema.full_name() != schema.full_name(), "'{}' is {}; see {}",
            schema.full_name(),
            earlier.has_derivative == has_derivative
                ? "listed twice"
                : "in both 'supported' and 'autograd', and 'autograd' alone gives it a kernel too",
            earlier.place);
    }
    manifest_.operators.push_back(
        {schema, place(item.Mark()), is_new, has_derivative,
         saved_tensors(schema, names_saved ? item.begin()->second : YAML::Node())});
  }

  std::string path_;
  Manifest manifest_;
  std::vector<std::string> keys_;
  std::string errors_;
};

}  // namespace

Manifest read_manifest(const std::string& path) { return Reader(path).read(); }

}  // namespace keyrail::cli
