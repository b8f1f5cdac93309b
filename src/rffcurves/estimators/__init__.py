"""The scikit-learn estimators, and the search by which they choose their own settings."""
