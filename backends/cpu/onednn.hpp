// oneDNN, with the difference between its versions 2 and 3 hidden.
#pragma once

#include <omp.h>

#include <dnnl.hpp>
#include <tuple>

#include "threads.hpp"

namespace keyrail::cpu::onednn {

/// Never destroyed, as kernels may be released during exit.
inline const dnnl::engine& engine() {
  static const auto* const engine = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *engine;
}

/// oneDNN's own scratch memory belongs to the thread that made a primitive; kernels move between
/// threads, so they bring their own.
inline dnnl::primitive_attr attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

/// Describes a `Primitive`. `hint` is the forward description for a backward pass, else empty.
template <class Primitive, class... Hint, class... Arguments>
typename Primitive::primitive_desc describe(const std::tuple<Hint...>& hint,
                                            const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR >= 3
  return {engine(), arguments..., std::get<Hint>(hint)..., attributes()};
#else
  return {typename Primitive::desc(arguments...), attributes(), engine(), std::get<Hint>(hint)...};
#endif
}

/// For float32 and bfloat16.
inline dnnl::memory::data_type type_of(kr_dtype dtype) {
  return dtype == KR_BFLOAT16 ? dnnl::memory::data_type::bf16 : dnnl::memory::data_type::f32;
}

/// Without these instructions oneDNN emulates bfloat16, which is slower than widening it.
inline bool has_bfloat16_instructions() {
  const auto wanted = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_bf16);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) == wanted;
}

/// All that are allowed, or one: a team of any other size would make libgomp end some threads.
inline int threads_for(int64_t work) { return useful_threads(work) > 1 ? allowed_threads() : 1; }

/// A primitive and the memory objects that stand for its arguments.
class Runnable {
 public:
  Runnable() = default;

  /// Runs on as many threads as oneDNN may use now, as its description was made for those.
  explicit Runnable(const dnnl::primitive_desc_base& description)
      : primitive_(description.get()), threads_(omp_get_max_threads()) {
    declare(DNNL_ARG_SCRATCHPAD, description.scratchpad_desc());
    scratch_bytes_ = static_cast<int64_t>(description.scratchpad_desc().get_size());
  }

  int threads() const { return threads_; }
  int64_t scratch_bytes() const { return scratch_bytes_; }

  void declare(int argument, const dnnl::memory::desc& layout) {
    memories_.emplace_back(layout, engine(), nullptr);
    arguments_.push_back({argument, memories_.back().get()});
  }

  /// `data` goes with the scratchpad and then the declared arguments, in order.
  void run(const dnnl::stream& stream, std::initializer_list<const void*> data) const {
    for (std::size_t i = 0; i < memories_.size(); ++i) {
      memories_[i].set_data_handle(const_cast<void*>(data.begin()[i]));
    }
    const ThreadCount threads(threads_);
    // The C++ interface would build a hash table for every call.
    const int count = static_cast<int>(arguments_.size());
    const dnnl_status_t status =
        dnnl_primitive_execute(primitive_.get(), stream.get(), count, arguments_.data());
    if (status == dnnl_out_of_memory) throw std::bad_alloc();
    dnnl::error::wrap_c_api(status, "oneDNN could not run a primitive");
  }

 private:
  dnnl::primitive primitive_;
  int threads_ = 1;
  std::vector<dnnl::memory> memories_;
  std::vector<dnnl_exec_arg_t> arguments_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace keyrail::cpu::onednn
