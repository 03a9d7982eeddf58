// Layers that change the size of an image, or trade its pixels for channels.
#pragma once

#include <keyrail/nn/module.hpp>

namespace keyrail::nn {

/// Needs just one of the first two. Either has a number per spatial dimension, or one for all.
struct UpsampleOptions {
  std::vector<int64_t> size{};
  std::vector<double> scale_factor{};
  /// Or "nearest-exact", or by the input's rank "linear", "bilinear", "bicubic" or "trilinear".
  std::string mode = "nearest";
  bool align_corners = false;
  bool antialias = false;  ///< for "bilinear" and "bicubic"
};

/// Resizes [batch, channels, ...] in 1 to 3 dimensions, to a larger or a smaller size.
struct Upsample : Layer {
  explicit Upsample(UpsampleOptions options);
  Tensor forward(const Tensor& x) const override;

  const UpsampleOptions options;
};

struct PixelShuffle : Layer {
  explicit PixelShuffle(int64_t upscale_factor) : upscale_factor(upscale_factor) {}
  Tensor forward(const Tensor& x) const override { return pixel_shuffle(x, upscale_factor); }

  int64_t upscale_factor;
};

struct PixelUnshuffle : Layer {
  explicit PixelUnshuffle(int64_t downscale_factor) : downscale_factor(downscale_factor) {}
  Tensor forward(const Tensor& x) const override { return pixel_unshuffle(x, downscale_factor); }

  int64_t downscale_factor;
};

struct ChannelShuffle : Layer {
  explicit ChannelShuffle(int64_t groups) : groups(groups) {}
  Tensor forward(const Tensor& x) const override { return channel_shuffle(x, groups); }

  int64_t groups;
};

}  // namespace keyrail::nn
