#include "entry.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/core/suggest.hpp>

#include "text.hpp"

namespace keyrail::codegen {
namespace {

using Kind = Entry::Kind;

const std::vector<std::string> kKeys = {"op",
                                        "view",
                                        "map",
                                        "reduce",
                                        "lower",
                                        "composite",
                                        "shape",
                                        "terms",
                                        "factors",
                                        "crosses_devices",
                                        "promote",
                                        "accepts",
                                        "result",
                                        "coefficients",
                                        "unconverted",
                                        "selects_code",
                                        "derivative",
                                        "fuse_derivative",
                                        "variants",
                                        "with_scalar",
                                        "out_overload",
                                        "samples",
                                        "domain",
                                        "bench",
                                        "zero_dim",
                                        "by_name_only",
                                        "library",
                                        "provider",
                                        "autocast",
                                        "holomorphic",
                                        "empty_dim_reduces"};

Names read_names(const YAML::Node& node) {
  if (!node) return {};
  const auto list = node.as<std::vector<std::string>>();
  return {list.begin(), list.end()};
}

void read_definition(const YAML::Node& node, Entry& entry) {
  const std::pair<const char*, Kind> kinds[] = {{"view", Kind::kView},
                                                {"map", Kind::kMap},
                                                {"reduce", Kind::kReduce},
                                                {"lower", Kind::kLower}};
  for (const auto& [key, kind] : kinds) {
    if (!node[key]) continue;
    check(entry.definition.empty(), "'{}' is a second definition", key);
    entry.kind = kind;
    entry.definition = node[key].as<std::string>();
  }
  entry.composite = node["composite"].as<std::string>("");
  entry.is_library = node["library"].IsDefined();
  check(!entry.is_library || !node["shape"], "'library' is the shape rule already");
  entry.shape = node[entry.is_library ? "library" : "shape"].as<std::string>("");
  entry.provider = node["provider"].as<std::string>("");
  entry.autocast = node["autocast"].as<std::string>("");
  entry.crosses_devices = node["crosses_devices"] && node["crosses_devices"].as<bool>();
  entry.empty_dim_reduces = !node["empty_dim_reduces"] || node["empty_dim_reduces"].as<bool>();
}

void read_derivative(const YAML::Node& node, Entry& entry) {
  entry.fuse_derivative = !node["fuse_derivative"] || node["fuse_derivative"].as<bool>();
  entry.is_holomorphic = !node["holomorphic"] || node["holomorphic"].as<bool>();
  entry.terms = read_names(node["terms"]);
  entry.factors = read_names(node["factors"]);
  const YAML::Node derivative = node["derivative"];
  entry.has_derivative = derivative.IsDefined();
  if (!derivative || (derivative.IsScalar() && derivative.Scalar() == "none")) return;
  check(derivative.IsMap(), "'derivative' must be 'none' or map inputs to formulas");
  for (const auto& item : derivative) {
    Formula& formula = entry.derivative.emplace_back();
    for (const Word& word : words_of(item.first.Scalar())) formula.inputs.push_back(word.text);
    formula.text = item.second.as<std::string>();
  }
}

void read_test_data(const YAML::Node& node, Entry& entry) {
  YAML::Node data(YAML::NodeType::Map);
  const auto check_names = [&](const YAML::Node& values) {
    check(values.IsMap(), "a sample or domain must map parameters to values");
    for (const auto& item : values) {
      check(entry.find(item.first.Scalar()), "there is no parameter '{}'", item.first.Scalar());
    }
  };
  if (node["domain"]) check_names(data["domain"] = node["domain"]);
  if (node["bench"]) check_names(data["bench"] = node["bench"]);
  for (const std::string& name : entry.zero_dim) data["zero_dim"][name] = true;
  if (node["samples"]) {
    data["samples"] = node["samples"];
    for (const auto& sample : node["samples"]) check_names(sample);
  } else {
    check(entry.kind == Kind::kMap || entry.schema.name.starts_with('_'), "'samples' is missing");
  }
  YAML::Emitter emitter;
  emitter << YAML::Flow << data;
  entry.test_data = emitter.c_str();
}

Names default_variants(const Entry& entry) {
  const std::vector<Parameter>& parameters = entry.schema.parameters;
  if (entry.schema.name.starts_with('_') || entry.schema.written_mask() != 0) return {};
  if (entry.kind == Kind::kView || entry.kind == Kind::kComposite) return {};
  const bool has_self = !parameters.empty() && parameters[0].name == "self" &&
                        parameters[0].type == Parameter::Type::kTensor;
  if (entry.kind != Kind::kMap || !has_self) return {"out"};
  return {"in_place", "out", "foreach"};
}

void read_entry(const YAML::Node& node, Entry& entry) {
  check(node.IsMap() && node["op"], "an entry must have the key 'op'");
  Names seen;
  for (const auto& item : node) {
    const std::string& key = item.first.Scalar();
    check(std::ranges::contains(kKeys, key), "unknown key '{}'{}", key, did_you_mean(key, kKeys));
    check(seen.insert(key).second, "the key '{}' is given twice", key);
  }
  entry.schema = parse_schema(node["op"].as<std::string>());
  read_definition(node, entry);
  entry.promote = node["promote"].as<std::string>("");
  entry.accepts = node["accepts"].as<std::string>("");
  entry.result = node["result"].as<std::string>("");
  entry.coefficients = read_names(node["coefficients"]);
  entry.unconverted = read_names(node["unconverted"]);
  entry.zero_dim = read_names(node["zero_dim"]);
  entry.selects_code = read_names(node["selects_code"]);
  read_derivative(node, entry);
  entry.variants = node["variants"] ? read_names(node["variants"]) : default_variants(entry);
  entry.by_name_only = node["by_name_only"] && node["by_name_only"].as<bool>();
  entry.out_overload = node["out_overload"].as<std::string>("");
  if (node["with_scalar"])
    entry.with_scalar = node["with_scalar"].as<decltype(entry.with_scalar)>();
  validate(entry);
  read_test_data(node, entry);
}

}  // namespace

int Entry::position_of(const std::string& name) const {
  return static_cast<int>(find(name) - schema.parameters.data());
}

const Parameter* Entry::find(const std::string& name) const {
  const auto found = std::ranges::find(schema.parameters, name, &Parameter::name);
  return found == schema.parameters.end() ? nullptr : &*found;
}

std::uint32_t Entry::mask_of(const Names& names) const {
  return schema.mask([&](const Parameter& parameter) { return names.contains(parameter.name); });
}

void refuse(const Entry& entry, const std::string& cause) {
  const std::string name = entry.schema.full_name();
  fail("{}:{}: {}{}", entry.file, entry.line, name.empty() ? "" : name + ": ", cause);
}

std::vector<Entry> read_family(const std::filesystem::path& file) {
  std::vector<Entry> entries;
  Entry blank;
  blank.family = file.stem();
  blank.file = file;
  Entry entry = blank;
  try {
    const YAML::Node table = YAML::LoadFile(file);
    check(table.IsSequence(), "the file must hold a list of entries");
    for (const auto& node : table) {
      entry = blank;
      entry.line = node.Mark().line + 1;
      read_entry(node, entry);
      entries.push_back(entry);
    }
  } catch (const YAML::Exception& error) {
    if (!error.mark.is_null()) entry.line = error.mark.line + 1;
    refuse(entry, error.msg);
  } catch (const Error& error) {
    refuse(entry, error.what());
  }
  return entries;
}

}  // namespace keyrail::codegen
