"""leanclip's networks from Keras's stock layers, for Keras's own `fit`."""

import numpy as np
from leanclip.execution import devices
from leanclip.models import layers
from leanclip.models.predictors import MatrixNetwork, SequenceNetwork


def compiled_model(settings, network, n_inputs):
    """A model with the weights of `network`, and the optimiser, dropout and penalty of the estimator `settings`."""
    keras, head = devices.load_keras(), getattr(network, "head", network)
    activate, drop = keras.layers.ReLU(negative_slope=head.slope), keras.layers.Dropout(settings.dropout)
    penalty = {"kernel_regularizer": keras.regularizers.L2(settings.l2)} if hasattr(settings, "l2") else {}
    x = inputs = keras.Input((n_inputs,))

    def through(layer, x, *weights):
        result = layer(x)
        layer.set_weights(weights)
        return result

    def filters(x, line, kernel, *bias):
        layer = keras.layers.EinsumDense(f"b{line}c,jcf->bif", kernel.shape[::2], bias_axes="f" if bias else None)
        return through(layer, x, kernel, *bias)

    if isinstance(network, MatrixNetwork):
        x = layers.as_matrix(keras.ops, x)
        for rows, columns, bias in network.crosses:
            x = activate(filters(x, "ij", rows, bias)[:, :, None] + filters(x, "ji", columns)[:, None])
        x = drop(keras.layers.Flatten()(activate(filters(x, "ij", *network.rows))))
    if isinstance(network, SequenceNetwork):
        x = layers.as_sequence(keras.ops, x, network.steps)
        for cell in network.cells:
            x = drop(through(keras.layers.LSTM(len(cell[1]), return_sequences=True, unroll=True, **penalty), x, *cell))
        x = x[:, -1]
    for number, (weights, bias) in enumerate(zip(head.weights, head.biases, strict=True)):
        x = through(keras.layers.Dense(len(bias), **penalty), drop(activate(x)) if number else x, weights, bias)
    model = keras.Model(inputs, x)
    optimizer = keras.optimizers.Nadam if settings.nesterov else keras.optimizers.Adam
    loss = keras.losses.SparseCategoricalCrossentropy if x.shape[1] == 2 else keras.losses.BinaryCrossentropy
    model.compile(optimizer(settings.learning_rate), loss(from_logits=True))
    return model


def decisions(model, X):
    logits = np.asarray(model(X))
    return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits[:, 0]
