"""Coordinate descent on the components' current nodes (the paper's Appendix A).

Edges are float32 rows of ``store``, so a coordinate step is a few vector loops. ``slots`` gives
the row of each edge. A sweep works on one quadratic model of the loss and ends with a check of
the true objective, in float64.
"""

import numpy as np

from ..compiled import kernel

_SMALLEST_CURVATURE = 1e-4


@kernel
def edge_at(first: int, second: int) -> int:
    """Return the position of the edge between two different nodes."""
    high = max(first, second)
    return high * (high - 1) // 2 + min(first, second)


@kernel
def total_penalty(
    components: np.ndarray, weights: np.ndarray, l1: float, l2: float, cohesion: float
) -> float:
    """Return equation 3, plus the cohesion term."""
    total = 0.0
    for h in range(len(weights)):
        if weights[h] != 0:
            linear, quadratic = _scale_penalty(components[h], l1, l2, cohesion)
            total += linear * abs(weights[h]) + quadratic * weights[h] * weights[h] / 2
    return total


@kernel
def _scale_penalty(beta: np.ndarray, l1: float, l2: float, cohesion: float) -> tuple[float, float]:
    """Return the factors of |λ| and λ²/2 in a component's penalty."""
    sizes = squares = pairs = square_pairs = 0.0
    for value in beta:
        pairs += abs(value) * sizes
        square_pairs += value * value * squares
        sizes += abs(value)
        squares += value * value
    return l1 * (pairs + cohesion * squares / 2), l2 * square_pairs


@kernel
def loss_model(
    predictor: np.ndarray,
    y: np.ndarray,
    shares: np.ndarray,
    logistic: bool,
    residual: np.ndarray,
    curvature: np.ndarray,
) -> float:
    """Return the loss, and fill in its negative gradient and its curvature per subject."""
    loss = 0.0
    if not logistic:
        for i in range(len(y)):
            error = y[i] - predictor[i]
            loss += shares[i] * error * error / 2
            residual[i], curvature[i] = shares[i] * error, shares[i]
        return loss
    for i in range(len(y)):
        logit = np.float64(predictor[i])
        # Series for exp(-|logit|) and log1p, good to 1e-9: calls to libm would not vectorise.
        x = -min(abs(logit), 40.0) / 64
        odds = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
        for _ in range(6):
            odds *= odds
        t = odds / (2 + odds)
        series = 0.0
        for power in range(17, 0, -2):
            series = series * t * t + 2 / power
        loss += shares[i] * (t * series + max(logit, 0.0) - y[i] * logit)
        larger = 1 / (1 + odds)
        residual[i] = shares[i] * (y[i] - (larger if logit > 0 else 1 - larger))
        curvature[i] = shares[i] * max(larger * (1 - larger), _SMALLEST_CURVATURE)
    return loss


@kernel
def _newton_step(
    value: float,
    feature: np.ndarray,
    l1: float,
    l2: float,
    residual: np.ndarray,
    curvature: np.ndarray,
    score: np.ndarray,
    gain: float,
    price: float,
) -> float:
    """Minimise over one coefficient of ``gain * feature`` (A.11), and return its new value.

    It is zero unless it gains more than ``price``.
    """
    slope = bend = np.float32(0)
    for i in range(len(residual)):
        slope += feature[i] * residual[i]
        bend += feature[i] * feature[i] * curvature[i]
    pull = gain * (slope + gain * bend * value)
    new = 0.0
    if abs(pull) > l1 + np.sqrt(2 * price * (gain * gain * bend + l2)) and bend > 0:
        new = float((pull - l1 if pull > 0 else pull + l1) / (gain * gain * bend + l2))
    if new != value:
        change, shift = np.float32(gain * (new - value)), np.float32(new - value)
        for i in range(len(residual)):
            residual[i] -= change * curvature[i] * feature[i]
        for i in range(len(score)):
            score[i] += shift * feature[i]
    return new


