"""scikit-learn estimators over `bilevel tune`."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bilevel import _native
from bilevel._arrays import Array, address_of
from bilevel._rows import Fitting, make_rows

FEWEST_ROWS = 3


class _Tuned(BaseEstimator):
    def __init__(
        self,
        *,
        device: str = "auto",
        precision: str = "single",
        threads: int | None = None,
        random_state: Any = 1,
    ) -> None:
        self.device = device
        self.precision = precision
        self.threads = threads
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _validate(self, X: Any, y: Any = "no_validation", **settings: Any) -> Any:
        return validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, **settings)

    def _tune(self, X: Any, classes: int, labels: Any, groups: Any) -> Array:
        """Give the weights, with a column for each output and the intercepts last."""
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        weights = np.empty((X.shape[1] + 1, classes if classes > 2 else 1))
        penalties, limits = np.empty(X.shape[1]), np.empty((X.shape[1], 3))
        model = _native.RowsModel(_native.API_VERSION, address_of(weights), address_of(penalties))
        model.limits = address_of(limits)
        fitting = Fitting(self.device, self.precision, self.threads, int(seed))
        fitting.call("rows_tune", make_rows(X, classes, labels, groups), fitting.settings, model)
        if not model.converged:
            warnings.warn("the last fit fell short of its tolerance", ConvergenceWarning, 3)
        if model.wild_values or model.wild_targets:
            warnings.warn(
                f"far from all others: {model.wild_values} of the values, which count as their "
                f"features' means, and {model.wild_targets} of the targets, whose rows "
                "are left out",
                stacklevel=3,
            )
        self.log_penalties_, self.limits_ = penalties, limits
        self.held_out_loss_: float = model.loss
        self.single_penalty_loss_: float = model.single_penalty_loss
        self.has_skill_: bool = model.has_skill
        return weights

    def _predict(self, X: Any, classes: int) -> Array:
        X = self._validate(X, reset=False)
        weights = np.column_stack([np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)])
        weights = np.ascontiguousarray(weights.T, dtype=np.float64)
        if weights.shape != (X.shape[1] + 1, classes if classes > 2 else 1):
            raise ValueError("coef_ does not fit the features and classes")
        predictions = np.empty((X.shape[0], weights.shape[1]))
        fitting = Fitting(self.device, self.precision, self.threads, 0)
        # Estimators that version 0.1 pickled have no limits.
        limits = getattr(self, "limits_", np.tile([-np.inf, np.inf, 0], (X.shape[1], 1)))
        limits = np.ascontiguousarray(limits, dtype=np.float64).reshape(X.shape[1], 3)
        model, out = map(address_of, (weights, limits)), address_of(predictions)
        fitting.call("rows_predict_within", make_rows(X, classes), *model, fitting.settings, out)
        return predictions


class TunedClassifier(ClassifierMixin, _Tuned):
    """Logistic regression with a penalty for each feature, learnt by bilevel optimization.

    It needs no scaling of the features and no search around it. `fit` sets `classes_`, `coef_`,
    `intercept_`, `log_penalties_`, `held_out_loss_`, `single_penalty_loss_` and `has_skill_`.
    `limits_` has a row for each feature: a value below its first number or above its second is a
    typo or a code for "missing", and counts as its third.
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> "TunedClassifier":
        """Learn the penalties and the model. Rows of one group stay in one fold."""
        X, y = self._validate(X, y, ensure_min_samples=FEWEST_ROWS)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        weights = self._tune(X, len(classes), labels, groups)
        self.classes_, self.coef_, self.intercept_ = classes, weights[:-1].T, weights[-1]
        return self

    def predict_proba(self, X: Any) -> Array:
        """Give each row's chance of each class."""
        check_is_fitted(self)
        chances = self._predict(X, len(self.classes_))
        return chances if chances.shape[1] > 1 else np.hstack([1 - chances, chances])

    def predict(self, X: Any) -> Any:
        """Give each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class TunedRegressor(RegressorMixin, _Tuned):
    """Ridge regression with a penalty for each feature. Otherwise like `TunedClassifier`."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> "TunedRegressor":
        """Learn the penalties and the model. Rows of one group stay in one fold."""
        X, y = self._validate(X, y, y_numeric=True, ensure_min_samples=FEWEST_ROWS)
        weights = self._tune(X, 0, y, groups)[:, 0]
        self.coef_, self.intercept_ = weights[:-1], float(weights[-1])
        return self

    def predict(self, X: Any) -> Array:
        """Give each row's fitted value."""
        check_is_fitted(self)
        return self._predict(X, 0)[:, 0]
