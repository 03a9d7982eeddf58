- op: embedding(Tensor weight, Tensor indices, int padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
  composite: look_up(weight, indices)
  terms: [weight]
  derivative:
    weight: embedding_dense_backward(grad, indices, weight.size(0), padding_idx, scale_grad_by_freq)
  samples: [{weight: [5, 3], indices: {shape: [2, 4], below: 5}}]

- op: embedding_dense_backward(Tensor grad_output, Tensor indices, int num_weights, int padding_idx, bool scale_grad_by_freq) -> Tensor
  composite: compose_embedding_backward
  samples:
    - {grad_output: [2, 4, 3], indices: {shape: [2, 4], below: 3}, num_weights: 4, padding_idx: 1, scale_grad_by_freq: true}

- op: _bag_length(Tensor self, Tensor end) -> Tensor
  map: |
    require((self == 0) | (loop.index() > 0), "the first offset is {}, not 0", KR_VALUE_ERROR, self);
    require(self <= end, "the offset {} is past the next one or the end", KR_VALUE_ERROR, self);
    return end - self;
  accepts: integral
  derivative: none
  samples: []

# The row that an index names, or -1 for the padding.
- op: _bag_source(Tensor self, int rows, int padding_idx) -> Tensor
  map: |
    require((self >= 0) & (self < rows), "the index {} is outside the weight", KR_INDEX_ERROR, self);
    return where(self == padding_idx, -1, self);
  accepts: integral
  derivative: none
  samples: []

# Passes `self` on, and its gradient times `factor`.
- op: _scale_gradient(Tensor self, Tensor factor) -> Tensor
  composite: self
  derivative:
    self: grad * factor

- op: _embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False, int padding_idx=-1) -> (Tensor, Tensor, Tensor, Tensor)
  composite: compose_embedding_bag
  samples:
    - {weight: [5, 19], indices: {shape: [6], below: 5}, offsets: {shape: [3], values: [0, 2, 2]}, per_sample_weights: [6]}
    - {weight: [3, 2], indices: {shape: [6], below: 3}, offsets: {shape: [3], values: [0, 4, 6]}, mode: 1, include_last_offset: true, padding_idx: 1}
    - {weight: [5, 3], indices: {shape: [6], below: 5}, offsets: {shape: [3], values: [0, 0, 3]}, mode: 2, padding_idx: 0}
