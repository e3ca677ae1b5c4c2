"""Recurrent layers and their cells."""

from contextlib import contextmanager

import torch
from torch import nn
from torch.export._patches import register_lstm_while_loop_decomposition

from case import Size, bf16, case, f16, f32, f64, module


@contextmanager
def any_length():
    """PyTorch caches an operator's decomposition, so an earlier export's would stay in force."""
    torch.ops.aten.lstm.input._dispatch_cache.clear()
    with register_lstm_while_loop_decomposition():
        yield
    torch.ops.aten.lstm.input._dispatch_cache.clear()


def every_layer():
    return module(
        lambda m, x: (m.lstm(x), m.gru(x), m.tanh(x), m.relu(x)),
        lstm=nn.LSTM(3, 5, 2, bidirectional=True, proj_size=2),
        gru=nn.GRU(3, 5, bidirectional=True),
        tanh=nn.RNN(3, 5, bidirectional=True),
        relu=nn.RNN(3, 5, nonlinearity="relu"),
    )


CELLS = module(
    lambda m, x, h: (m.gru(x, h), m.tanh(x, h), m.relu(x[0])),
    gru=nn.GRUCell(4, 6),
    tanh=nn.RNNCell(4, 6),
    relu=nn.RNNCell(4, 6, bias=False, nonlinearity="relu"),
)

CASES = [
    case("lstm", nn.LSTM(5, 19), f32(6, 3, 5)),
    case("lstm_stacked", nn.LSTM(5, 8, 2, batch_first=True, bidirectional=True), f32(2, 4, 5)),
    case("lstm_state", nn.LSTM(3, 6, proj_size=4), f32(4, 2, 3), (f32(1, 2, 4), f32(1, 2, 6))),
    case("lstm_any_length", nn.LSTM(3, 6), f32(Size(4, 2, 9), 2, 3), export_context=any_length, core=False),
    case("gru", nn.GRU(5, 19, bidirectional=True), f32(6, 3, 5), f32(2, 3, 19)),
    case("gru_no_bias", nn.GRU(4, 7, 2, bias=False), f32(5, 4)),
    case("lstm_cell", nn.LSTMCell(4, 9), f32(3, 4)),
    case("rnn", nn.RNN(5, 19, 2, batch_first=True, bidirectional=True), f32(Size(3, 1, 6), 4, 5)),
    case("rnn_relu", nn.RNN(4, 7, nonlinearity="relu", bias=False), f32(5, 4), f32(1, 7)),
    case("cells", CELLS, f32(3, 4), f32(3, 6)),
    case("float64", every_layer().double(), f64(3, 2, 3)),
    case("float16", every_layer().half(), f16(3, 2, 3)),
    case("bfloat16", nn.LSTM(3, 5).bfloat16(), bf16(3, 2, 3)),
]
