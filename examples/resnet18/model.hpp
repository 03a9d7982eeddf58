// ResNet-18, with the parameter names of torchvision's and timm's.
#pragma once

#include <keyrail/keyrail.hpp>

namespace kr = keyrail;
namespace nn = kr::nn;

inline constexpr int64_t kFeatures = 512;

inline nn::Conv2d convolution(int64_t inputs, int64_t outputs, int64_t side, int64_t stride) {
  return {inputs, outputs, side, {.stride = stride, .padding = side / 2, .bias = false}};
}

struct Block : nn::Layer {
  Block(int64_t inputs, int64_t outputs, int64_t stride)
      : conv1(add("conv1", convolution(inputs, outputs, 3, stride))),
        bn1(add("bn1", nn::BatchNorm2d(outputs))),
        conv2(add("conv2", convolution(outputs, outputs, 3, 1))),
        bn2(add("bn2", nn::BatchNorm2d(outputs))),
        shortcut(add("downsample", nn::Sequential())) {
    if (stride == 1) return;
    shortcut.append(convolution(inputs, outputs, 1, stride));
    shortcut.append(nn::BatchNorm2d(outputs));
  }

  kr::Tensor forward(const kr::Tensor& x) const override {
    return (bn2(conv2(bn1(conv1(x)).relu())) + shortcut(x)).relu();
  }

  nn::Conv2d& conv1;
  nn::BatchNorm2d& bn1;
  nn::Conv2d& conv2;
  nn::BatchNorm2d& bn2;
  nn::Sequential& shortcut;
};

inline nn::Sequential stage(int64_t inputs, int64_t outputs) {
  return nn::Sequential(Block(inputs, outputs, outputs / inputs), Block(outputs, outputs, 1));
}

struct ResNet18 : nn::Layer {
  nn::Conv2d& conv1 = add("conv1", convolution(3, 64, 7, 2));
  nn::BatchNorm2d& bn1 = add("bn1", nn::BatchNorm2d(64));
  nn::Sequential& layer1 = add("layer1", stage(64, 64));
  nn::Sequential& layer2 = add("layer2", stage(64, 128));
  nn::Sequential& layer3 = add("layer3", stage(128, 256));
  nn::Sequential& layer4 = add("layer4", stage(256, kFeatures));
  nn::Linear& fc = add("fc", nn::Linear(kFeatures, 1000));

  kr::Tensor features(const kr::Tensor& images) const {
    const kr::Tensor stem = kr::max_pool2d(bn1(conv1(images)).relu(), 3, 2, 1);
    return layer4(layer3(layer2(layer1(stem)))).mean({2, 3});
  }

  kr::Tensor forward(const kr::Tensor& images) const override { return fc(features(images)); }
};
