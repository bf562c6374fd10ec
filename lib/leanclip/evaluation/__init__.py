"""Every model on the same folds: recipes, scores, comparisons and saved models."""
