"""How good the answers of `tune` and `clean` are, beside scikit-learn's."""
