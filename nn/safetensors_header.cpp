#include "safetensors_header.hpp"

#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/core/tensor_impl.hpp>
#include <nlohmann/json.hpp>

namespace keyrail::safetensors {
namespace {

using Json = nlohmann::json;

constexpr const char* kMetadataKey = "__metadata__";

/// In the order of kAllDTypes. The format has no complex128.
constexpr std::string_view kDTypeNames[] = {"BOOL", "U8",   "I8",  "I16", "I32", "I64",
                                            "F16",  "BF16", "F32", "F64", "C64"};
static_assert(std::size(kDTypeNames) + 1 == std::size(kAllDTypes));

std::string_view dtype_name(const Entry& entry) {
  check<TypeError>(entry.dtype != complex128,
                   "tensor '{}' is complex128, which the format lacks; save its view_as_real",
                   entry.name);
  return kDTypeNames[std::ranges::find(kAllDTypes, entry.dtype) - kAllDTypes];
}

int64_t bytes_of(const Entry& entry) { return byte_count(element_count(entry.sizes), entry.dtype); }

const Json& field(const Json& description, const char* key) {
  check(description.contains(key), "it has no '{}'", key);
  return description[key];
}

Dims counts_in(const Json& description, const char* key) {
  const Json& list = field(description, key);
  const auto is_count = [](const Json& item) {
    return item.is_number_unsigned() && item.get<int64_t>() >= 0;
  };
  check(list.is_array() && std::all_of(list.begin(), list.end(), is_count),
        "its '{}' is not a list of whole numbers from 0 up", key);
  Dims counts;
  for (const Json& item : list) counts.push_back(item);
  return counts;
}

DType dtype_in(const Json& description) {
  const Json& name = field(description, "dtype");
  check(name.is_string(), "its 'dtype' is not a string");
  const auto* found = std::ranges::find(kDTypeNames, name.get<std::string>());
  check(found != std::end(kDTypeNames), "its dtype {} is not supported", name.dump());
  return kAllDTypes[found - kDTypeNames];
}

struct PlacedEntry {
  Entry entry;
  std::pair<int64_t, int64_t> range;
};

PlacedEntry decode_entry(const std::string& name, const Json& description) try {
  const Entry entry{name, dtype_in(description), counts_in(description, "shape")};
  const Dims offsets = counts_in(description, "data_offsets");
  check(offsets.size() == 2 && offsets[1] - offsets[0] == bytes_of(entry),
        "{} {} takes {} bytes, but its data_offsets are {}", entry.dtype, entry.sizes,
        bytes_of(entry), offsets);
  return {entry, {offsets[0], offsets[1]}};
} catch (const Error& error) {
  fail("tensor '{}': {}", name, error.what());
}

}  // namespace

std::string encode(const Header& header) try {
  Json json = Json::object();
  if (!header.metadata.empty()) json[kMetadataKey] = header.metadata;
  int64_t offset = 0;
  for (const Entry& entry : header.entries) {
    check(entry.name != kMetadataKey, "a tensor cannot be called '{}'", kMetadataKey);
    const int64_t begin = std::exchange(offset, offset + bytes_of(entry));
    json[entry.name] = {{"dtype", dtype_name(entry)},
                        {"shape", std::vector(entry.sizes.begin(), entry.sizes.end())},
                        {"data_offsets", {begin, offset}}};
  }
  std::string text = json.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  check(text.size() <= kLargestHeader, "its header would exceed {} bytes", kLargestHeader);
  return text;
} catch (const Json::exception& error) {
  fail("names and metadata must be UTF-8: {}", error.what());
}

Header decode(const std::string& text, int64_t data_bytes) try {
  const Json json = Json::parse(text);
  check(json.is_object(), "the header is not a JSON object");
  Header header;
  std::vector<PlacedEntry> placed;
  for (const auto& [name, value] : json.items()) {
    if (name != kMetadataKey) {
      placed.push_back(decode_entry(name, value));
    } else if (!value.is_null()) {
      value.get_to(header.metadata);
    }
  }
  std::ranges::sort(placed, {}, &PlacedEntry::range);
  int64_t end = 0;
  for (auto& [entry, range] : placed) {
    check(range.first == end, "tensor '{}' begins at {}, but the data before it ends at {}",
          entry.name, range.first, end);
    end = range.second;
    header.entries.push_back(std::move(entry));
  }
  check(end == data_bytes, "the tensors take {} bytes, but the file holds {}{}", end, data_bytes,
        end > data_bytes ? ": it is cut short" : "");
  return header;
} catch (const Json::exception& error) {
  fail("the header is broken: {}", error.what());
}

}  // namespace keyrail::safetensors
