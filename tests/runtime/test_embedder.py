import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError

import rtezoo
from tests.support import PAIRS

FRAME = pd.DataFrame(PAIRS, columns=["premise", "hypothesis"]).assign(id=7)


def test_columns_are_read_by_name(lexical, trained):
    reversed_ = FRAME[["hypothesis", "premise"]]
    tables = [reversed_, FRAME, dict(reversed_), reversed_.to_dict("records")]
    tables += [reversed_.itertuples(index=False), reversed_.rename(columns={"premise": "passage"})]
    unusual = reversed_.set_axis(["a", "b"], axis=1)

    features = [rtezoo.Embedder(lexical).fit_transform(table) for table in tables]
    features += [rtezoo.Embedder(lexical, {"premise": "b", "hypothesis": "a"}).transform(unusual)]

    for each in features:
        np.testing.assert_array_equal(each, lexical.predict_proba(PAIRS))
    for texts, columns in [({"text": ["a", None]}, None), ({"x": ["a", None]}, {"text": "x"})]:
        np.testing.assert_array_equal(
            rtezoo.Embedder(trained, columns).transform(texts), trained.embed(["a", ""])
        )


def test_features_have_names(trained, lexical, ranker):
    width = trained.embed(["a"]).shape[1]
    columns = ColumnTransformer(
        [
            ("one", rtezoo.Embedder(trained), "premise"),
            ("two", rtezoo.Embedder(trained), ["hypothesis", "premise"]),
            ("nli", rtezoo.Embedder(lexical), ["hypothesis", "premise"]),
            ("rank", rtezoo.Embedder(ranker), ["premise", "hypothesis"]),
        ]
    )

    features = clone(columns.set_output(transform="pandas")).fit_transform(FRAME)

    assert list(features) == [
        *(f"one__embedding{n}" for n in range(width)),
        *(f"two__{part}{n}" for part in ("difference", "product") for n in range(width)),
        *(f"nli__p_{label}" for label in lexical.labels),
        "rank__score",
    ]
    np.testing.assert_array_equal(features.filter(like="nli"), lexical.predict_proba(PAIRS))
    with pytest.raises(NotFittedError):
        rtezoo.Embedder(trained).get_feature_names_out()


def test_a_run_without_a_folder_is_pickled_with_the_transformer(lexical):
    embedder = rtezoo.Embedder(rtezoo.Run(lexical.model))

    copy = pickle.loads(pickle.dumps(embedder))

    np.testing.assert_allclose(copy.transform(PAIRS), lexical.predict_proba(PAIRS), atol=1e-6)
