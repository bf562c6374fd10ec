"""Which connections and regions a model relies on, and whether chance explains them."""
