#include "pass.hpp"

#include <bit>
#include <cstring>

namespace keyrail::gpu {
namespace {

constexpr const char* kElementTypes[] = {"u8",  "u8",  "i8",  "i16", "i32",
                                         "i64", "u16", "u16", "f32", "f64"};

void write_words(Word* words, kr_dtype type, kr_scalar value) {
  if (sdk::size_of(type) == 8) {
    std::memcpy(words, &value, sizeof value);
  } else {
    *words = type == KR_FLOAT32 ? std::bit_cast<Word>(static_cast<float>(value.real))
                                : static_cast<Word>(value.integer);
  }
}

Text read_words(kr_dtype type, std::size_t word) {
  switch (type) {
    case KR_BOOL: return fmt::format("WORD(FIRST + {}) != 0u", word);
    case KR_INT32: return fmt::format("TO(i32, WORD(FIRST + {}))", word);
    case KR_INT64: return fmt::format("TO(i64, WORDS(FIRST + {}))", word);
    case KR_FLOAT32: return fmt::format("as_f32(WORD(FIRST + {}))", word);
    default: return fmt::format("as_f64(WORDS(FIRST + {}))", word);
  }
}

Text load_as(kr_dtype dtype, int buffer, const Text& offset) {
  const Text at = fmt::format("AT({}, {}, {})", kElementTypes[dtype], buffer, offset);
  switch (dtype) {
    case KR_BOOL: return fmt::format("(TO(u32, {}) != 0u)", at);
    case KR_UINT8: return fmt::format("TO(i32, TO(u32, {}))", at);
    case KR_FLOAT16: return fmt::format("from_f16(TO(u32, {}))", at);
    case KR_BFLOAT16: return fmt::format("as_f32(TO(u32, {}) << 16)", at);
    default: return fmt::format("TO({}, {})", value_type(dtype), at);
  }
}

Text store_as(kr_dtype dtype, int buffer, const Text& offset, const Text& value) {
  Text narrowed = value;
  if (dtype == KR_BOOL) narrowed = fmt::format("({}) ? 1u : 0u", value);
  if (dtype == KR_UINT8) narrowed = fmt::format("TO(u32, {})", value);
  if (dtype == KR_FLOAT16) narrowed = fmt::format("to_f16({})", value);
  if (dtype == KR_BFLOAT16) narrowed = fmt::format("to_bf16({})", value);
  return fmt::format("AT({0}, {1}, {2}) = TO({0}, {3});", kElementTypes[dtype], buffer, offset,
                     narrowed);
}

}  // namespace

/// Fills in what changes from launch to launch.
class Pass::Launcher {
 public:
  Launcher(const Pass& pass, const Source& source, int64_t groups, int64_t rounds)
      : device_(&pass.plan_.device()),
        pipeline_(&device_->pipeline(source)),
        groups_(groups),
        rounds_(rounds),
        first_word_(2 * source.buffer_count),
        round_word_(pass.round_word_),
        may_fail_(pass.may_fail_),
        bindings_(pass.bindings_),
        scalars_(pass.scalars_),
        words_(first_word_),
        accesses_(source.buffer_count) {
    words_.append_range(pass.words_);
    if (may_fail_) accesses_.back() = device_->fault_record();
  }

  void operator()(sdk::Launch launch) {
    for (std::size_t i = 0; i < bindings_.size(); ++i) {
      accesses_[i] = {bindings_[i].operand.locate(launch), bindings_[i].bytes, bindings_[i].writes};
    }
    for (const ScalarWord& scalar : scalars_) {
      write_words(&words_[first_word_ + scalar.word], scalar.type, launch.scalar(scalar.slot));
    }
    for (int64_t round = 0; round < rounds_; ++round) {
      if (round_word_ >= 0) words_[first_word_ + round_word_] = static_cast<Word>(round);
      device_->dispatch(*pipeline_, groups_, accesses_, words_);
    }
    if (may_fail_) device_->expect_fault();
  }

