"""Each model's published equations in NumPy, one pair and one token at a time.

Nothing here shares code with the models. It reads only their weights and their word ids.
"""

import functools

import numpy as np
from scipy.special import expit as sigmoid
from scipy.special import softmax


def array(weight):
    return weight.numpy().astype(np.float64)


def affine(layer, x):
    return x @ array(layer.kernel) + (array(layer.bias) if layer.use_bias else 0)


def lstm_step(z, c):
    i, f, g, o = np.split(z, 4)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(c), c


def lstm(layer, xs, c=None):
    w, u, b = map(array, layer.rnn.cell.weights)
    h, c, states = np.zeros(len(u)), np.zeros(len(u)) if c is None else c, []
    for x in xs:
        h, c = lstm_step(x @ w + h @ u + b, c)
        states.append(h)
    return np.array(states), c


def gru(layer, xs):
    w, u, b = map(array, layer.rnn.cell.weights)
    h, states = np.zeros(len(u)), []
    for x in xs:
        (xz, xr, xg), (hz, hr, hg) = np.split(x @ w + b[0], 3), np.split(h @ u + b[1], 3)
        z, r = sigmoid(xz + hz), sigmoid(xr + hr)
        h = z * h + (1 - z) * np.tanh(xg + r * hg)
        states.append(h)
    return np.array(states), None


def both_ways(cell, layer, xs):
    return cell(layer.forward, xs)[0], cell(layer.backward, xs[::-1])[0][::-1]


def attend(w, keys, values):
    return (softmax(np.tanh(keys) @ array(w.kernel), axis=0) * values).sum(axis=0)


def convolve(level, z):
    left, centre, right = np.split(array(level.kernel), 3, axis=1)
    z = np.pad(z, [(1, 1), (0, 0)])
    return np.maximum(0, z[:-2] @ left + z[1:-1] @ centre + z[2:] @ right + array(level.bias))


def encode(model, xs):
    encoder = model.encoder
    if model.name == "infersent_hconvnet":
        levels = [xs := convolve(level, xs) for level in encoder.levels]
        assert len(levels) == 4
        return np.concatenate([z.max(axis=0) for z in levels])
    if model.name == "infersent_lstm":
        return lstm(encoder.reader, xs)[0][-1]
    if model.name == "infersent_gru":
        return gru(encoder.reader, xs)[0][-1]
    if model.name == "infersent_bigru_last":
        forward, backward = both_ways(gru, encoder.reader, xs)
        return np.concatenate([forward[-1], backward[0]])
    y, pool = np.hstack(both_ways(lstm, encoder.reader, xs)), encoder.pool
    if model.name == "infersent_bilstm_max":
        return y.max(axis=0)
    if model.name == "infersent_self_attentive":
        keys = np.tanh(affine(pool.keys, y))
        return np.concatenate(
            [softmax(keys @ array(pool.contexts.kernel)[:, i]) @ y for i in range(4)]
        )
    if model.name == "inner_attention":
        return attend(pool.w, affine(pool.w_y, y) + affine(pool.w_h, y.mean(axis=0)), y)
    assert model.name in ("siamese_bilstm", "infersent_bilstm_mean"), "state its equations here"
    return y.mean(axis=0)


def siamese(model, premise, hypothesis):
    u, v = encode(model, premise), encode(model, hypothesis)
    if model.name.startswith("infersent"):
        match = [u, v, abs(u - v), u * v]
    else:
        match = [u, u * v, abs(u - v) if model.options.absolute else u - v, v]
    hidden = affine(model.hidden, np.concatenate(match))
    return {"linear": hidden, "tanh": np.tanh(hidden), "relu": np.maximum(hidden, 0)}[
        model.options.activation
    ]


def attention_lstm(model, premise, hypothesis, shared):
    first = affine(model.projection, premise)
    second = np.vstack([array(model.delimiter), affine(model.projection, hypothesis)])
    if model.options.mark_shared:
        first[shared[0]] += array(model.mark)
        second[1:][shared[1]] += array(model.mark)
    if model.options.encoding == "concatenated":
        states, _ = lstm(model.lstm, np.vstack([first, second]))
        y, h = states[: len(first)], states[len(first) + 1 :]
    else:
        y, c = lstm(model.lstm, first)
        h = lstm(model.second_lstm, second, c)[0][1:]
    if model.options.attention == "none":
        return np.tanh(affine(model.w_x, h[-1]))
    a = model.attention
    if model.options.attention == "last":
        r = attend(a.w, affine(a.w_y, y) + affine(a.w_h, h[-1]), y)
    else:
        w_r, w_t = np.split(array(a.w_r_and_w_t), 2, axis=1)
        r = np.zeros(y.shape[1])
        for h_t in h:
            r = attend(a.w, affine(a.w_y, y) + affine(a.w_h, h_t) + r @ w_r, y) + np.tanh(r @ w_t)
    joint = affine(model.w_p, r) + affine(model.w_x, h[-1])
    if model.options.compare:
        joint += affine(model.w_c, np.concatenate([abs(r - h[-1]), r * h[-1]]))
    return np.tanh(joint)


