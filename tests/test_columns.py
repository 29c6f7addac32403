from string import ascii_uppercase

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import normalize, scale

from wgsrc.preprocessing.encoder import fit_encoder
from wgsrc.preprocessing.scaling import scale_features

NODE_COUNT = 600
rng = np.random.default_rng(0)
CLASSES = rng.integers(3, size=NODE_COUNT)
RATES = np.where(np.arange(150) % 3 == CLASSES[:, None], 0.1, 0.02)
WORDS = (rng.random(RATES.shape) < RATES).astype(float)
COUNTS = rng.poisson(RATES * 4).astype(float)
GAUSSIAN = rng.normal(size=(NODE_COUNT, 12)) + (np.arange(12) % 3 == CLASSES[:, None])
SURNAMES = [f"Mc{letter.lower()}an".title() for letter in ascii_uppercase[:24]]
FIRST_NAMES = [f"{letter}ana" for letter in ascii_uppercase[:25]]
NOISE = {
    "large": rng.uniform(1e4, 9e4, NODE_COUNT),
    "offset": rng.normal(5e4, 1, NODE_COUNT),
    "constant": np.full(NODE_COUNT, 5e4),
    "heavy": rng.lognormal(8, 3, NODE_COUNT),
    "mostly zero": rng.uniform(1e4, 9e4, NODE_COUNT) * (rng.random(NODE_COUNT) < 0.3),
}


def compute_accuracy(features):
    rows = normalize(features)
    return RidgeClassifier().fit(rows[:300], CLASSES[:300]).score(rows[300:], CLASSES[300:])


def encode_columns(table):
    encoder, matrix, _ = fit_encoder(table, notes := [])
    return matrix, [name for each in encoder.encoders.values() for name, _ in each.features], notes


def encode_cells(cells):
    return encode_columns(pd.DataFrame({"x": cells}))


@pytest.mark.parametrize(
    "features",
    [
        WORDS,
        WORDS.astype(bool),
        sparse.csr_matrix(COUNTS),
        TfidfTransformer().fit_transform(COUNTS),
        normalize(WORDS, "l1"),
        GAUSSIAN,
        scale(rng.lognormal(size=(NODE_COUNT, 4))),
        np.ones((NODE_COUNT, 1)),
    ],
)
def test_features_on_one_scale_are_returned_unchanged(features):
    scaled, notes = scale_features(features)
    assert scaled is features
    assert notes == []


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize("clean", [WORDS, normalize(WORDS, "l1"), GAUSSIAN])
def test_large_scale_noise_column_does_not_reduce_accuracy(clean, noise, container):
    values = np.c_[NOISE[noise], clean]
    noisy = container(values)
    scaled, notes = scale_features(noisy, ["noise", *["other"] * clean.shape[1]])
    assert compute_accuracy(scaled) > compute_accuracy(clean) - 0.02
    assert "'noise'" in notes[0]
    assert sparse.issparse(scaled) == sparse.issparse(noisy)
    assert scale_features(scaled)[0] is scaled
    assert_array_equal(sparse.csr_array(noisy).toarray(), values)


def test_dense_column_beside_words_is_scaled_to_half_a_word():
    scaled, _ = scale_features(np.c_[WORDS, GAUSSIAN[:, 0]])
    assert_array_equal(scaled[:, :-1], WORDS)
    assert scaled[:, -1].std() == pytest.approx(0.5)


def test_sparse_columns_in_mixed_units_are_rescaled():
    scaled, _ = scale_features(sparse.csr_array(COUNTS * np.logspace(-3, 5, 150)))
    assert scaled.nnz == np.count_nonzero(COUNTS)
    assert compute_accuracy(scaled) > compute_accuracy(COUNTS) - 0.02


def test_outlier_does_not_flatten_its_column():
    features = GAUSSIAN.copy()
    features[0, 0] = 1e12
    assert scale_features(features)[0][1:, 0].std() > 0.9


@pytest.mark.parametrize("n_words", [0, 150])
def test_encoded_tables_need_no_more_scaling(n_words):
    table = pd.DataFrame(WORDS[:, :n_words]).assign(
        **NOISE, town=rng.choice(list("abcde"), NODE_COUNT)
    )
    table.loc[::3, "large"] = np.nan
    features, names, _ = encode_columns(table)
    assert features.shape == (NODE_COUNT, len(names))
    assert np.abs(features).max() < 6
    assert scale_features(features)[0] is features


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,200.5", "$3", " 40 ", "−2"], [1200.5, 3, 40, -2]),
        (["1.200,5", "3", "40,0", "-2"], [1200.5, 3, 40, -2]),
        (["10%", "2.5%", "40%"], [0.1, 0.025, 0.4]),
        (["1", "N/A", "7", "3"], [1, None, 7, 3]),
        (["Yes", "no", "TRUE", "False"], [True, False, True, False]),
        ([True, None, False, True], [1, None, 0, 1]),
        (["2024-01-02", "2024-02-13", "2024-01-01"], [1, 43, 0]),
        (["02/01/2024", "13/02/2024", "01/01/2024"], [1, 43, 0]),
        (["1/2/24", "2/13/24", "1/1/24"], [1, 43, 0]),
        (["Jan 2, 2024", "Feb 13, 2024", "Jan 1, 2024"], [1, 43, 0]),
        (pd.to_datetime(["2024-01-02", None, "2024-02-13", "2024-01-01"]), [1, None, 43, 0]),
    ],
)
def test_formatted_cells_encode_like_their_values(cells, values):
    assert_allclose(encode_cells(cells)[0], encode_cells(values)[0], atol=1e-9)


def test_encoder_imputes_non_numeric_cells_and_adds_indicator():
    features, names, notes = encode_cells(["31", "45", "ask Bob", "28", "60"])
    assert names == ["x", "x is missing"]
    assert features[:, 1].tolist() == [0, 0, 1, 0, 0]
    assert "'ask Bob'" in notes[0]


def test_ambiguous_dates_raise():
    with pytest.raises(ValueError, match="'x' has dates such as '01/02/2024'"):
        encode_cells(["01/02/2024", "03/01/2024"])


def test_id_named_and_categorical_numbers_are_categories():
    table = pd.DataFrame({"team_id": [7, 9, 7, 9], "grade": pd.Categorical([1, 2, 2, 1])})
    assert encode_columns(table)[1] == ["team_id=7", "team_id=9", "grade=1", "grade=2"]


def test_uninformative_columns_are_dropped_and_noted():
    table = pd.DataFrame(
        {
            "Unnamed: 0": np.arange(NODE_COUNT) * 2,
            "row": np.arange(NODE_COUNT) + 1,
            "userId": rng.choice(10**9, NODE_COUNT),
            "email": [f"u{i}@example.org" for i in range(NODE_COUNT)],
            "name": [f"{first}, {last}" for first in SURNAMES for last in FIRST_NAMES],
            "full_name": [f"{first} Maria {last}" for first in FIRST_NAMES for last in SURNAMES],
            "phone": [f"555-123-{1000 + i}" for i in range(NODE_COUNT)],
            "same": 3,
            "empty": None,
        }
    )
    features, names, notes = encode_columns(table)
    assert (features, names) == (None, [])
    assert all(repr(name) in " ".join(notes) for name in table)
