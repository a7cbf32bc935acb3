"""The scikit-learn estimators, and clean."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_digits, make_regression
from sklearn.linear_model import RidgeCV
from sklearn.utils.estimator_checks import check_estimator

import bilevel


@pytest.mark.parametrize("name", ["TunedClassifier", "TunedRegressor"])
def test_check_estimator(name: str) -> None:
    check_estimator(getattr(bilevel, name)(), on_skip=None)


def test_chances_are_the_softmax_of_the_coefficients() -> None:
    features, labels = load_digits(n_class=3, return_X_y=True)
    for form in (np.asarray, scipy.sparse.csc_array):
        model = bilevel.TunedClassifier().fit(form(features[:300]), labels[:300])
        odds = np.exp(features[300:] @ model.coef_.T + model.intercept_)
        chances = model.predict_proba(form(features[300:]))
        np.testing.assert_allclose(chances, odds / odds.sum(axis=1, keepdims=True), atol=1e-12)
        assert model.has_skill_
        assert model.score(features[300:], labels[300:]) > 0.9


def test_it_beats_one_penalty_where_few_features_matter() -> None:
    features, y = make_regression(1000, 600, n_informative=6, noise=20, random_state=0)
    models = [model.fit(features[:300], y[:300]) for model in (bilevel.TunedRegressor(), RidgeCV())]
    ours, theirs = (np.mean((model.predict(features[300:]) - y[300:]) ** 2) for model in models)
    assert ours < 0.7 * theirs


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_wild_values_spoil_neither_the_fit_nor_a_prediction(form: Callable[[Any], Any]) -> None:
    features = np.random.default_rng(0).normal(size=(300, 3))
    y = features @ [1, 2, 3]
    features[0, 0], y[0] = 1e6, features[0, 1:] @ [2, 3]
    y[1] = -9999
    with pytest.warns(UserWarning, match="1 of the values.* 1 of the targets"):
        model = bilevel.TunedRegressor().fit(form(features), y)
    np.testing.assert_allclose(model.coef_, [1, 2, 3], atol=0.01)
    new = form(np.array([[10.0, 1, 0], [999999, 1, 0]]))
    np.testing.assert_allclose(model.predict(new), [12, 2 + features[2:, 0].mean()], atol=0.05)


def test_clean_finds_changed_labels() -> None:
    features, digits = load_digits(n_class=3, return_X_y=True)
    names = np.array(["zero", "one", "two"])
    labels, changed = names[digits], np.arange(0, 400, 20)
    labels[changed] = names[(digits[changed] + 1) % 3]
    found = bilevel.clean(features[:400], labels[:400], trusted=(features[400:], labels[400:]))
    assert len(set(found.order[:22]) & set(changed)) >= 19
    assert np.mean(found.suggested == names[digits[:400]]) > 0.97
    assert np.median(found.weight[changed]) < 0.5 < np.median(found.weight)


def test_clean_takes_whole_prices_for_numbers() -> None:
    sizes = np.random.default_rng(0).uniform(30, 200, (200, 1))
    prices = (1000 * sizes[:, 0]).astype(int)
    prices[5] += 20_000
    found = bilevel.clean(sizes, prices)
    assert found.order[0] == 5
    assert found.suggested[5] == pytest.approx(1000 * sizes[5, 0], rel=0.01)
