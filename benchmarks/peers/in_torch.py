"""The recurrent models in PyTorch, packed and padded, with fused Adam and inference mode."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import rnn

from benchmarks.peers.case import MARGIN, Case, Ids, Peer


def peers(case: Case) -> dict[str, Peer]:
    layouts = ["packed"] if case.name == "oarnn" else ["packed", "padded"]
    return {f"PyTorch, {layout}": _peer(build(case, layout == "packed")) for layout in layouts}


def build(case: Case, packed: bool) -> nn.Module:
    kinds = {
        "attention_lstm": AttentionLSTM,
        "match_lstm": MatchLSTM,
        "fast_align": FastAlign,
        "oarnn": OARNN,
    }
    return kinds.get(case.name, Siamese)(case, packed)


def _peer(model: nn.Module) -> Peer:
    optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], fused=True)

    def logits(ids: Ids) -> np.ndarray:
        with torch.inference_mode():
            return model(*map(torch.from_numpy, ids)).numpy()

    def step(ids: Ids, targets: np.ndarray) -> None:
        optimizer.zero_grad()
        output = model(*map(torch.from_numpy, ids))
        _loss(output, torch.from_numpy(targets)).backward()
        optimizer.step()

    return Peer(logits, step)


def _loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """A ranker's targets are `(questions, answers)`, and each first answer is the right one."""
    if targets.ndim == 1:
        return nn.functional.cross_entropy(outputs, targets)
    scores = outputs.view(targets.shape)
    return (MARGIN - scores[:, :1] + scores[:, 1:]).relu().mean()


def _mask(states: Tensor, lengths: Tensor) -> Tensor:
    return (torch.arange(states.shape[1]) < lengths[:, None])[..., None]


def _at(states: Tensor, places: Tensor) -> Tensor:
    """Takes `places`, `(rows, n)`, from each row of `states`, as one copy of whole vectors."""
    flat = places + torch.arange(places.shape[0])[:, None] * states.shape[1]
    return nn.functional.embedding(flat, states.flatten(0, 1))


def _last(states: Tensor, lengths: Tensor) -> Tensor:
    return _at(states, lengths[:, None] - 1)[:, 0]


class Reader(nn.Module):
    """An LSTM over padded vectors. Unpacked, it runs PyTorch's fused oneDNN kernel."""

    def __init__(self, case: Case, path: str, packed: bool) -> None:
        super().__init__()
        both = f"{path}.forward.rnn.cell.kernel" in case.weights
        paths = [f"{path}.forward", f"{path}.backward"] if both else [path]
        cells = [
            [
                case.weights[f"{p}.rnn.cell.{part}"]
                for part in ("kernel", "recurrent_kernel", "bias")
            ]
            for p in paths
        ]
        inputs, units = len(cells[0][0]), len(cells[0][1])
        self.packed = packed
        self.rnns = nn.ModuleList(
            nn.LSTM(inputs, units, batch_first=True, bidirectional=packed and both)
            for _ in range(1 if packed else len(cells))
        )
        values = [x for w, u, bias in cells for x in (w.T, u.T, bias, 0 * bias)]
        for parameter, value in zip(self.rnns.parameters(), values, strict=True):
            parameter.data.copy_(torch.tensor(value))

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        if self.packed:
            y, _ = self.rnns[0](rnn.pack_padded_sequence(x, lengths, True, enforce_sorted=False))
            return rnn.pad_packed_sequence(y, True)[0]
        y, _ = self.rnns[0](x)
        if len(self.rnns) == 1:
            return y
        mirror = (lengths[:, None] - 1 - torch.arange(x.shape[1])).clamp(min=0)
        return torch.cat([y, _at(self.rnns[1](_at(x, mirror))[0], mirror)], 2)