 private:
  Device* device_;
  Pipeline* pipeline_;
  int64_t groups_;
  int64_t rounds_;
  int first_word_;
  int round_word_;
  bool may_fail_;
  std::vector<Binding> bindings_;
  std::vector<ScalarWord> scalars_;
  std::vector<Word> words_;
  std::vector<Access> accesses_;
};

const char* value_type(kr_dtype dtype) {
  return dtype == KR_BOOL ? "bool" : kElementTypes[sdk::widened(dtype)];
}

void Pass::share(kr_dtype type, std::string_view name, int count) {
  shared_ += fmt::format("SHARED {} {}[{}];\n", value_type(type), name, count);
}

Text Pass::index(int64_t value) {
  return constant(is_wide_ ? KR_INT64 : KR_INT32, {.integer = value});
}

Text Pass::constant(kr_dtype type, kr_scalar value) {
  const std::size_t word = words_.size();
  words_.resize(word + (sdk::size_of(type) == 8 ? 2 : 1));
  write_words(&words_[word], type, value);
  head_ += fmt::format("{} word{} = {};\n", value_type(type), word, read_words(type, word));
  return fmt::format("word{}", word);
}

Text Pass::scalar(kr_dtype type, int slot) {
  scalars_.push_back({static_cast<int>(words_.size()), slot, type});
  return constant(type, {});
}

Text Pass::round() {
  round_word_ = static_cast<int>(words_.size());
  return "TO(Index, " + constant(KR_INT32, {}) + ")";
}

int Pass::bind(const Operand& operand, int64_t extent, bool writes) {
  const bool has_kin = sdk::size_of(sdk::widened(operand.dtype)) == 4;
  bindings_.push_back(
      {operand, extent * sdk::size_of(operand.dtype), writes,
       plan_.is_small() && has_kin ? constant(KR_INT32, {.integer = operand.dtype}) : ""});
  return static_cast<int>(bindings_.size()) - 1;
}

Text Pass::load(int buffer, const Text& offset) const {
  const Binding& binding = bindings_[buffer];
  if (binding.dtype_word.empty()) return load_as(binding.operand.dtype, buffer, offset);
  const kr_dtype wide = sdk::widened(binding.operand.dtype);
  Text choice;
  for (kr_dtype dtype = 0; dtype < wide; ++dtype) {
    if (sdk::widened(dtype) == wide)
      choice += fmt::format("{} == {} ? {} : ", binding.dtype_word, dtype,
                            load_as(dtype, buffer, offset));
  }
  return "(" + choice + load_as(wide, buffer, offset) + ")";
}

Text Pass::store(int buffer, const Text& offset, const Text& value) const {
  const Binding& binding = bindings_[buffer];
  if (binding.dtype_word.empty()) return store_as(binding.operand.dtype, buffer, offset, value);
  const kr_dtype wide = sdk::widened(binding.operand.dtype);
  Text choice = fmt::format("{{ {0} stored = TO({0}, {1}); Index where = {2};\n", value_type(wide),
                            value, offset);
  for (kr_dtype dtype = 0; dtype < wide; ++dtype) {
    if (sdk::widened(dtype) != wide) continue;
    choice += fmt::format("if ({} == {}) {} else ", binding.dtype_word, dtype,
                          store_as(dtype, buffer, "where", "stored"));
  }
  return choice + store_as(wide, buffer, "where", "stored") + " }";
}

Text Pass::fail(kr_code code, const Text& message, const Text& first, const Text& second) {
  may_fail_ = true;
  const Word site = plan_.device().register_fault({plan_.operator_name(), code, message});
  return fmt::format("FAIL(RECORD, TO(u32, {}), {}, {})", constant(KR_INT32, {.integer = site}),
                     first, second);
}

int64_t Pass::take_threads(int64_t count) {
  line("Index id = TO(Index, GROUP_ID) * GROUP_SIZE + TO(Index, LOCAL_ID);");
  line("if (id >= {}) return;", index(count));
  return divide_up(count, group_size());
}

void Pass::divide(const Text& dividend, int64_t divisor, const Text& quotient,
                  const Text& remainder) {
  const Text by = index(divisor);
  line("Index {} = {};", remainder, dividend);
  if (is_wide_) {
    line("{} = {} / {};", quotient, remainder, by);
  } else {  // GPUs have no integer division, so multiply by the reciprocal
    const int64_t power = int64_t{1} << std::bit_width(static_cast<std::uint64_t>(divisor - 1));
    const Text fraction = constant(KR_INT32, {.integer = ((power - divisor) << 32) / divisor + 1});
    head_ += fmt::format("i32 {0}_bits = kr_bit_width({0} - 1);\n", by);
    line("{0} = TO(Index, (kr_mulhi(TO(u32, {1}), TO(u32, {2})) + TO(u32, {1})) >> {3}_bits);",
         quotient, remainder, fraction, by);
  }
  line("{} -= {} * {};", remainder, quotient, by);
}

void Pass::unravel(const Text& linear, std::span<const int64_t> sizes, const Text& prefix) {
  line("Index {}0 = {};", prefix, linear);
  for (std::size_t d = sizes.size(); d-- > 1;)
    divide(prefix + "0", sizes[d], prefix + "0", prefix + std::to_string(d));
}

Text Pass::offset(const Text& prefix, std::span<const int64_t> strides) {
  Text sum = "TO(Index, 0)";
  for (std::size_t d = 0; d < strides.size(); ++d)
    sum += fmt::format(" + {}{} * {}", prefix, d, index(strides[d]));
  return sum;
}

std::function<void(sdk::Launch)> Pass::compile(int64_t groups, int64_t rounds) {
  const int buffers = static_cast<int>(bindings_.size()) + (may_fail_ ? 1 : 0);
  const Text names = fmt::format("#define Index {}\n#define FIRST {}\n#define RECORD {}\n",
                                 is_wide_ ? "i64" : "i32", 2 * buffers, bindings_.size());
  return Launcher(
      *this,
      {shared_, names + head_ + body_, buffers, 2 * buffers + static_cast<int>(words_.size())},
      groups, rounds);
}

}  // namespace keyrail::gpu