@kernel
def _node_feature(
    store: np.ndarray,
    slots: np.ndarray,
    beta: np.ndarray,
    node: int,
    others: np.ndarray,
    feature: np.ndarray,
) -> None:
    """Fill in 2 Σ β_v W[node, v] over ``others``, four edges to a pass."""
    for i in range(len(feature)):
        feature[i] = 0
    for at in range(0, len(others) - 3, 4):
        a, b, c, d = others[at], others[at + 1], others[at + 2], others[at + 3]
        ra, rb = slots[edge_at(node, a)], slots[edge_at(node, b)]
        rc, rd = slots[edge_at(node, c)], slots[edge_at(node, d)]
        wa, wb = np.float32(2 * beta[a]), np.float32(2 * beta[b])
        wc, wd = np.float32(2 * beta[c]), np.float32(2 * beta[d])
        for i in range(len(feature)):
            feature[i] += (
                wa * store[ra, i] + wb * store[rb, i] + wc * store[rc, i] + wd * store[rd, i]
            )
    for at in range(len(others) - len(others) % 4, len(others)):
        row, weight = slots[edge_at(node, others[at])], np.float32(2 * beta[others[at]])
        for i in range(len(feature)):
            feature[i] += weight * store[row, i]


@kernel
def score_component(
    store: np.ndarray, slots: np.ndarray, beta: np.ndarray, score: np.ndarray
) -> None:
    """Fill in each subject's βᵀWβ."""
    earlier, count = np.empty(len(beta), np.int64), 0
    feature = np.empty(len(score), np.float32)
    for i in range(len(score)):
        score[i] = 0
    for node in range(len(beta)):
        if beta[node] != 0:
            _node_feature(store, slots, beta, node, earlier[:count], feature)
            for i in range(len(score)):
                score[i] += np.float32(beta[node]) * feature[i]
            earlier[count] = node
            count += 1


@kernel
def _update_nodes(
    store: np.ndarray,
    slots: np.ndarray,
    beta: np.ndarray,
    weight: float,
    candidates: np.ndarray,
    l1: float,
    l2: float,
    cohesion: float,
    price: float,
    residual: np.ndarray,
    curvature: np.ndarray,
    score: np.ndarray,
    feature: np.ndarray,
    scratch: np.ndarray,
) -> None:
    nodes, others, n_nodes = scratch[0], scratch[1], 0
    for node in range(len(beta)):
        if beta[node] != 0 or candidates[node]:
            nodes[n_nodes] = node
            n_nodes += 1
    for node in nodes[:n_nodes]:
        count, sizes, squares = 0, 0.0, 0.0
        for other in nodes[:n_nodes]:
            if other != node and beta[other] != 0:
                others[count] = other
                count += 1
                sizes += abs(beta[other])
                squares += beta[other] * beta[other]
        _node_feature(store, slots, beta, node, others[:count], feature)
        ridge = l2 * weight * weight * squares + l1 * cohesion * abs(weight)
        beta[node] = _newton_step(
            beta[node],
            feature,
            l1 * abs(weight) * sizes,
            ridge,
            residual,
            curvature,
            score,
            weight,
            price,
        )