def match_lstm(model, premise, hypothesis):
    d, matcher = model.options.units, model.matcher
    s = np.vstack([np.zeros(d), lstm(model.encoder, premise)[0]])
    h, _ = lstm(model.encoder if model.options.shared_encoder else model.second_encoder, hypothesis)
    w_t, from_h = np.split(array(matcher.kernel), [d], axis=1)
    w_m, from_m = np.split(array(matcher.recurrent_kernel), [d], axis=1)
    from_a_and_h = np.vstack([array(matcher.read_kernel), from_h])
    m = c = np.zeros(d)
    products, states = model.options.products, []
    for h_k in h:
        e = np.tanh(affine(matcher.w_s, s) + h_k @ w_t + m @ w_m) @ array(matcher.w.kernel)[:, 0]
        a = softmax(e + s @ h_k if products else e) @ s
        x = np.concatenate([a, a * h_k, h_k] if products else [a, h_k])
        m, c = lstm_step(x @ from_a_and_h + m @ from_m + array(matcher.bias), c)
        states.append(m)
    return m if model.options.pooling == "last" else np.max(states, axis=0)


def towers(model, head, p, h):
    """Returns fast_align's outputs for two lists of word ids, and its mean alignment."""
    outputs, alignments = [], []
    kernels = np.split(array(head.kernel), len(model.towers))
    for tower, kernel in zip(model.towers, kernels, strict=True):
        xs, pooled = [vectors(model, p), vectors(model, h)], []
        ys = [np.hstack(both_ways(lstm, tower.lstm, x)) + affine(tower.w_x, x) for x in xs]
        for words, others, own, other in ((p, h, *ys), (h, p, *ys[::-1])):
            m, weights = [], []
            for word, y in zip(words, own, strict=True):
                weights.append(softmax(np.exp(array(tower.log_tau)) * other @ y))
                a, b = weights[-1] @ other, array(tower.b_f)[int(word in others)]
                m.append(
                    affine(tower.w_y, y) + affine(tower.w_d, y - a) + affine(tower.w_p, y * a) + b
                )
            m = np.maximum(m, 0)
            is_lstm = model.options.composer == "lstm"
            z = (
                np.hstack(both_ways(lstm, tower.composer, m))
                if is_lstm
                else convolve(tower.composer, m)
            )
            pooled.append(z.max(axis=0))
        u, v = pooled
        hidden = np.maximum(affine(tower.hidden, np.concatenate([u, v, abs(u - v), u * v])), 0)
        outputs.append(hidden @ kernel + (array(head.bias) if head.use_bias else 0))
        alignments.append(weights)
    return np.mean(outputs, axis=0), np.mean(alignments, axis=0)


def vectors(model, ids):
    embedding, size, known = model.embedding, len(model.spec.vocabulary), model.spec.pretrained

    def vector(position, word):
        if word < known:
            return array(embedding.pretrained)[word]
        if known and model.options.other_words == "context":
            near = [w for w in ids[max(0, position - 4) : position + 5] if w < known]
            return array(embedding.pretrained)[near].sum(axis=0) / max(len(near), 1)
        row = word if word < size else size + word % model.options.buckets
        return array(embedding.random)[row - known]

    return np.array([vector(*token) for token in enumerate(ids)])


def logits(model, premise, hypothesis):
    p, h, empty = (
        model.preprocessor.ids([t]).values.numpy().tolist() for t in (premise, hypothesis, "")
    )
    if model.name == "fast_align":
        return towers(model, model.classifier, p, h)[0]
    options = vars(model.options)
    if options.get("differentiate"):
        p, h = [w for w in p if w not in h] or empty, [w for w in h if w not in p] or empty
    p = p[::-1] if options.get("invert_premise") else p
    p = p * 2 if options.get("double") == "premise" else p
    h = h * 2 if options.get("double") == "hypothesis" else h
    joined = functools.partial(attention_lstm, shared=([w in h for w in p], [w in p for w in h]))
    body = {"attention_lstm": joined, "match_lstm": match_lstm}.get(model.name, siamese)
    return affine(model.classifier, body(model, vectors(model, p), vectors(model, h)))
