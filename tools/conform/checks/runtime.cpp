// The ABI's contract beyond arithmetic: memory, copies, order, streams, threads and errors.
#include <algorithm>
#include <future>
#include <keyrail/ops/ops.hpp>
#include <keyrail/plugins/plugin_device.hpp>

#include "checks/compare.hpp"
#include "samples/survey.hpp"

namespace keyrail::conform {
namespace {

using Bytes = std::vector<unsigned char>;

Bytes random_bytes(std::size_t count, Random& random) {
  Bytes bytes(count);
  std::ranges::generate(bytes, [&] { return static_cast<unsigned char>(random()); });
  return bytes;
}

Tensor random_tensor(Context& context, IntList sizes) {
  return place(Array::random(float32, sizes, -1, 1, context.random), context.device);
}

/// An allocation straight from the plugin.
class RawMemory {
 public:
  RawMemory(Device device, int64_t bytes)
      : device_(device.impl()), bytes_(bytes), handle_(device_.allocate(bytes)) {}
  ~RawMemory() { device_.deallocate(handle_, bytes_); }

  kr_buffer at(int64_t offset) const { return {handle_, offset}; }
  void write(int64_t offset, const Bytes& bytes) const {
    device_.upload(at(offset), bytes.data(), std::ssize(bytes));
  }
  Bytes read(int64_t offset, int64_t count) const {
    Bytes bytes(count);
    device_.download(bytes.data(), at(offset), count);
    return bytes;
  }

