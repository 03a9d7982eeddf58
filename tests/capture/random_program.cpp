#include "capture/random_program.hpp"

#include <algorithm>
#include <numeric>

namespace keyrail::test {

RandomProgram::RandomProgram(unsigned seed, Device device)
    : seed_(seed), device_(device), random_(seed), generator_(seed) {
  const int64_t largest = below(16) == 0 ? 48 : 6;  // some cross tiles, threads and size classes
  sizes_ = {1 + below(largest), 2 + below(largest), 2 + below(3)};
  dtype_ = device.backend() == "cpu" && below(3) == 0 ? float64 : float32;
  for (int i = 0; i < 5; ++i) {
    lasting_.push_back(empty(shape(), dtype_, device).uniform_(-1, 1, &generator_));
    if (i < 2) lasting_.back().requires_grad_();
  }
  lasting_.push_back(view(lasting_[2]));
  lasting_.push_back(view(lasting_[2]));
}

double RandomProgram::scalar() {
  const double drawn = 0.013 + static_cast<double>(below(200) - 100) / 101;
  return below(4) == 0 ? static_cast<double>(below(3)) : drawn + 0.037 * call_ * (seed_ % 2);
}

Dims RandomProgram::shape() {
  Dims sizes(below(8) == 0 ? below(4) : 2);
  for (int64_t& size : sizes) size = sizes_[below(3)];
  return sizes;
}

/// Recent ones more often, so that chains form.
Tensor RandomProgram::any() {
  const int64_t count = std::ssize(live_);
  return live_[count - 1 - below(below(2) == 0 ? std::min<int64_t>(3, count) : count)];
}

/// One that broadcasts to the shape of `model`.
Tensor RandomProgram::like(const Tensor& model) {
  for (int attempt = 0; attempt < 12; ++attempt) {
    Tensor x = any();
    if (x.dim() >= 2 && below(2) == 0) x = x.transpose(-1, -2);
    if (x.dim() <= model.dim() && x.sizes() == model.sizes().last(x.dim())) return x;
    if (x.numel() == model.numel()) return x.reshape(model.sizes());
  }
  return full(model.sizes(), scalar(), dtype_, device_);
}

Tensor RandomProgram::view(const Tensor& x) {
  if (x.dim() == 0) return x.unsqueeze(0);
  const int64_t dim = below(x.dim());
  const int64_t size = x.size(dim);
  const int64_t length = 1 + below(size);
  switch (below(8)) {
    case 0: return x.transpose(dim, below(x.dim()));
    case 1: return x.select(dim, below(size));
    case 2: return x.slice(dim, below(size), size, 1 + below(2));
    case 3: return x.narrow(dim, below(size - length + 1), length);
    case 4: return x.narrow(dim, (below(4) + call_) % (size - length + 1), length);
    case 5: return x.dim() < 3 ? x.unsqueeze(0).expand(join({2}, x.sizes())) : x;
    case 6: return x.reshape({-1});
    default: return x.chunk(2, dim).back();
  }
}

Tensor RandomProgram::elementwise(const Tensor& x) {
  const double a = scalar();
  switch (below(14)) {
    case 0: return x.tanh();
    case 1: return x.sigmoid();
    case 2: return x * a;
    case 3: return a - x;
    case 4: return x.clamp(-1.5, a + 0.0171);
    case 5: return x.tanh().exp();
    case 6: return gelu(x);
    case 7: return x.clone();
    case 8: return where(x > a + 0.0171, x, -x);
    case 9: return x + empty_like(x).uniform_(0, 1, &generator_);
    case 10: return x + ((x.detach() > a + 0.0171).to(int8) * 100 * 3).to(dtype_) / 50;
    case 11: return x * arange(x.numel(), dtype_, device_).sin().view(x.sizes());
    case 12: return x.detach();
    default: return x.tanh().square();
  }
}

Tensor RandomProgram::combination(const Tensor& x) {
  const Tensor y = like(x);
  const double a = scalar();
  switch (below(5)) {
    case 0: return x + y;
    case 1: return x * y.tanh();
    case 2: return x.sub(y, a);
    case 3: return x / (y.square() + 1);
    default: return x.addcmul(y.tanh(), like(x), a);
  }
}

Tensor RandomProgram::structural(const Tensor& x) {
  if (x.dim() == 0) return x.expand(shape());
  const int64_t dim = below(x.dim());
  switch (below(11)) {
    case 0: return x.mean();
    case 1: return x.sum(dim, below(2) == 0).tanh();
    case 2: return x - x.mean(dim, true);
    case 3: return x.detach().amax(dim);
    case 4: return x.softmax(dim);
    case 5: return x.numel() < 4096 ? cat({x, like(x).expand(x.sizes())}, dim) : x;
    case 6: return x.cumsum(dim) / x.size(dim);
    case 7: return x.index_select(dim, randint(x.size(dim), {3}, int64, device_, &generator_));
    default: {
      const Tensor weight = like(empty({sizes_[below(3)], x.size(-1)}, dtype_, device_));
      if (weight.dim() != 2 || x.size(-1) > 128) return x;
      const Tensor product = linear(x, weight, like(weight.select(1, 0)).expand({weight.size(0)}));
      return below(2) == 0 ? product.tanh() : product / x.size(-1);
    }
  }
}

Tensor RandomProgram::target() {
  Tensor x = any();
  while (below(2) == 0) x = view(x);
  return x;
}

void RandomProgram::write() {
  const GradModeGuard mode(below(3) == 0);
  const Tensor x = target();
  const Tensor y = like(x);
  const double a = scalar();
  switch (below(7)) {
    case 0: x.add_(y, a); break;
    case 1: x.mul_(y.tanh()); break;
    case 2: x.copy_(y); break;
    case 3: x.copy_(y * a); break;
    case 4: x.fill_(a); break;
    case 5: add_out(x, y.expand(x.sizes()), like(x)); break;
    default: x.tanh_();
  }
}

void RandomProgram::differentiate() {
  const Tensor loss = any().tanh().mean();
  if (!loss.requires_grad()) return;
  if (below(3) == 0) {
    const Tensor slope = autograd::grad({loss}, {lasting_[below(2)]},
                                        {.create_graph = true, .allow_unused = true})[0];
    if (slope.defined()) live_.push_back(slope.tanh());
    return;
  }
  loss.backward({}, below(2) == 0);
  const Tensor& parameter = lasting_[below(2)];
  if (!parameter.grad().defined()) return;
  const NoGradGuard no_grad;
  parameter.sub_(parameter.grad().tanh(), 0.1 * scalar());
  if (below(2) == 0) parameter.set_grad({});
}

void RandomProgram::statement() {
  const int64_t kind = below(40);
  if (kind < 9) return live_.push_back(elementwise(any()));
  if (kind < 18) return live_.push_back(combination(any()));
  if (kind < 24) return live_.push_back(structural(any()));
  if (kind < 28) return live_.push_back(view(any()));
  if (kind < 34) return write();
  if (kind < 37) return differentiate();
  if (kind == 37 && below(2) == 0) return values_read.push_back(any().mean().item<double>());
  if (kind == 38 && below(4) == 0 && call_ % 4 == 3) return live_.push_back(live_.back() * 0.5);
  if (live_.size() > 2) live_.erase(live_.begin() + below(std::ssize(live_)));
}

std::vector<Tensor> RandomProgram::operator()(int call) {
  call_ = call;
  random_.seed(~seed_);
  live_ = lasting_;
  for (int64_t count = 3 + below(28); count > 0; --count) {
    try {
      statement();
    } catch (const Error& error) {
      refusals.emplace_back(error.what());
    }
  }
  std::vector<Tensor> results;
  for (const Tensor& x : live_) {
    if (&x == &live_.back() || below(4) == 0) results.push_back(x.detach());
  }
  live_.clear();
  return results;
}

std::vector<Tensor> RandomProgram::state() const {
  std::vector<Tensor> state = lasting_;
  for (const Tensor& x : lasting_) {
    if (x.grad().defined()) state.push_back(x.grad());
  }
  return state;
}

}  // namespace keyrail::test
