- op: embedding(Tensor weight, Tensor indices, int padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
  composite: look_up(weight, indices)
  derivative:
    weight: embedding_dense_backward(grad, indices, weight.size(0), padding_idx, scale_grad_by_freq)
  samples: [{weight: [5, 3], indices: {shape: [2, 4], below: 5}}]

- op: embedding_dense_backward(Tensor grad_output, Tensor indices, int num_weights, int padding_idx, bool scale_grad_by_freq) -> Tensor
  composite: compose_embedding_backward
  samples:
    - {grad_output: [2, 4, 3], indices: {shape: [2, 4], below: 3}, num_weights: 4, padding_idx: 1, scale_grad_by_freq: true}