 private:
  DeviceImpl& device_;
  int64_t bytes_;
  void* handle_;
};

void check_claims(Context& context) {
  check<NotApplicable>(context.is_strict, "only --strict demands dtypes");
  for (const DType dtype : {float32, int64, bool_}) {
    expect(claims(context.device, dtype), "the backend does not claim {}", dtype);
  }
}

void check_transfers(Context& context) {
  constexpr int64_t kSize = 1 << 20;
  const RawMemory memory(context.device, kSize);
  Bytes model = random_bytes(kSize, context.random);
  memory.write(0, model);
  for (const int64_t count : {1, 2, 3, 4, 7, 64, 255, 4097, 70001}) {
    const auto offset = static_cast<int64_t>(context.random() % (kSize - count)) | 1;
    Bytes part = random_bytes(count, context.random);
    memory.write(offset, part);
    std::ranges::copy(part, model.begin() + offset);
    const Bytes sent = std::exchange(part, Bytes(count));  // `upload` must be done with its source
    expect(memory.read(offset, count) == sent, "{} bytes at offset {} came back changed", count,
           offset);
  }
  expect(memory.read(0, kSize) == model, "an upload changed bytes outside its range");
}

void check_source_is_released(Context& context) {
  const RawMemory memory(context.device, 1 << 22);
  Bytes source = random_bytes(1 << 22, context.random);
  const Bytes sent = source;
  memory.write(0, source);
  std::ranges::fill(source, 0);
  expect(memory.read(0, std::ssize(sent)) == sent, "upload read its source after it had returned");
}

void check_allocations(Context& context) {
  std::vector<std::pair<std::unique_ptr<RawMemory>, Bytes>> held;
  for (const int64_t size : {256, 256, 4096, 1 << 20, 3 << 20, 256}) {
    held.emplace_back(std::make_unique<RawMemory>(context.device, size),
                      random_bytes(size, context.random));
    held.back().first->write(0, held.back().second);
    const auto address = reinterpret_cast<std::uintptr_t>(held.back().first->at(0).handle);
    expect(!context.device.has_host_memory() || address % KR_ALIGNMENT == 0,
           "an allocation is not aligned");
  }
  for (const auto& [memory, bytes] : held) {
    expect(memory->read(0, std::ssize(bytes)) == bytes, "two allocations share memory");
  }
}

void check_out_of_memory(Context& context) {
  try {
    const RawMemory memory(context.device, int64_t{1} << 58);
  } catch (const OutOfMemoryError&) {
    return expect_values(ones({2}, float32, context.device), {1, 1},
                         "after running out of memory, ones");
  }
  fail<Failure>("allocating 2^58 bytes did not fail with KR_OUT_OF_MEMORY");
}

void check_order(Context& context) {
  Tensor x = zeros({20000}, float32, context.device);
  for (int i = 0; i < 40; ++i) {  // each sum reuses the block that the one before has just freed
    x = x + place({float32, {}, {static_cast<Number>(i)}}, context.device);
  }
  expect_values(x, std::vector<Number>(20000, 780), "a chain of dependent kernels and uploads");
}

void check_scalars(Context& context) {
  const Tensor x = zeros({3}, float32, context.device);
  for (int i = 0; i < 5; ++i) x.add_(10 * i);
  expect_values(x, {100, 100, 100}, "after one kernel ran with five different scalars, its target");
}

void check_copies(Context& context) {
  const Array values = Array::random(float32, {5, 3, 7}, -9, 9, context.random);
  for (const Layout layout : Span<Layout>(kAllLayouts, std::size(kAllLayouts)).drop_last(1)) {
    const Tensor there = place(values, context.oracle, layout).to(context.device);
    const Tensor back =
        place({float32, values.sizes, std::vector<Number>(105)}, context.oracle, layout);
    expect_values(back.copy_(there), values.values, "a copy to the device and back");
    expect(gaps_are_intact(back), "a copy wrote between the elements of its target");
  }
}

void check_streams(Context& context) {
  const PluginDevice& plugin = PluginDevice::of(context.device);
  const kr_backend& table = plugin.table();
  check<NotApplicable>(table.create_stream != nullptr, "the backend has no further streams");
  const auto must = [](kr_status status) {
    if (status.code != KR_OK) raise(status);
  };
  void* const device = plugin.handle();
  void* streams[3] = {};
  for (void** stream : {&streams[1], &streams[2]}) must(table.create_stream(device, stream));
  const RawMemory memory(context.device, 1 << 22);
  for (int round = 0; round < 6; ++round) {  // between every two streams, the default one too
    void* const writer = streams[round % 3];
    void* const reader = streams[(round + 1 + round / 3) % 3];
    const Bytes sent = random_bytes(1 << 22, context.random);
    Bytes received(sent.size());
    void* event = nullptr;
    must(table.upload(device, writer, memory.at(0), sent.data(), std::ssize(sent)));
    must(table.record_event(device, writer, &event));
    must(table.wait_event(device, reader, event));
    table.destroy_event(device, event);
    must(table.download(device, reader, received.data(), memory.at(0), std::ssize(sent)));
    must(table.synchronize(device, writer));
    expect(received == sent, "a stream did not wait for an event of another");
  }
  for (void* stream : {streams[1], streams[2]}) table.destroy_stream(device, stream);
}

Tensor mixed_work(const Tensor& images, const Tensor& filters, const Tensor& rows) {
  const Tensor features = conv2d(images, filters, {}, 1, 1).tanh().reshape({-1, 20});
  return features.t().mm(features).new_zeros({3, 20}).index_add_(0, rows, features) +
         features.sum(0);
}

void check_threads(Context& context) {
  std::vector<Tensor> images;
  for (int i = 0; i < 8; ++i) images.push_back(random_tensor(context, {2, 4, 10, 10}));
  const Tensor filters = random_tensor(context, {8, 4, 3, 3});
  const Tensor rows = place(Array::random(int64, {80}, 0, 2, context.random), context.device);
  std::vector<std::future<Tensor>> results;
  for (const Tensor& image : images) {
    // Each thread ends, and so releases its kernels, without waiting for them.
    results.push_back(std::async(std::launch::async, [&] {
      for (int round = 0; round < 4; ++round) mixed_work(image, filters, rows);
      return mixed_work(image, filters, rows);
    }));
  }
  for (std::size_t i = 0; i < images.size(); ++i) {
    expect_values(results[i].get(), fetch(mixed_work(images[i], filters, rows)).values,
                  "a result of one of 8 threads");
  }
}

void check_repeatability(Context& context) {
  const Tensor x = random_tensor(context, {300, 400});
  const Tensor rows = place(Array::random(int64, {300}, 0, 3, context.random), context.device);
  const auto run = [&] {
    return fetch(cat({x.sum().view({1}), x.sum(0),
                      x.new_zeros({4, 400}).index_add_(0, rows, x).flatten()}))
        .values;
  };
  const std::vector<Number> first = run();
  for (int round = 0; round < 3; ++round) expect(run() == first, "the same sums gave other bits");
}

void check_errors(Context& context) {
  const Device device = context.device;
  const Tensor table = random_tensor(context, {5, 3});
  const Array before = fetch(table);
  const auto index = [&](Number value) { return place({int64, {1}, {value}}, device); };
  expect_error(device, {"index 5 ", "size 5"}, [&] { fetch(table.index_select(0, index(5))); });
  expect_error(device, {"index -1 ", "size 5"}, [&] { table.index_select(0, index(-1)); });
  expect_error(device, {"index 1099511627776 "}, [&] { table.index_select(0, index(0x1p40L)); });
  expect_error(device, {"index 4 ", "size 4"}, [&] {
    table.narrow(0, 0, 4).index_add_(0, index(4), ones({1, 3}, float32, device));
  });
  expect_values(table, before.values, "after a write to an index out of range, the tensor");
  expect_error(device, {"floor_divide", "division by zero"},
               [&] { index(1).floor_divide(index(0)); });
  expect_values(index(7) + 1, {8}, "after an error, a sum");
}

[[noreturn]] void check_exit(Context& context) {
  static const Tensor kept = random_tensor(context, {40, 40});
  kept.mm(kept);
  std::exit(0);
}

}  // namespace

void add_runtime_cases(std::vector<Case>& cases) {
  const std::pair<const char*, void (*)(Context&)> checks[] = {
      {"claims", check_claims},
      {"transfers", check_transfers},
      {"upload_source", check_source_is_released},
      {"allocations", check_allocations},
      {"out_of_memory", check_out_of_memory},
      {"order", check_order},
      {"scalars", check_scalars},
      {"copies", check_copies},
      {"streams", check_streams},
      {"threads", check_threads},
      {"repeatability", check_repeatability},
      {"errors", check_errors},
      {"exit", check_exit}};
  for (const auto& [name, run] : checks) {
    // Guards keep freed blocks from being reused, which is what some of these are about.
    cases.push_back({"runtime", name, Case::Weight::kEssential, run, run == check_errors});
  }
}

}  // namespace keyrail::conform