@kernel
def predict(
    design: np.ndarray, linear: np.ndarray, scores: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Fill in the linear predictor of equation 1."""
    for i in range(len(out)):
        out[i] = 0
    for features, coefficients in ((design, linear), (scores, weights)):
        for row in range(len(coefficients)):
            coefficient = np.float32(coefficients[row])
            if coefficient != 0:
                for i in range(len(out)):
                    out[i] += coefficient * features[row, i]


@kernel
def sweep(
    store: np.ndarray,
    slots: np.ndarray,
    design: np.ndarray,
    components: np.ndarray,
    weights: np.ndarray,
    linear: np.ndarray,
    scores: np.ndarray,
    candidates: np.ndarray,
    l1: float,
    l2: float,
    cohesion: float,
    price: float,
    residual: np.ndarray,
    curvature: np.ndarray,
) -> None:
    """Update every parameter once, in place, on the quadratic model."""
    feature = np.empty(len(residual), np.float32)
    scratch = np.empty((2, components.shape[1]), np.int64)
    nothing = feature[:0]
    for h in range(len(weights)):
        beta, score = components[h], scores[h]
        if weights[h] != 0:
            _update_nodes(
                store, slots, beta, weights[h], candidates[h], l1, l2, cohesion, price,
                residual, curvature, score, feature, scratch,
            )  # fmt: skip
        largest, count = 0.0, 0
        for value in beta:
            largest = max(largest, abs(value))
            count += value != 0
        if count > 1:
            lasso, ridge = _scale_penalty(beta, l1, l2, cohesion)
            weights[h] = _newton_step(
                weights[h], score, lasso, ridge, residual, curvature, nothing, 1.0, 0.0
            )
        alive = count > 1 and weights[h] != 0
        if count and not (alive and 0.5 < largest < 2):
            # Only λββᵀ matters, so β is kept near unit size, or cleared with a dead component.
            factor = 1 / largest if alive else 0.0
            weights[h] *= largest * largest * alive
            for node in range(len(beta)):
                beta[node] *= factor
            for i in range(len(score)):
                score[i] *= np.float32(factor * factor)
    for row in range(len(linear)):
        linear[row] = _newton_step(
            linear[row], design[row], 0.0, 0.0, residual, curvature, nothing, 1.0, 0.0
        )


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def descend(
    store: np.ndarray,
    slots: np.ndarray,
    design: np.ndarray,
    y: np.ndarray,
    shares: np.ndarray,
    logistic: bool,
    parameters: np.ndarray,
    scores: np.ndarray,
    candidates: np.ndarray,
    l1: float,
    l2: float,
    cohesion: float,
    price: float,
    tol: float,
    max_sweeps: int,
    residual: np.ndarray,
) -> tuple[float, int, bool]:
    """Sweep until the objective falls by less than ``tol`` of itself; it never rises.

    Zero nodes marked in ``candidates`` may enter in the first sweep. Returns the objective, the
    number of sweeps and whether they converged, and leaves the loss's gradient in ``residual``.
    """
    n_components, n_nodes = candidates.shape
    components = parameters[: candidates.size].reshape(n_components, n_nodes)
    weights = parameters[candidates.size : candidates.size + n_components]
    linear = parameters[candidates.size + n_components :]
    predictor, curvature = np.empty(len(y), np.float32), np.empty(len(y), np.float32)
    before = np.empty(len(parameters))
    objective, damping, n_sweeps, converged, rescore = np.inf, 1.0, 0, False, True
    while True:
        if rescore:
            for h in range(n_components):
                score_component(store, slots, components[h], scores[h])
        predict(design, linear, scores, weights, predictor)
        reached = loss_model(predictor, y, shares, logistic, residual, curvature)
        reached += total_penalty(components, weights, l1, l2, cohesion)
        for value in parameters[: candidates.size]:
            reached += price * (value != 0)
        if not (rescore or reached <= objective):
            # Newton's step overshot, or gained less than rounding: undo it and go more gently.
            _copy(before, parameters)
            converged = reached - objective <= max(tol, 1e-7) * objective
            damping, rescore = 4 * damping, True
            continue
        if not rescore:
            converged = objective - reached <= tol * objective
            damping = max(1.0, damping / 2)
            if n_sweeps == 1:
                candidates = np.zeros(candidates.shape, np.bool_)
        objective, rescore = reached, False
        if converged or n_sweeps == max_sweeps:
            return objective, n_sweeps, converged
        _copy(parameters, before)
        if damping > 1:
            for i in range(len(y)):
                curvature[i] *= np.float32(damping)
        sweep(
            store, slots, design, components, weights, linear, scores, candidates,
            l1, l2, cohesion, price, residual, curvature,
        )  # fmt: skip
        n_sweeps += 1


@kernel
def predict_models(
    store: np.ndarray, slots: np.ndarray, components: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the cliques' part of the predictor for each of several models."""
    predictors = np.zeros((len(weights), store.shape[1]))
    score = np.empty(store.shape[1], np.float32)
    for model in range(len(weights)):
        for h in range(weights.shape[1]):
            if weights[model, h] != 0:
                score_component(store, slots, components[model, h], score)
                for i in range(len(score)):
                    predictors[model, i] += weights[model, h] * score[i]
    return predictors
