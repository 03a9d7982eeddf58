#pragma once

#include <keyrail/nn/state_dict.hpp>
#include <memory>
#include <vector>

namespace keyrail::nn {

struct NamedTensor {
  std::string name;  ///< a path such as "encoder.0.weight"
  Tensor tensor;
};

/// A tree of named parameters, buffers and other modules. A subclass declares each in one line:
///
///     Linear& head = add("head", Linear(128, 10));
///     const Tensor scale = add_parameter("scale", ones({10}));
///
/// A module owns its children, so those references stay valid when it is moved.
class Module {
 public:
  Module() = default;
  Module(Module&&) noexcept = default;
  virtual ~Module();

  /// In the order of declaration, a module's own before its children's. A shared one comes once.
  std::vector<NamedTensor> named_parameters() const;
  std::vector<NamedTensor> named_buffers() const;
  std::vector<Tensor> parameters() const;

  /// Parameters and buffers, detached but not copied.
  StateDict state_dict() const;

  /// Copies values in, converting device and precision. If anything does not fit, nothing changes.
  void load_state_dict(const StateDict& state);

  /// Moves everything in place, gradients too, so that handles and optimizers stay valid.
  Module& to(Device device);
  /// Converts what is floating, and leaves counters alone.
  Module& to(DType dtype);

  Module& train(bool training = true);
  Module& eval() { return train(false); }
  bool is_training() const { return training_; }

  /// Freezes or thaws every parameter.
  Module& requires_grad_(bool requires_grad = true);

 protected:
  template <std::derived_from<Module> Child>
  Child& add(std::string_view name, Child child) {
    return static_cast<Child&>(adopt(name, new Child(std::move(child))));
  }

  /// Both return `tensor`. An undefined one, such as an absent bias, is not listed.
  Tensor add_parameter(std::string_view name, const Tensor& tensor);
  Tensor add_buffer(std::string_view name, const Tensor& tensor);

 private:
  struct NamedChild {
    std::string name;
    std::unique_ptr<Module> module;
  };
  using TensorList = std::vector<NamedTensor> Module::*;

  Module& adopt(std::string_view name, Module* child);
  void check_new_name(std::string_view name) const;
  void collect(TensorList list, const std::string& prefix, std::vector<NamedTensor>& found) const;
  std::vector<NamedTensor> all_tensors() const;

  std::vector<NamedTensor> parameters_;
  std::vector<NamedTensor> buffers_;
  std::vector<NamedChild> children_;
  bool training_ = true;
};

/// A module that maps one tensor to another.
class Layer : public Module {
 public:
  virtual Tensor forward(const Tensor& x) const = 0;
  Tensor operator()(const Tensor& x) const { return forward(x); }
};

/// Layers that run one after another, named "0", "1" and so on.
class Sequential : public Layer {
 public:
  template <std::derived_from<Layer>... Layers>
  explicit Sequential(Layers... layers) {
    (append(std::move(layers)), ...);
  }

  template <std::derived_from<Layer> Next>
  Next& append(Next layer) {
    Next& added = add(std::to_string(size()), std::move(layer));
    layers_.push_back(&added);
    return added;
  }

  std::size_t size() const { return layers_.size(); }
  Layer& operator[](std::size_t index) const;

  Tensor forward(const Tensor& x) const override;

 private:
  std::vector<Layer*> layers_;
};

}  // namespace keyrail::nn
