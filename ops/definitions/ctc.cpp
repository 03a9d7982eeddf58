// Connectionist temporal classification. An alignment walks through 2 * labels + 1 states: each
// label, with a blank before and after it.
#include <keyrail/ops/formula_terms.hpp>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

void check_ctc(const Place& log_probs, const Place& labels, const Place& input_lengths,
               const Place& label_lengths, int64_t blank) {
  check_floating(log_probs);
  check(log_probs.dim() == 3 && labels.dim() == 2, "the shapes {} and {} have the wrong ranks",
        log_probs.sizes(), labels.sizes());
  check(blank >= 0 && blank < log_probs.size(2), "the blank {} is none of the {} classes", blank,
        log_probs.size(2));
  check_tensor(labels, "targets", {log_probs.size(1), labels.size(1)}, int64);
  check_tensor(input_lengths, "input_lengths", log_probs.size(1), int64);
  check_tensor(label_lengths, "target_lengths", log_probs.size(1), int64);
}

/// 0 in the state `at` of each batch element, which is the logarithm of certainty.
Tensor only_in(const Tensor& at, const Tensor& states) {
  const Tensor is_there = arange(states.size(-1), int64, states.device()) == at.unsqueeze(1);
  return where(is_there, 0, full({}, kImpossible, states.dtype(), states.device()));
}

/// [steps, batch, states]: the log-probability of getting from `start` to each state, before that
/// state's own emission counts.
Tensor arrivals(const Tensor& emissions, const Tensor& classes, const Tensor& start) {
  const int64_t states = classes.size(1);
  const Tensor may_skip = classes != constant_pad_nd(classes, {2, 0}).narrow(1, 0, states);
  Tensor reached = only_in(start, emissions);
  Tensors all;
  for (const Tensor& emission : emissions.unbind(0)) {
    const Tensor padded = constant_pad_nd(reached, {2, 0}, kImpossible);
    all.push_back(_log_sum(reached, padded.narrow(1, 1, states),
                           where(may_skip, padded.narrow(1, 0, states), kImpossible)));
    reached = all.back() + emission;
  }
  return stack(all);
}

/// Once its input has ended, an alignment can only rest in its last state. One more step than the
/// longest input brings all of them there, so the lengths need no further thought.
struct Lattice {
  Lattice(const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths,
          const Tensor& label_lengths, int64_t blank)
      : last(2 * label_lengths) {
    const int64_t steps = log_probs.size(0);
    const Device device = log_probs.device();
    classes = full({labels.size(0), 2 * labels.size(1) + 1}, blank, int64, device);
    classes.slice(1, 1, {}, 2).copy_(labels);
    index = classes.expand(join({steps}, classes.sizes()));
    is_running = (arange(steps + 1, int64, device).unsqueeze(1) < input_lengths).unsqueeze(2);
    const Tensor given = widen(log_probs.gather(2, index)).clamp_min(kImpossible);
    emissions = where(is_running, constant_pad_nd(given, {0, 0, 0, 0, 0, 1}), only_in(last, given));
    from_start = arrivals(emissions, classes, zeros_like(last));
    likelihood = from_start[steps].gather(1, last.unsqueeze(1));
    is_possible = ~(likelihood < kImpossible / 2);
  }

  Tensor last, classes, index, is_running, emissions, from_start, likelihood, is_possible;
};

Tensor as_lengths(const Tensor& given, std::string_view name, int64_t batch) {
  check<TypeError>(!given.is_floating_point(), "'{}' must hold integers, not {}", name,
                   given.dtype());
  check(given.numel() == batch, "'{}' has {} numbers for a batch of {}", name, given.numel(),
        batch);
  return given.reshape({batch}).to(int64);
}

/// Targets that follow one another in a vector, as rows. The longest sets a shape, so it is read.
Tensor padded_targets(const Tensor& targets, const Tensor& lengths) {
  const Tensor checked = _checked_lengths(lengths, targets.numel(), true);
  const auto total = checked.sum().item<int64_t>();
  check(total == targets.numel(), "the target lengths add up to {}, but there are {} targets",
        total, targets.numel());
  const Tensor starts = (checked.cumsum(0) - checked).to(targets.device()).unsqueeze(1);
  const Tensor offsets = arange(checked.max().item<int64_t>(), int64, targets.device());
  return targets.take((starts + offsets).clamp_max(total - 1));
}

}  // namespace

