# The elementwise parts of a step of an LSTM or a GRU, whose gates are named by their places.
- op: _advance_cell(Tensor first, Tensor second, Tensor third, Tensor fourth, Tensor carried, int cell) -> (Tensor output, Tensor next)
  map: advance_cell(cell, {first, second, third, fourth}, carried)
  accepts: floating
  variants: [out]
  derivative: none
  samples: []

- op: _cell_gradients(Tensor first, Tensor second, Tensor third, Tensor fourth, Tensor carried, Tensor of_output, Tensor of_next, int cell) -> (Tensor of_first, Tensor of_second, Tensor of_third, Tensor of_fourth, Tensor of_carried)
  map: cell_gradients(cell, {first, second, third, fourth}, carried, of_output, of_next)
  accepts: floating
  variants: [out]
  derivative: none
  samples: []

# One layer in one direction, over packed rows. `inputs` is the input's share in each gate. All that
# the derivative reads is a result with a gradient, so the derivative can be differentiated in turn.
- op: _recur(Tensor inputs, Tensor hx, Tensor cx, Tensor w_hh, Tensor? w_hr, int[] batch_sizes, int cell, bool reverse) -> (Tensor outputs, Tensor carries, Tensor gates)
  composite: run_steps
  derivative:
    inputs, hx, cx, w_hh, w_hr: _recur_backward(grads[0], grads[1], grads[2], outputs, carries, gates, hx, cx, w_hh, w_hr, batch_sizes, cell, reverse)
  domain: {w_hh: [-0.5, 0.5], w_hr: [-0.5, 0.5]}
  samples:
    - {inputs: [6, 8], hx: [3, 1], cx: [3, 2], w_hh: [8, 1], w_hr: [1, 2], batch_sizes: [3, 2, 1], cell: 0, reverse: true}
    - {inputs: [5, 8], hx: [2, 2], cx: [2, 2], w_hh: [6, 2], w_hr: null, batch_sizes: [2, 2, 1], cell: 1, reverse: false}

- op: _recur_backward(Tensor? of_outputs, Tensor? of_carries, Tensor? of_gates, Tensor outputs, Tensor carries, Tensor gates, Tensor hx, Tensor cx, Tensor w_hh, Tensor? w_hr, int[] batch_sizes, int cell, bool reverse) -> (Tensor, Tensor, Tensor, Tensor, Tensor)
  composite: run_steps_backward

- op: gru_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
  composite: compose_gru_cell
  autocast: narrow
  domain: &cell_domain {input: [-1, 1], hx: [-1, 1], w_ih: [-0.5, 0.5], w_hh: [-0.5, 0.5]}
  samples: [{input: [2, 3], hx: [2, 2], w_ih: [6, 3], w_hh: [6, 2], b_ih: [6], b_hh: [6]}]

- op: lstm_cell(Tensor input, Tensor[] hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> (Tensor, Tensor)
  composite: compose_lstm_cell
  autocast: narrow
  domain: *cell_domain
  samples: [{input: [2, 3], hx: [[2, 2], [2, 2]], w_ih: [8, 3], w_hh: [8, 2], b_hh: [8]}]

- op: gru.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)
  composite: |
    const Tensors all = Recurrence{kGru, {hx}, params, has_biases, num_layers, dropout, train, bidirectional}.padded(input, batch_first);
    return Pair(all[0], all[1]);
  autocast: narrow
  domain: &padded_domain {input: [-1, 1], hx: [-1, 1], params: [-0.5, 0.5]}
  samples:
    - {input: [3, 2, 3], hx: [2, 2, 2], params: [[6, 3], [6, 2], [6, 2], [6, 2]], has_biases: false, num_layers: 2, dropout: 0.5, train: false, bidirectional: false, batch_first: false}
    - {input: [1, 2, 2], hx: [2, 1, 1], params: [[3, 2], [3, 1], [3], [3], [3, 2], [3, 1], [3], [3]], has_biases: true, num_layers: 1, dropout: 0.0, train: true, bidirectional: true, batch_first: true}

- op: gru.data(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor)
  composite: |
    const Tensors all = Recurrence{kGru, {hx}, params, has_biases, num_layers, dropout, train, bidirectional}.packed(data, read_batch_sizes(batch_sizes, data));
    return Pair(all[0], all[1]);
  autocast: narrow
  domain: &packed_domain {data: [-1, 1], hx: [-1, 1], params: [-0.5, 0.5]}
  samples:
    - {data: [4, 2], batch_sizes: {shape: [3], values: [2, 1, 1]}, hx: [2, 2, 1], params: [[3, 2], [3, 1], [3, 2], [3, 1]], has_biases: false, num_layers: 1, dropout: 0.0, train: false, bidirectional: true}

- op: lstm.input(Tensor input, Tensor[] hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor, Tensor)
  composite: |
    const Tensors all = Recurrence{kLstm, hx, params, has_biases, num_layers, dropout, train, bidirectional}.padded(input, batch_first);
    return Triple(all[0], all[1], all[2]);
  autocast: narrow
  domain: *padded_domain
  samples:
    - {input: [2, 3, 2], hx: [[1, 2, 2], [1, 2, 2]], params: [[8, 2], [8, 2], [8], [8]], has_biases: true, num_layers: 1, dropout: 0.0, train: false, bidirectional: false, batch_first: true}
    - {input: [2, 1, 2], hx: [[2, 1, 1], [2, 1, 2]], params: [[8, 2], [8, 1], [1, 2], [8, 1], [8, 1], [1, 2]], has_biases: false, num_layers: 2, dropout: 0.0, train: true, bidirectional: false, batch_first: false}

- op: lstm.data(Tensor data, Tensor batch_sizes, Tensor[] hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor, Tensor)
  composite: |
    const Tensors all = Recurrence{kLstm, hx, params, has_biases, num_layers, dropout, train, bidirectional}.packed(data, read_batch_sizes(batch_sizes, data));
    return Triple(all[0], all[1], all[2]);
  autocast: narrow
  domain: *packed_domain
  samples:
    - {data: [4, 2], batch_sizes: {shape: [2], values: [3, 1]}, hx: [[2, 3, 1], [2, 3, 1]], params: [[4, 2], [4, 1], [4, 2], [4, 1]], has_biases: false, num_layers: 1, dropout: 0.0, train: false, bidirectional: true}

- op: _pack_padded_sequence(Tensor input, Tensor lengths, bool batch_first) -> (Tensor, Tensor)
  composite: compose_pack_padded_sequence
  samples:
    - {input: [4, 3, 2], lengths: {shape: [3], values: [3, 3, 1]}, batch_first: false}
    - {input: [2, 3], lengths: {shape: [2], values: [3, 2]}, batch_first: true}

- op: _pad_packed_sequence(Tensor data, Tensor batch_sizes, bool batch_first, Scalar padding_value, int total_length) -> (Tensor, Tensor)
  composite: compose_pad_packed_sequence
  samples:
    - {data: [5, 2], batch_sizes: {shape: [3], values: [2, 2, 1]}, batch_first: false, padding_value: 1, total_length: 4}
    - {data: [4], batch_sizes: {shape: [2], values: [3, 1]}, batch_first: true, padding_value: 0, total_length: 0}
