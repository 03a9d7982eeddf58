#include "samples/table.hpp"

#include <algorithm>
#include <cmath>
#include <keyrail/dispatcher/registry.hpp>
#include <limits>

#include "samples/reader.hpp"

namespace keyrail::conform {
namespace {

constexpr const char* kRows[] = {
#include <generated/samples.inc>
};

/// Above this many elements a sample is slow on the reference, and gets fewer layouts.
constexpr std::size_t kManyElements = 4000;

std::size_t element_total(Sample sample) {
  std::size_t total = 0;
  for (const TensorInput* tensor : sample.tensors()) total += tensor->array.values.size();
  return total;
}

std::vector<Number> special_values(DType dtype) {
  if (is_floating(dtype))
    return {NAN, INFINITY, -INFINITY, 0, -0.0L, 1, -1, 0.5, -2.5, 100, -100, 1e6, 1e-20};
  return visit_dtype(dtype, []<class T>(T) -> std::vector<Number> {
    using Limits = std::numeric_limits<std::conditional_t<std::is_integral_v<T>, T, int>>;
    // No 0, which would make a whole division fail; ordinary samples have zeros.
    return {Number{Limits::min()} + (Limits::is_signed ? 0 : 1), Number{Limits::max()}, -1, 1,
            0x1p33L + 7};
  });
}

/// Every pair of special values meets in the first two tensors of the case's dtype.
void plant_special_values(Sample& sample, DType dtype) {
  const std::vector<Number> specials = special_values(dtype);
  std::size_t period = 1;
  for (TensorInput* tensor : sample.tensors()) {
    if (tensor->array.dtype != dtype || period > specials.size()) continue;
    std::vector<Number> values = tensor->array.values;
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = specials[i / period % specials.size()];
    tensor->array = {dtype, tensor->array.sizes, values};
    period *= specials.size();
  }
}

/// With a single input it is clear which results a NaN must reach.
bool plant_nan(Sample& sample, Random& random) {
  const std::vector<TensorInput*> tensors = sample.tensors();
  if (tensors.size() != 1 || !is_floating(tensors[0]->array.dtype) ||
      tensors[0]->array.values.empty())
    return false;
  for (const Sample::Input& input : sample.inputs) {
    if (std::holds_alternative<DType>(input)) return false;  // NaN as an integer is unspecified
  }
  tensors[0]->array.values[random() % tensors[0]->array.values.size()] = NAN;
  return true;
}

void add_open_shapes(Reader& reader, const YAML::Node& spec, DType dtype, Breadth breadth,
                     std::vector<Sample>& samples) {
  const auto add = [&](Span<Dims> shapes, Layout layout = Layout::kContiguous) {
    samples.push_back(reader.read(spec, shapes, layout));
  };
  add({Dims{}});
  add({Dims{0, 3}});
  add({Dims{2, 3, 4}, Dims{3, 1}, Dims{}});
  add({Dims{3, 1}, Dims{2, 1, 4}, Dims{4}}, Layout::kTransposed);
  add({Dims{5, 37}, Dims{37}}, Layout::kOffset);
  if (breadth != Breadth::kAll) return;
  add({Dims{13, 13}});
  if (!is_complex(dtype)) plant_special_values(samples.back(), dtype);
  for (const int64_t size : {1, 7, 15, 16, 17, 63, 65, 255, 257, 511, 513, 1025, 4099})
    add({Dims{size}});
  add({Dims{67, 35}}, Layout::kTransposed);
  if (dtype == float32) add({Dims{3, 23003}, Dims{23003}});  // enough for several threads
}

}  // namespace

std::string Row::identifier() const {
  std::string name(op->name());
  std::ranges::replace(name, '.', '_');
  return name;
}

const std::vector<Row>& table() {
  static const std::vector<Row> rows = [] {
    std::vector<Row> result;
    for (const char* text : kRows) {
      const YAML::Node node = YAML::Load(text);
      Row row{&find_operator(node["op"].Scalar()),
              node["elementwise"].as<bool>(),
              {},
              YAML::Dump(node["data"])};
      for (const auto& name : node["variants"])
        row.variants.push_back(&find_operator(name.Scalar()));
      result.push_back(std::move(row));
    }
    return result;
  }();
  return rows;
}

std::vector<Sample> samples_of(const Row& row, DType dtype, Breadth breadth, Random& random) {
  Reader reader(row, dtype, random);
  std::vector<Sample> samples;
  for (const YAML::Node& spec : reader.specs()) {
    const auto read = [&](Layout layout) { return reader.read(spec, {Dims{2, 3, 2}}, layout); };
    Sample plain = read(Layout::kContiguous);
    samples.push_back(plain);
    if (breadth == Breadth::kPlain || plain.tensors().empty()) continue;
    for (const Layout layout : Span<Layout>(kAllLayouts, std::size(kAllLayouts)).drop_first(1)) {
      if (layout == Layout::kChannelsLast || element_total(plain) < kManyElements)
        samples.push_back(read(layout));
    }
    if (row.is_elementwise && !spec[row.op->schema().parameters[0].name]) {
      add_open_shapes(reader, spec, dtype, breadth, samples);
    } else if (breadth == Breadth::kAll && plant_nan(plain, random)) {
      samples.push_back(plain);
    }
  }
  return samples;
}

std::optional<Sample> bench_sample_of(const Row& row, DType dtype, Random& random) {
  Reader reader(row, dtype, random);
  if (!reader.bench_spec() && !row.is_elementwise) return std::nullopt;
  const YAML::Node spec = reader.bench_spec() ? reader.bench_spec() : reader.specs()[0];
  if (!reader.bench_spec() && spec[row.op->schema().parameters[0].name]) return std::nullopt;
  return reader.read(spec, {Dims{1024, 1024}}, Layout::kContiguous);
}

}  // namespace keyrail::conform