void shape_of_ctc(Lowering& lowering, const Place& log_probs, const Place& labels,
                  const Place& input_lengths, const Place& label_lengths, int64_t blank) {
  check_ctc(log_probs, labels, input_lengths, label_lengths, blank);
  lowering.add_output({log_probs.size(1)}, log_probs.dtype());
}

void shape_of_ctc_backward(Lowering& lowering, const Place& grad_output, const Place& log_probs,
                           const Place& labels, const Place& input_lengths,
                           const Place& label_lengths, int64_t blank) {
  check_ctc(log_probs, labels, input_lengths, label_lengths, blank);
  check_tensor(grad_output, "grad_output", log_probs.size(1), log_probs.dtype());
  lowering.add_output(log_probs.sizes(), log_probs.dtype());
}

Tensor compose_ctc(const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths,
                   const Tensor& label_lengths, int64_t blank) {
  const Lattice lattice(log_probs, labels, input_lengths, label_lengths, blank);
  return where(lattice.is_possible, -lattice.likelihood, kInfinity)
      .squeeze(1)
      .to(log_probs.dtype());
}

Tensor compose_ctc_backward(const Tensor& grad_output, const Tensor& log_probs,
                            const Tensor& labels, const Tensor& input_lengths,
                            const Tensor& label_lengths, int64_t blank) {
  const Lattice lattice(log_probs, labels, input_lengths, label_lengths, blank);
  const Tensor from_end = arrivals(lattice.emissions.flip({0, 2}), lattice.classes.flip(1),
                                   lattice.classes.size(1) - 1 - lattice.last)
                              .flip({0, 2});
  const Tensor through = lattice.from_start + lattice.emissions + from_end - lattice.likelihood;
  const Tensor shares = where(lattice.is_running & lattice.is_possible, through, kImpossible).exp();
  const Tensor slopes = shares.slice(0, 0, -1) * -grad_output.unsqueeze(1);
  return slopes.new_zeros(log_probs.sizes())
      .scatter_add_(2, lattice.index, slopes)
      .to(log_probs.dtype());
}

Tensor compose_ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                        const Tensor& target_lengths, int64_t blank, int64_t reduction,
                        bool zero_infinity) {
  check((log_probs.dim() == 2 || log_probs.dim() == 3) && log_probs.numel() > 0,
        "the input must be [steps, batch, classes] or [steps, classes] and not empty, but is {}",
        log_probs.sizes());
  check_floating(log_probs);
  const Tensor x = widen(log_probs.dim() == 3 ? log_probs : log_probs.unsqueeze(1));
  const int64_t batch = x.size(1);
  check(targets.dim() == 1 || (targets.dim() == 2 && targets.size(0) == batch),
        "targets of shape {} do not fit a batch of {}", targets.sizes(), batch);
  check<TypeError>(!targets.is_floating_point(), "the targets must be integers, not {}",
                   targets.dtype());
  const Device device = x.device();
  const Tensor given = as_lengths(target_lengths, "target_lengths", batch);
  const Tensor rows = targets.dim() == 2 ? targets : padded_targets(targets, given);
  const Tensor lengths = _checked_lengths(given, rows.size(1), true).to(device);
  const Tensor steps =
      _checked_lengths(as_lengths(input_lengths, "input_lengths", batch), x.size(0), false)
          .to(device);
  const Tensor is_label = arange(rows.size(1), int64, device) < lengths.unsqueeze(1);
  const Tensor labels = _checked_labels(where(is_label, rows.to(device, int64), 0), 0, x.size(2));

  Tensor losses = _with_ctc_convention(_ctc_forward(x, labels, steps, lengths, blank), x, steps);
  if (zero_infinity) losses = where(losses == kInfinity, 0, losses);
  if (reduction == Reduction::kMean) losses = losses / lengths.clamp_min(1);
  if (log_probs.dim() == 2) losses = losses.squeeze(0);
  return reduce_loss(losses, reduction).to(log_probs.dtype());
}

}  // namespace keyrail
