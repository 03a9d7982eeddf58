- op: gru_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
  composite: compose_gru_cell
  autocast: narrow
  domain: {input: [-1, 1], hx: [-1, 1], w_ih: [-0.5, 0.5], w_hh: [-0.5, 0.5]}
  samples: [{input: [2, 3], hx: [2, 2], w_ih: [6, 3], w_hh: [6, 2], b_ih: [6], b_hh: [6]}]

- op: gru.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)
  composite: compose_gru
  autocast: narrow
  domain: {input: [-1, 1], hx: [-1, 1], params: [-0.5, 0.5]}
  samples:
    - {input: [3, 2, 3], hx: [2, 2, 2], params: [[6, 3], [6, 2], [6, 2], [6, 2]], has_biases: false, num_layers: 2, dropout: 0.5, train: false, bidirectional: false, batch_first: false}
    - {input: [1, 2, 2], hx: [2, 1, 1], params: [[3, 2], [3, 1], [3], [3], [3, 2], [3, 1], [3], [3]], has_biases: true, num_layers: 1, dropout: 0.0, train: true, bidirectional: true, batch_first: true}
