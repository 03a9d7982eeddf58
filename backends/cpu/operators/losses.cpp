// Losses whose work depends on the lengths and labels of each batch element.
#include <keyrail/sdk/error.hpp>
#include <limits>

#include "isa.hpp"
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

int64_t checked_index(int64_t index, int64_t end) {
  if (index < 0 || index >= end) throw sdk::index_error(index, end);
  return index;
}

/// ([grad_output,] log_probs, labels, input_lengths, label_lengths, blank) -> losses or gradient
class Ctc final : public DenseKernel {
 public:
  Ctc(const sdk::Call& call, bool is_backward) : Ctc(call, is_backward, is_backward ? 1 : 0) {}

  void launch(sdk::Launch launch) override {
    const float* scales = scales_.read(launch);
    const float* log_probs = log_probs_.read(launch);
    const auto* labels = labels_.read<int64_t>(launch);
    const auto* input_lengths = input_lengths_.read<int64_t>(launch);
    const auto* label_lengths = label_lengths_.read<int64_t>(launch);
    float* output = output_.data(launch);
    parallel_for(batch_, threads_, [&](Share share) {
      int64_t* classes = classes_.in<int64_t>(launch) + share.thread * most_states();
      for (int64_t n = share.begin; n < share.end; ++n) {
        const CtcJob job{checked_index(input_lengths[n], steps_ + 1),
                         checked_index(label_lengths[n], most_labels_ + 1),
                         classes,
                         {log_probs + n * strides_[1], strides_[0], strides_[2]},
                         {is_backward_ ? output + n * width_ : nullptr, batch_ * width_},
                         is_backward_ ? -scales[n] : 0,
                         room_.in<float>(launch) + share.thread * room_per_thread_};
        for (int64_t s = 0; s < job.states(); ++s)
          classes[s] =
              s % 2 == 0 ? blank_ : checked_index(labels[n * most_labels_ + s / 2], width_);
        for (int64_t t = 0; is_backward_ && t < steps_; ++t)
          std::fill_n(job.gradient.row(t), width_, 0.0F);
        const float loss = isa().ctc(job);
        if (!is_backward_) output[n] = loss;
      }
    });
    output_.write_back(launch);
  }

 private:
  static constexpr int64_t kWorkPerState = 16;

  Ctc(const sdk::Call& call, bool is_backward, int first)
      : is_backward_(is_backward),
        steps_(call.tensor(first).sizes[0]),
        batch_(call.tensor(first).sizes[1]),
        width_(call.tensor(first).sizes[2]),
        most_labels_(call.tensor(first + 1).sizes[1]),
        blank_(call.integer(first + 4)),
        threads_(useful_threads(steps_ * batch_ * most_states() * kWorkPerState)),
        room_per_thread_(CtcJob::room_for(is_backward ? steps_ : 1, most_labels_)),
        room_(reserve_floats(threads_ * room_per_thread_)),
        classes_(reserve(threads_ * most_states() * int64_t{sizeof(int64_t)})),
        scales_(is_backward ? input(call, 0) : Staged()),

        labels_(input(call, first + 1, {}, KR_INT64)),
        input_lengths_(input(call, first + 2, {}, KR_INT64)),
        label_lengths_(input(call, first + 3, {}, KR_INT64)),
        output_(output(call, 0)) {
    // Few of the classes are read, so they are read where they lie.
    const sdk::Tensor given = call.tensor(first);
    const bool is_usable = given.dtype == KR_FLOAT32;
    log_probs_ = is_usable ? Staged(given.slot) : input(call, first);
    strides_ = is_usable ? std::vector(given.strides.begin(), given.strides.end())
                         : dense_strides(given.sizes, row_major(3));
  }

  int64_t most_states() const { return 2 * most_labels_ + 1; }

  bool is_backward_;
  int64_t steps_, batch_, width_, most_labels_, blank_;
  int threads_;
  int64_t room_per_thread_;
  std::vector<int64_t> strides_;
  Region room_, classes_;
  Staged scales_, log_probs_, labels_, input_lengths_, label_lengths_, output_;
};

/// (scores, labels) -> (totals, slopes)
class LabelHinges final : public DenseKernel {
 public:
  explicit LabelHinges(const sdk::Call& call)
      : rows_{call.tensor(0).sizes[0], call.tensor(0).sizes[1]},
        threads_(useful_threads(call.tensor(0).numel() * kUsualLabels)),
        others_(reserve_floats(threads_ * rows_.length)),
        scores_(input(call, 0)),
        labels_(input(call, 1, {}, KR_INT64)),
        totals_(output(call, 0)),
        slopes_(output(call, 1)) {}

  void launch(sdk::Launch launch) override {
    const float* scores = scores_.read(launch);
    const auto* labels = labels_.read<int64_t>(launch);
    parallel_for(rows_.count, threads_, [&](Share share) {
      for (int64_t row = share.begin; row < share.end; ++row) {
        const int64_t first = row * rows_.length;
        totals_.data(launch)[row] =
            total_of(scores + first, labels + first, slopes_.data(launch) + first,
                     others_.in<float>(launch) + share.thread * rows_.length);
      }
    });
    totals_.write_back(launch);
    slopes_.write_back(launch);
  }

 private:
  static constexpr int64_t kUsualLabels = 8;

  float total_of(const float* scores, const int64_t* labels, float* slopes, float* others) const {
    const int64_t classes = rows_.length;
    const std::span listed(
        labels, std::find_if(labels, labels + classes, [](int64_t label) { return label < 0; }));
    std::fill_n(slopes, classes, 0.0F);
    std::copy_n(scores, classes, others);
    for (const int64_t label : listed)
      others[checked_index(label, classes)] = -std::numeric_limits<float>::infinity();
    double total = 0;
    for (const int64_t label : listed) {
      const Hinges found = isa().hinges({classes, others, scores[label] - 1, slopes});
      total += found.total;
      slopes[label] -= found.count;
    }
    return static_cast<float>(total);
  }

  Rows rows_;
  int threads_;
  Region others_;
  Staged scores_, labels_, totals_, slopes_;
};

}  // namespace

sdk::KernelPtr prepare_ctc(const sdk::Call& call) { return std::make_unique<Ctc>(call, false); }

sdk::KernelPtr prepare_ctc_backward(const sdk::Call& call) {
  return std::make_unique<Ctc>(call, true);
}

sdk::KernelPtr prepare_label_hinges(const sdk::Call& call) {
  return std::make_unique<LabelHinges>(call);
}

}  // namespace keyrail::cpu