class Base(nn.Module):
    def __init__(self, case: Case, packed: bool) -> None:
        super().__init__()
        self.name, self.options, self.packed = case.name, case.options, packed
        self.embedding = nn.Embedding.from_pretrained(torch.tensor(case.table))
        self.own = nn.ParameterDict(
            {
                k.replace(".", "/"): torch.tensor(w)
                for k, w in case.weights.items()
                if "rnn" not in k
            }
        )

    @property
    def drops_padding(self) -> bool:
        """Whether attention skips padding too, which the ONNX exporter cannot follow."""
        return self.packed and not torch.onnx.is_in_onnx_export()

    def w(self, path: str) -> Tensor:
        return self.own[path.replace(".", "/")]

    def dense(self, path: str, x: Tensor) -> Tensor:
        y = x @ self.w(f"{path}.kernel")
        return y + self.w(f"{path}.bias") if f"{path}.bias".replace(".", "/") in self.own else y

    def additive(self, path: str, states: Tensor, mask: Tensor, query: Tensor) -> Tensor:
        query = self.dense(f"{path}.w_h", query)
        if self.drops_padding:  # Score the real tokens only.
            real = mask.flatten().nonzero()[:, 0]
            keys = self.dense(f"{path}.w_y", states.flatten(0, 1).index_select(0, real))
            found = self.dense(
                f"{path}.w", (keys + query.index_select(0, real // mask.shape[1])).tanh()
            )
            scores = found.new_zeros(mask.numel(), found.shape[1]).index_copy(0, real, found)
            scores = scores.unflatten(0, mask.shape[:2])
        else:
            hidden = (self.dense(f"{path}.w_y", states) + query[:, None]).tanh()
            scores = self.dense(f"{path}.w", hidden)
        alpha = scores.masked_fill(~mask, -1e9).softmax(1)
        if self.options.get("per_feature"):
            return (alpha * states).sum(1)
        return (alpha.transpose(1, 2) @ states).flatten(1)


class Siamese(Base):
    """`infersent_bilstm_max` or `inner_attention`."""

    def __init__(self, case: Case, packed: bool) -> None:
        super().__init__(case, packed)
        self.reader = Reader(case, "encoder.reader", packed)

    def forward(self, p: Tensor, p_lengths: Tensor, h: Tensor, h_lengths: Tensor) -> Tensor:
        u, v = self.encode(p, p_lengths), self.encode(h, h_lengths)
        if self.options.get("embed"):
            return torch.cat([u, v], 1)
        if self.name.startswith("infersent"):
            match = [u, v, (u - v).abs(), u * v]
        else:
            match = [u, u * v, (u - v).abs() if self.options["absolute"] else u - v, v]
        hidden = self.dense("hidden", torch.cat(match, 1))
        if self.options["activation"] != "linear":
            hidden = getattr(torch, self.options["activation"])(hidden)
        return self.dense("classifier", hidden)

    def encode(self, ids: Tensor, lengths: Tensor) -> Tensor:
        y = self.reader(self.embedding(ids), lengths)
        mask = _mask(y, lengths)
        if self.name == "infersent_bilstm_max":
            return y.masked_fill(~mask, -1e9).max(1)[0]
        mean = ((mask / lengths[:, None, None]).transpose(1, 2) @ y)[:, 0]
        return self.additive("encoder.pool", y, mask, mean)


class AttentionLSTM(Base):
    """The default recipe's form: concatenated, with marks, last-state attention and `compare`."""

    def __init__(self, case: Case, packed: bool) -> None:
        super().__init__(case, packed)
        self.reader = Reader(case, "lstm", packed)

    def forward(self, p: Tensor, p_lengths: Tensor, h: Tensor, h_lengths: Tensor) -> Tensor:
        mask = _mask(p, p_lengths)
        equal = (p[:, :, None] == h[:, None]) & mask & _mask(h, h_lengths).transpose(1, 2)
        lengths = p_lengths + 1 + h_lengths
        longest: Any = lengths.max()  # Left a tensor, so that the ONNX graph follows it.
        place, delimiter = torch.arange(longest)[None], p_lengths[:, None]
        source = torch.where(place < delimiter, place, place - delimiter - 1 + p.shape[1])
        ids, marked = (
            both.gather(1, source % both.shape[1])
            for both in (torch.cat([p, h], 1), torch.cat([equal.any(2), equal.any(1)], 1))
        )
        x = self.dense("projection", self.embedding(ids)) + marked[..., None] * self.w("mark")
        x = torch.where((place == delimiter)[..., None], self.w("delimiter"), x)
        y = self.reader(x, lengths)
        h_n = _last(y, lengths)
        r = self.additive("attention", y[:, : p.shape[1]], mask, h_n)
        joint = self.dense("w_c", torch.cat([(r - h_n).abs(), r * h_n], 1))
        return self.dense(
            "classifier", (joint + self.dense("w_p", r) + self.dense("w_x", h_n)).tanh()
        )


class MatchLSTM(Base):
    """The default recipe's form: with products and max pooling."""

    def __init__(self, case: Case, packed: bool) -> None:
        super().__init__(case, packed)
        self.reader = Reader(case, "encoder", packed)

    def forward(self, p: Tensor, p_lengths: Tensor, h: Tensor, h_lengths: Tensor) -> Tensor:
        lengths, order = h_lengths.sort(descending=True)
        p, p_lengths, h = p[order], p_lengths[order], h[order]
        s, h = self.reader(self.embedding(p), p_lengths), self.reader(self.embedding(h), lengths)
        s = torch.cat([torch.zeros_like(s[:, :1]), s], 1)
        bias = torch.cat([torch.zeros(self.options["units"]), self.w("matcher.bias")])
        dots = (h @ s.transpose(1, 2)).masked_fill(~_mask(s, p_lengths + 1).transpose(1, 2), -1e9)
        m = _match(
            torch.cat([h @ self.w("matcher.kernel") + bias, h, dots], 2).transpose(0, 1),
            _mask(h, lengths).sum(0)[:, 0] if self.packed else None,
            self.dense("matcher.w_s", s),
            s,
            self.w("matcher.w.kernel")[:, 0],
            self.w("matcher.recurrent_kernel"),
            self.w("matcher.read_kernel"),
        )
        pooled = m.masked_fill(~_mask(m, lengths), -1e9).max(1)[0]
        return self.dense("classifier", pooled)[order.argsort()]


class FastAlign(Base):
    """Packed, the comparison skips padding too."""

    def __init__(self, case: Case, packed: bool) -> None:
        super().__init__(case, packed)
        towers = range(case.options["towers"])
        self.readers = nn.ModuleList(Reader(case, f"towers.{n}.lstm", packed) for n in towers)
        if case.options["composer"] == "lstm":
            self.composers = nn.ModuleList(
                Reader(case, f"towers.{n}.composer", packed) for n in towers
            )

    def forward(self, p: Tensor, p_lengths: Tensor, h: Tensor, h_lengths: Tensor) -> Tensor:
        xs, hidden = (self.embedding(p), self.embedding(h)), []
        states = [
            [
                reader(x, lengths) + self.dense(f"towers.{n}.w_x", x)
                for x, lengths in zip(xs, (p_lengths, h_lengths), strict=True)
            ]
            for n, reader in enumerate(self.readers)
        ]
        masks = _mask(p, p_lengths), _mask(h, h_lengths)
        equal = (p[:, :, None] == h[:, None]) & masks[0] & masks[1].transpose(1, 2)
        for n, (first, second) in enumerate(states):
            path = f"towers.{n}"
            scores = self.w(f"{path}.log_tau").exp() * (first @ second.transpose(1, 2))
            a = scores.masked_fill(~masks[1].transpose(1, 2), -1e9).softmax(2) @ second
            b = scores.masked_fill(~masks[0], -1e9).softmax(1).transpose(1, 2) @ first
            u = self.pool(n, self.compare(path, first, a, equal.any(2), masks[0]), p_lengths)
            v = self.pool(n, self.compare(path, second, b, equal.any(1), masks[1]), h_lengths)
            compared = torch.cat([u, v, (u - v).abs(), u * v], 1)
            hidden.append(self.dense(f"{path}.hidden", compared).relu())
        return self.dense("classifier", torch.cat(hidden, 1) / len(hidden))

    def pool(self, tower: int, m: Tensor, lengths: Tensor) -> Tensor:
        mask = _mask(m, lengths)
        if self.options["composer"] == "lstm":
            return self.composers[tower](m, lengths).masked_fill(~mask, -1e9).max(1)[0]
        kernel, bias = (self.w(f"towers.{tower}.composer.{name}") for name in ("kernel", "bias"))
        kernel = kernel.view(len(kernel), 3, -1).permute(2, 0, 1)
        z = nn.functional.conv1d((m * mask).transpose(1, 2), kernel, bias, padding=1).relu()
        return (z * mask.transpose(1, 2)).max(2)[0]

    def compare(self, path: str, y: Tensor, a: Tensor, shared: Tensor, mask: Tensor) -> Tensor:
        real = mask.flatten().nonzero()[:, 0]
        if self.drops_padding:
            y, a, shared = (x.flatten(0, 1).index_select(0, real) for x in (y, a, shared))
        parts = {"w_y": y, "w_d": y - a, "w_p": y * a}
        m = self.w(f"{path}.b_f")[shared.long()]
        m = sum((self.dense(f"{path}.{name}", x) for name, x in parts.items()), m).relu()
        if self.drops_padding:
            m = m.new_zeros(mask.numel(), m.shape[1]).index_copy(0, real, m)
            m = m.unflatten(0, mask.shape[:2])
        return m


class OARNN(Base):
    """PyTorch has no GRU of this form, so it is a packed loop over both directions."""

    def forward(self, q: Tensor, q_lengths: Tensor, a: Tensor, a_lengths: Tensor) -> Tensor:
        r_q = self.encode(q, q_lengths, None)
        r_a = self.encode(a, a_lengths, r_q)
        return torch.cosine_similarity(r_q.repeat_interleave(len(a) // len(q), 0), r_a)

    def both(self, name: str) -> Tensor:
        return torch.stack([self.w(f"gru.{side}.{name}") for side in ("forward", "backward")])

    def encode(self, ids: Tensor, lengths: Tensor, r_q: Tensor | None) -> Tensor:
        """Tensors are `(direction, token, ...)`, with the tokens in the order of their steps."""
        place = torch.arange(ids.shape[1]).expand_as(ids)
        parts = [ids, ids.gather(1, (lengths[:, None] - 1 - place).clamp(min=0)), place]
        parts.append(torch.arange(len(ids))[:, None].expand_as(ids))
        packed = rnn.pack_padded_sequence(torch.stack(parts, 2), lengths, True, False)
        x, (step, row) = self.embedding(packed.data[:, :2].T), packed.data[:, 2:].T
        projected = x @ self.both("kernel") + self.both("bias")[:, None]
        gates, candidate = self.both("gate_kernel"), self.both("candidate_kernel")
        units = self.options["units"]
        h, states = x.new_zeros(2, len(ids), units), []
        for x_t in projected.split(packed.batch_sizes.tolist(), 1):
            h = h[:, : x_t.shape[1]]
            x_gates, x_g = x_t.split([2 * units, units], 2)
            z, f = torch.baddbmm(x_gates, h, gates).sigmoid().chunk(2, 2)
            states.append(h := torch.lerp(h, torch.baddbmm(x_g, f * h, candidate).tanh(), z))
        forward, backward = torch.cat(states, 1)
        if r_q is None:
            y = torch.cat([forward, backward], 1)
        else:
            assert packed.unsorted_indices is not None
            starts = packed.batch_sizes.cumsum(0) - packed.batch_sizes
            mirror = starts[lengths[row] - 1 - step] + packed.unsorted_indices[row]
            y = torch.cat([forward, backward.index_select(0, mirror)], 1)
            query = self.dense("attention.w_h", r_q).index_select(0, row // (len(ids) // len(r_q)))
            scores = self.dense("attention.w", (self.dense("attention.w_y", y) + query).tanh())
            y = scores.exp() * y  # The cosine needs no normalising.
        return y.new_zeros(len(ids), 2 * units).index_add(0, row, y) / lengths[:, None]


@torch.jit.script_if_tracing
def _match(
    inputs: Tensor,
    live: Tensor | None,
    keys: Tensor,
    s: Tensor,
    w: Tensor,
    kernel: Tensor,
    read_kernel: Tensor,
) -> Tensor:
    """Returns the matching states. With `live`, a pair drops out at its hypothesis's end."""
    d = s.shape[2]
    m, c = s[:, 0], s[:, 0]  # Zeros.
    states, steps = [], inputs.unbind(0)
    for t in range(len(steps)):
        x = steps[t]
        if not torch.jit.is_scripting() and live is not None:
            n = int(live[t])
            x, m, c, keys, s = x[:n], m[:n], c[:n], keys[:n], s[:n]
        total, h, dots = x[:, : 5 * d] + m @ kernel, x[:, 5 * d : 6 * d], x[:, 6 * d :]
        alpha = ((keys + total[:, None, :d]).tanh() @ w + dots).softmax(1)
        a = torch.bmm(alpha.view(m.shape[0], 1, -1), s).view(-1, d)
        i, f, g, o = (total[:, d:] + a @ read_kernel[:d] + (a * h) @ read_kernel[d:]).chunk(4, 1)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        m = o.sigmoid() * c.tanh()
        states.append(m)
    if not torch.jit.is_scripting():
        return rnn.pad_sequence(states)
    return torch.stack(states, 1)
