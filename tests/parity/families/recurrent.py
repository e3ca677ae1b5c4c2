"""LSTM, GRU and their cells."""

from torch import nn
from torch.export._patches import register_lstm_while_loop_decomposition as any_length

from case import Size, case, f32

CASES = [
    case("lstm", nn.LSTM(5, 19), f32(6, 3, 5)),
    case("lstm_stacked", nn.LSTM(5, 8, 2, batch_first=True, bidirectional=True), f32(2, 4, 5)),
    case("lstm_state", nn.LSTM(3, 6, proj_size=4), f32(4, 2, 3), (f32(1, 2, 4), f32(1, 2, 6))),
    case("lstm_any_length", nn.LSTM(3, 6), f32(Size(4, 2, 9), 2, 3), export_context=any_length, core=False),
    case("gru", nn.GRU(5, 19, bidirectional=True), f32(6, 3, 5), f32(2, 3, 19)),
    case("gru_no_bias", nn.GRU(4, 7, 2, bias=False), f32(5, 4)),
    case("lstm_cell", nn.LSTMCell(4, 9), f32(3, 4)),
]
