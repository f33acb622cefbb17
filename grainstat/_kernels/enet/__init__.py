"""Elastic-net paths by active-set Newton steps, with glmnet's objective.

A *sample* is one training set. Its path runs down its own penalty grid, which depends on no
held-out label, so one path can serve as an inner fold of several fits. Each penalty starts from
an extrapolation of the previous two. The Cholesky factor of the active columns' Hessian is
updated as columns enter and leave, and rebuilt only when it stops giving fast convergence.

Coefficient 0 is the intercept; coefficient c belongs to design column c - 1.
"""

from typing import NamedTuple

import numpy as np

from .jit import helper, light_helper, vector_kernel

BINOMIAL, GAUSSIAN, POISSON = 0, 1, 2
N_PENALTIES = 100
MAX_ACTIVE = 4096
MAX_BALANCE = 50.0
# Paths stop and restart only at multiples of this, so how far a path was wanted by one fit never
# changes the digits another fit reads from it.
SEGMENT = 5
# Bounds on the mean squared last step of the linear predictor.
PATH_TOLERANCE, FINAL_TOLERANCE = 2e-4, 1e-8
NEAR = 0.8  # columns whose slope is within this share of the bound are checked at every penalty
ROUNDING = 2e-8  # of a float32 slope; allowing for it stops a column entering and leaving for ever
MEAN, INVERSE_SD, FILL = 0, 1, 2


class Design(NamedTuple):
    """Distinct feature rows, median-centred, with gaps held as zero and listed by column."""

    columns: np.ndarray  # (column, row) float32; squares follow the plain columns
    twice_median: np.ndarray  # (plain column,)
    gap_start: np.ndarray  # (column + 1,) offsets into gap_rows
    gap_rows: np.ndarray
    row_of_unit: np.ndarray


class Model(NamedTuple):
    family: int
    alpha: float
    balance: bool
    max_active: int


class Sample(NamedTuple):
    """One training set, with units of identical features merged into weighted rows."""

    family: int
    rows: np.ndarray  # training rows, then the others
    position: np.ndarray  # the inverse of rows
    units: np.ndarray  # training units in each training row
    weight: np.ndarray
    target: np.ndarray
    presence_weight: float
    centre: float  # a Gaussian response is standardised
    spread: float


class State(NamedTuple):
    """What a path needs in order to continue."""

    scale: np.ndarray  # (3, column): MEAN, INVERSE_SD, FILL
    beta: np.ndarray  # (2, coefficient): now, and one penalty earlier
    slope: np.ndarray  # (2, coefficient): minus the loss gradient, likewise


class Work(NamedTuple):
    """Standardised copies of the columns in use ("slots") and the factor of the active ones."""

    train: np.ndarray
    held: np.ndarray
    factor: np.ndarray  # upper triangular, in the order of `active`
    size: np.ndarray  # active columns, slots
    active: np.ndarray
    sign: np.ndarray  # by coefficient; 0 when not active
    slot: np.ndarray  # by coefficient; -1 when not loaded
    loaded: np.ndarray  # by slot: its coefficient
    eta: np.ndarray
    by_row: np.ndarray
    by_slot: np.ndarray
    by_active: np.ndarray


class Solution(NamedTuple):
    """The linear predictor is centre + spread * (coefficients @ [1, the standardised columns])."""

    used: np.ndarray  # design columns
    coefficients: np.ndarray  # the intercept first
    scale: np.ndarray  # (3, used): MEAN, INVERSE_SD, FILL
    centre: float
    spread: float
    converged: bool


RESIDUAL, CURVATURE, FACTORED_CURVATURE, OLD_ETA, SCRATCH = 0, 1, 2, 3, 4


@light_helper
def _exp(x: float) -> float:
    """exp to nine digits on [-32, 32], in a form that vectorises."""
    z = min(max(x, -32.0), 32.0) / 128.0
    e = 1 / 120 + z * (1 / 720 + z * (1 / 5040 + z / 40320))
    e = 1.0 + z * (1.0 + z * (0.5 + z * (1 / 6 + z * (1 / 24 + z * e))))
    for _ in range(7):
        e *= e
    return e


@light_helper
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@helper
def _sample(
    design: Design, model: Model, y: np.ndarray, fold: np.ndarray, left_out: np.ndarray
) -> Sample:
    n_rows = design.columns.shape[1]
    count, total = np.zeros(n_rows), np.zeros(n_rows)
    n, y_sum = 0.0, 0.0
    for u in range(len(y)):
        if not left_out[fold[u]] and not np.isnan(y[u]):
            count[design.row_of_unit[u]] += 1.0
            total[design.row_of_unit[u]] += y[u]
            n += 1.0
            y_sum += y[u]
    presence_weight, centre, spread = 1.0, 0.0, 1.0
    if model.family == BINOMIAL and model.balance:
        presence_weight = min(max((n - y_sum) / y_sum, 1.0), MAX_BALANCE)
    if model.family == GAUSSIAN:
        centre, squares = y_sum / n, 0.0
        for u in range(len(y)):
            if not left_out[fold[u]] and not np.isnan(y[u]):
                squares += (y[u] - centre) ** 2
        spread = np.sqrt(squares / n)
    rows, position = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32)
    units = np.empty(n_rows, np.float32)
    weight, target = np.empty(n_rows, np.float32), np.empty(n_rows, np.float32)
    front, back = 0, n_rows
    for r in range(n_rows):
        if count[r] > 0:
            mass = count[r] + (presence_weight - 1.0) * total[r]
            units[front] = count[r]
            weight[front] = mass / (n + (presence_weight - 1.0) * y_sum)
            target[front] = (presence_weight * total[r] / mass - centre) / spread
            rows[front], position[r] = r, front
            front += 1
        else:
            back -= 1
            rows[back], position[r] = r, back
    return Sample(
        model.family,
        rows,
        position,
        units[:front],
        weight[:front],
        target[:front],
        presence_weight,
        centre,
        spread,
    )


@helper
def _start(design: Design, model: Model, sample: Sample, state: State) -> tuple[float, float]:
    """Standardise, fit the intercept alone, and return the top penalty and the grid's ratio."""
    p, n_rows = design.columns.shape
    n_plain = len(design.twice_median)
    count, weight, residual = np.zeros(n_rows), np.zeros(n_rows), np.zeros(n_rows)
    n, mass, mean_y = 0.0, 0.0, 0.0
    for i in range(len(sample.weight)):
        n += sample.units[i]
        mass += sample.weight[i]
        mean_y += np.float64(sample.weight[i]) * sample.target[i]
    mean_y /= mass
    for i in range(len(sample.weight)):
        r = sample.rows[i]
        count[r], weight[r] = sample.units[i], sample.weight[i] / mass
        residual[r] = weight[r] * (sample.target[i] - mean_y)
    steepest = 0.0
    for j in range(p):
        column = design.columns[j]
        plain, first, second, slope = 0.0, 0.0, 0.0, 0.0
        for r in range(n_rows):
            x = np.float64(column[r])
            plain += count[r] * x
            first += weight[r] * x
            second += weight[r] * x * x
            slope += residual[r] * x
        gaps = design.gap_rows[design.gap_start[j] : design.gap_start[j + 1]]
        seen = n
        for r in gaps:
            seen -= count[r]
        if j < n_plain:
            fill = plain / seen if seen > 0 else 0.0
        else:
            fill = np.float64(state.scale[FILL, j - n_plain])
            fill *= fill + design.twice_median[j - n_plain]
        for r in gaps:
            first += weight[r] * fill
            second += weight[r] * fill * fill
            slope += residual[r] * fill
        variance = second - first * first
        inverse_sd = 1.0 / np.sqrt(variance) if variance > 1e-11 * second + 1e-60 else 0.0
        state.scale[MEAN, j], state.scale[INVERSE_SD, j] = first, inverse_sd
        state.scale[FILL, j] = fill
        state.slope[0, j + 1] = state.slope[1, j + 1] = slope * inverse_sd
        steepest = max(steepest, abs(slope * inverse_sd))
    if model.family == BINOMIAL:
        mean_y = np.log(mean_y / (1.0 - mean_y))
    elif model.family == POISSON:
        mean_y = np.log(mean_y)
    state.beta[0, 0] = state.beta[1, 0] = mean_y
    top = max(steepest, 1e-9) * sample.spread / max(model.alpha, 1e-3)
    return top, (1e-2 if p > n else 1e-4) ** (1.0 / (N_PENALTIES - 1))


@helper
def _work(sample: Sample, columns: np.ndarray, factor: np.ndarray, p: int) -> Work:
    capacity, n, n_rows = len(factor), len(sample.weight), len(sample.rows)
    return Work(
        columns[: capacity * n].reshape((capacity, n)),
        columns[capacity * n :].reshape((capacity, n_rows - n)),
        factor,
        np.zeros(2, np.int64),
        np.empty(capacity, np.int64),
        np.zeros(p + 1),
        np.full(p + 1, -1, np.int64),
        np.empty(capacity, np.int64),
        np.zeros(n_rows, np.float32),
        np.zeros((5, n_rows), np.float32),
        np.empty(capacity + 3, np.float32),
        np.empty((4, capacity)),
    )


@light_helper
def _load(design: Design, sample: Sample, scale: np.ndarray, work: Work, c: int) -> None:
    s, n = work.size[1], len(sample.weight)
    work.size[1] += 1
    work.slot[c], work.loaded[s] = s, c
    train, held = work.train[s], work.held[s]
    if c == 0:
        for part in (train, held):
            for i in range(len(part)):
                part[i] = 1.0
        return
    column, mean, inverse_sd = design.columns[c - 1], scale[MEAN, c - 1], scale[INVERSE_SD, c - 1]
    rows, others = sample.rows, sample.rows[n:]
    for i in range(n):
        train[i] = (column[rows[i]] - mean) * inverse_sd
    for i in range(len(held)):
        held[i] = (column[others[i]] - mean) * inverse_sd
    fill = (scale[FILL, c - 1] - mean) * inverse_sd
    for g in range(design.gap_start[c - 1], design.gap_start[c]):
        at = np.int64(sample.position[design.gap_rows[g]])
        if at < n:
            train[at] = fill
        else:
            held[at - n] = fill


@light_helper
def _linear(work: Work, beta: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    slots, by_slot = work.size[1], work.by_slot
    for s in range(slots + 3):
        by_slot[s] = beta[work.loaded[s]] if s < slots else 0.0
    for i in range(len(out)):
        out[i] = 0.0
    for s in range(0, slots, 4):
        a, b = columns[s], columns[min(s + 1, slots - 1)]
        c, d = columns[min(s + 2, slots - 1)], columns[min(s + 3, slots - 1)]
        a0, b0, c0, d0 = by_slot[s], by_slot[s + 1], by_slot[s + 2], by_slot[s + 3]
        for i in range(len(out)):
            out[i] += a0 * a[i] + b0 * b[i] + c0 * c[i] + d0 * d[i]


@light_helper
def _residuals(sample: Sample, work: Work) -> float:
    """Weighted residuals and curvature at eta. Returns the total curvature."""
    weight, target, eta = sample.weight, sample.target, work.eta
    residual, curvature = work.by_row[RESIDUAL], work.by_row[CURVATURE]
    if sample.family == BINOMIAL:
        for i in range(len(weight)):
            mu = 1.0 / (1.0 + _exp(-np.float64(eta[i])))
            residual[i] = weight[i] * (target[i] - mu)
            curvature[i] = weight[i] * (mu * (1.0 - mu) + 1e-9)
    elif sample.family == POISSON:
        for i in range(len(weight)):
            mu = _exp(np.float64(eta[i]))
            residual[i] = weight[i] * (target[i] - mu)
            curvature[i] = weight[i] * mu
    else:
        for i in range(len(weight)):
            residual[i] = weight[i] * (target[i] - eta[i])
            curvature[i] = weight[i]
    total = np.float32(0)
    for i in range(len(weight)):
        total += curvature[i]
    return float(total)


@helper
def _gram(columns: np.ndarray, curvature: np.ndarray, out: np.ndarray) -> None:
    """The upper triangle of the Hessian, in bands so that the lower is mostly skipped."""
    m, n = columns.shape
    for first in range(0, m, 64):
        band = np.empty((min(64, m - first), n), np.float32)
        for s in range(len(band)):
            source = columns[first + s]
            for i in range(n):
                band[s, i] = source[i] * curvature[i]
        product = np.dot(band, columns[first:].T)
        for s in range(len(band)):
            row = out[first + s, first:m]
            for j in range(len(row)):
                row[j] = product[s, j]


@light_helper
def _times(columns: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    """out = columns @ x, four columns to a pass over x."""
    last = len(columns) - 1
    for s in range(0, len(columns), 4):
        t, u, v = min(s + 1, last), min(s + 2, last), min(s + 3, last)
        sum_s = sum_t = sum_u = sum_v = np.float32(0)
        a, b, c, d = columns[s], columns[t], columns[u], columns[v]
        for i in range(len(a)):
            sum_s += a[i] * x[i]
            sum_t += b[i] * x[i]
            sum_u += c[i] * x[i]
            sum_v += d[i] * x[i]
        out[s], out[t], out[u], out[v] = sum_s, sum_t, sum_u, sum_v


@light_helper
def _cholesky(factor: np.ndarray, m: int, ridge: float) -> None:
    for i in range(m):
        row = factor[i, i:m]
        floor = max(ridge, 1e-6 * row[0]) if i else 0.0
        row[0] += floor
        for k in range(0, i - 3, 4):
            a, b = factor[k, i:m], factor[k + 1, i:m]
            c, d = factor[k + 2, i:m], factor[k + 3, i:m]
            a0, b0, c0, d0 = a[0], b[0], c[0], d[0]
            for j in range(len(row)):
                row[j] -= a0 * a[j] + b0 * b[j] + c0 * c[j] + d0 * d[j]
        for k in range(i - i % 4, i):
            a = factor[k, i:m]
            a0 = a[0]
            for j in range(len(row)):
                row[j] -= a0 * a[j]
        pivot = np.sqrt(max(row[0], floor))
        for j in range(len(row)):
            row[j] /= pivot
        row[0] = pivot


@light_helper
def _rebuild(design: Design, sample: Sample, state: State, work: Work, ridge: float) -> None:
    """Make the non-zero coefficients the active set, and factor their Hessian afresh."""
    beta, n = state.beta[0], len(sample.weight)
    work.size[1] = 0
    for c in range(len(beta)):
        work.slot[c], work.sign[c] = -1, 0.0
        if c == 0 or beta[c] != 0.0:
            work.active[work.size[1]] = c
            work.sign[c] = 1.0 if beta[c] > 0 else -1.0
            _load(design, sample, state.scale, work, c)
    m = work.size[0] = work.size[1]
    _linear(work, beta, work.train, work.eta[:n])
    _residuals(sample, work)
    for i in range(n):
        work.by_row[FACTORED_CURVATURE, i] = work.by_row[CURVATURE, i]
    _gram(work.train[:m], work.by_row[CURVATURE], work.factor)
    _cholesky(work.factor, m, ridge)


@light_helper
def _forward(factor: np.ndarray, x: np.ndarray) -> None:
    m = len(x)
    for i in range(m):
        x[i] /= factor[i, i]
        value, row, rest = x[i], factor[i, i + 1 : m], x[i + 1 :]
        for j in range(len(rest)):
            rest[j] -= value * row[j]


@light_helper
def _backward(factor: np.ndarray, x: np.ndarray) -> None:
    m = len(x)
    for i in range(m - 1, -1, -1):
        row, rest, total = factor[i, i + 1 : m], x[i + 1 :], 0.0
        for j in range(len(rest)):
            total += row[j] * rest[j]
        x[i] = (x[i] - total) / factor[i, i]


@light_helper
def _enter(work: Work, c: int, sign: float, ridge: float) -> None:
    """Append a loaded column to the factor."""
    m, slots, s = work.size[0], work.size[1], work.slot[c]
    column, curvature = work.train[s], work.by_row[FACTORED_CURVATURE]
    weighted = work.by_row[SCRATCH, : len(column)]
    for i in range(len(column)):
        weighted[i] = column[i] * curvature[i]
    _times(work.train[:slots], weighted, work.by_slot)
    cross = work.by_active[1, :m]
    for a in range(m):
        cross[a] = work.by_slot[work.slot[work.active[a]]]
    _forward(work.factor, cross)
    floor = max(ridge, 1e-6 * work.by_slot[s])
    for a in range(m):
        work.factor[a, m] = cross[a]
    work.factor[m, m] = np.sqrt(floor + max(work.by_slot[s] - _dot(cross, cross), 0.0))
    work.active[m], work.sign[c] = c, sign
    work.size[0] += 1


@light_helper
def _leave(work: Work, k: int) -> None:
    """Delete the k-th active column from the factor, by Givens rotations."""
    m, factor, spill = work.size[0], work.factor, work.by_active[3]
    work.sign[work.active[k]] = 0.0
    for i in range(k):
        row = factor[i, k:m]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for j in range(k + 1, m):
        spill[j] = factor[k, j]
    for i in range(k + 1, m):
        source, target, rest = factor[i, i:m], factor[i - 1, i - 1 : m - 1], spill[i:m]
        length = np.sqrt(source[0] ** 2 + rest[0] ** 2)
        cos, sin = source[0] / length, rest[0] / length
        for j in range(len(source)):
            target[j] = cos * source[j] + sin * rest[j]
            rest[j] = cos * rest[j] - sin * source[j]
        work.active[i - 1] = work.active[i]
    work.size[0] -= 1


@light_helper
def _quadratic_step(work: Work, beta: np.ndarray, lasso: float, ridge: float) -> float:
    """Minimise the local quadratic, dropping coefficients that reach zero. Returns its fall."""
    _times(work.train[: work.size[1]], work.by_row[RESIDUAL], work.by_slot)
    pull = work.by_active[0]
    pull[0] = work.by_slot[0]
    for a in range(1, work.size[0]):
        c = work.active[a]
        pull[a] = work.by_slot[work.slot[c]] - lasso * work.sign[c] - ridge * beta[c]
    gain = 0.0
    while True:
        m = work.size[0]
        step = work.by_active[1, :m]
        for a in range(m):
            step[a] = pull[a]
        _forward(work.factor, step)
        full_gain = _dot(step, step)
        _backward(work.factor, step)
        length, blocked = 1.0, 0
        for a in range(1, m if lasso > 0 else 0):
            c = work.active[a]
            if work.sign[c] * step[a] < 0 and abs(beta[c]) < length * abs(step[a]):
                length, blocked = abs(beta[c] / step[a]), a
        for a in range(m):
            beta[work.active[a]] += length * step[a]
        gain += full_gain * length * (2.0 - length)
        if blocked == 0:
            return gain
        beta[work.active[blocked]] = 0.0
        for a in range(m - 1):
            pull[a] = (1.0 - length) * pull[a + (a >= blocked)]
        _leave(work, blocked)


@light_helper
def _newton(
    design: Design,
    sample: Sample,
    state: State,
    work: Work,
    lasso: float,
    ridge: float,
    tolerance: float,
) -> float:
    """Solve on the active set. Returns the gain that counts as none, or NaN if it stalls."""
    beta, n = state.beta[0], len(sample.weight)
    eta, old_eta, old_beta = work.eta[:n], work.by_row[OLD_ETA], work.by_active[2]
    residual, previous = work.by_row[RESIDUAL], np.inf
    for iteration in range(100):
        for s in range(work.size[1]):
            old_beta[s] = beta[work.loaded[s]]
        for i in range(n):
            old_eta[i] = eta[i]
        gain = _quadratic_step(work, beta, lasso, ridge)
        # By convexity `rise` bounds the objective's change from above. A little is allowed at
        # first, as a good step lands near zero; later every step must be a proven descent.
        allowed, halved, negligible = 0.3 * gain if iteration < 10 else 0.0, False, 0.0
        for _ in range(60):
            _linear(work, beta, work.train, eta)
            curvature = _residuals(sample, work)
            negligible, rise = tolerance * curvature, 0.0
            for i in range(n):
                rise -= residual[i] * (eta[i] - old_eta[i])
            for s in range(1, work.size[1]):
                new, old = beta[work.loaded[s]], old_beta[s]
                rise += lasso * (abs(new) - abs(old)) + 0.5 * ridge * (new * new - old * old)
            if rise <= allowed + PATH_TOLERANCE * curvature:  # below this it is rounding
                break
            for s in range(work.size[1]):
                beta[work.loaded[s]] = 0.5 * (beta[work.loaded[s]] + old_beta[s])
            allowed, halved = 0.5 * allowed, True
        if gain < negligible and not halved:
            return negligible
        if halved or gain > 0.3 * previous:
            _rebuild(design, sample, state, work, ridge)
            gain = np.inf
        previous = gain
    return np.nan


@light_helper
def _slopes(design: Design, sample: Sample, state: State, work: Work, above: float) -> None:
    """Recompute the slopes of inactive columns whose last slope reached `above`."""
    residual, total = work.by_row[SCRATCH], 0.0
    for r in range(len(residual)):
        residual[r] = 0.0
    for i in range(len(sample.weight)):
        residual[sample.rows[i]] = work.by_row[RESIDUAL, i]
        total += work.by_row[RESIDUAL, i]
    slope, scale, columns, sign = state.slope[0], state.scale, design.columns, work.sign
    gap_start, gap_rows = design.gap_start, design.gap_rows
    for j in range(len(columns)):
        if sign[j + 1] == 0.0 and abs(slope[j + 1]) >= above:
            product, in_gaps = np.float32(0), np.float32(0)
            for r in range(len(residual)):
                product += columns[j, r] * residual[r]
            for g in range(gap_start[j], gap_start[j + 1]):
                in_gaps += residual[gap_rows[g]]
            centred = product + in_gaps * scale[FILL, j] - total * scale[MEAN, j]
            slope[j + 1] = centred * scale[INVERSE_SD, j]


@light_helper
def _admit(
    design: Design, sample: Sample, state: State, work: Work, above: float, ridge: float
) -> int:
    """Activate columns whose slope exceeds `above`. Returns how many, or -1 without room."""
    slope, sign, admitted = state.slope[0], work.sign, 0
    for c in range(1, len(slope)):
        if abs(slope[c]) > above and sign[c] == 0.0:
            if work.slot[c] < 0:
                if work.size[1] == len(work.factor):
                    return -1
                _load(design, sample, state.scale, work, c)
            _enter(work, c, 1.0 if slope[c] > 0 else -1.0, ridge)
            admitted += 1
    return admitted


@light_helper
def _descend(
    design: Design,
    model: Model,
    sample: Sample,
    state: State,
    work: Work,
    penalty: float,
    ratio: float,
    tolerance: float,
    thorough: bool,
) -> bool:
    """Move from the solution at penalty / ratio to the one at `penalty`.

    Optimality is checked for the columns near the bound, and if `thorough` for all of them.
    """
    lasso = model.alpha * penalty / sample.spread
    ridge = (1.0 - model.alpha) * penalty / sample.spread
    beta, slope, sign, n = state.beta, state.slope, work.sign, len(sample.weight)
    for c in range(beta.shape[1]):
        now = beta[0, c]
        guess = 2.0 * now - beta[1, c]
        beta[0, c], beta[1, c] = (guess if c == 0 or guess * now > 0 else 0.0), now
        pull = slope[0, c] if now == 0.0 else sign[c] * lasso / ratio
        # A slope far from the bound is out of date, and gives no trend.
        fresh = min(abs(pull), abs(slope[1, c]) * ratio) > NEAR * lasso / ratio
        slope[0, c], slope[1, c] = pull + fresh * ratio * (pull - slope[1, c]), pull
    _admit(design, sample, state, work, lasso, ridge)
    _linear(work, beta[0], work.train, work.eta[:n])
    _residuals(sample, work)
    for attempt in range(100):
        negligible = _newton(design, sample, state, work, lasso, ridge, tolerance)
        if np.isnan(negligible):
            return False
        # A column this near the bound could not gain more than a negligible amount.
        bound = lasso + max(np.sqrt(negligible * max(ridge, 1e-2 * lasso)), ROUNDING * attempt)
        for s in range(1, work.size[1]):
            slope[0, work.loaded[s]] = lasso
        _slopes(design, sample, state, work, NEAR * lasso)
        admitted = _admit(design, sample, state, work, bound, ridge)
        if admitted == 0 and thorough:
            _slopes(design, sample, state, work, 0.0)
            admitted = _admit(design, sample, state, work, bound, ridge)
        if admitted <= 0:
            return admitted == 0
    return False


@light_helper
def _deviance(
    design: Design,
    sample: Sample,
    y: np.ndarray,
    units: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    share: float,
    presence_weight: float,
) -> float:
    """Weighted deviance of `units`, `share` of the way between two linear predictors."""
    # The fit being tuned may weigh presences a little differently from this path.
    offset = np.log(presence_weight / sample.presence_weight)
    total, present, absent = 0.0, 1.0, 1.0
    for u in units:
        i = sample.position[design.row_of_unit[u]]
        eta = before[i] + share * (after[i] - before[i]) + offset
        if sample.family == GAUSSIAN:
            total += (y[u] - sample.centre - sample.spread * eta) ** 2
        elif sample.family == POISSON:
            total += 2.0 * (_exp(eta) - y[u] + (y[u] * (np.log(y[u]) - eta) if y[u] else 0.0))
        else:
            # Likelihoods are multiplied up, to spare a logarithm for each unit.
            p = min(max(1.0 / (1.0 + _exp(-eta)), 1e-5), 1.0 - 1e-5)
            present *= p if y[u] else 1.0
            absent *= 1.0 if y[u] else 1.0 - p
            if min(present, absent) < 1e-250:
                total -= 2.0 * (presence_weight * np.log(present) + np.log(absent))
                present, absent = 1.0, 1.0
    return total - 2.0 * (presence_weight * np.log(present) + np.log(absent))


@helper
def _buffers(design: Design, model: Model) -> tuple[np.ndarray, np.ndarray]:
    p, n_rows = design.columns.shape
    capacity = min(p, model.max_active) + 1
    return np.empty(capacity * n_rows, np.float32), np.empty((capacity, capacity))


@light_helper
def _wanted(deviance: np.ndarray, known: int, patience: int) -> int:
    """How many penalties a fit needs: `patience` past the lowest deviance so far."""
    best, lowest = 0, np.inf
    for i in range(known):
        if i > best + patience:
            break
        total = 0.0
        for k in range(len(deviance)):
            total += deviance[k, i]
        if total < lowest:
            best, lowest = i, total
    return min(best + patience + 1, N_PENALTIES)


@vector_kernel
def inner_deviance(
    design: Design,
    model: Model,
    y: np.ndarray,
    fold: np.ndarray,
    fits: np.ndarray,
    paths: np.ndarray,
    served: np.ndarray,
    patience: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Cross-validate the penalties of several fits, walking each inner path once.

    `fits` and `paths` mark the folds that each leaves out. `served[path, k]` is the fit for which
    that path scores fold k, or -1. Returns by fit: its penalties, the deviance of each fold at
    each, the weight of each fold, how many penalties were walked, and whether all converged.
    """
    p, (n_fits, n_folds), n_paths = len(design.columns), fits.shape, len(paths)
    scale = np.empty((n_paths + 1, 3, p), np.float32)
    beta, slope = np.zeros((n_paths + 1, 2, p + 1)), np.zeros((n_paths + 1, 2, p + 1), np.float32)
    members, n_members = np.empty((n_folds, len(y)), np.uint32), np.zeros(n_folds, np.int64)
    fold_sum = np.zeros(n_folds)
    for u in range(len(y)):
        if not np.isnan(y[u]):
            members[fold[u], n_members[fold[u]]] = u
            n_members[fold[u]] += 1
            fold_sum[fold[u]] += y[u]

    penalties, presence_weight = np.empty((n_fits, N_PENALTIES)), np.empty(n_fits)
    fold_weight, known = np.zeros((n_fits, n_folds)), np.zeros((n_fits, n_folds), np.int64)
    for f in range(n_fits):
        sample = _sample(design, model, y, fold, fits[f])
        top, ratio = _start(design, model, sample, State(scale[-1], beta[-1], slope[-1]))
        presence_weight[f] = sample.presence_weight
        for i in range(N_PENALTIES):
            penalties[f, i] = top * ratio ** float(i)
        for k in range(n_folds):
            if fits[f, k] or n_members[k] == 0:
                known[f, k] = N_PENALTIES
            else:
                fold_weight[f, k] = n_members[k] + (sample.presence_weight - 1.0) * fold_sum[k]

    columns, factor = _buffers(design, model)
    deviance, before = np.zeros((n_fits, n_folds, N_PENALTIES)), np.empty(len(y), np.float32)
    wanted, stalled = np.zeros(n_fits, np.int64), np.full(n_fits, N_PENALTIES, np.int64)
    walked, grid = np.zeros(n_paths, np.int64), np.empty((n_paths, 2))
    moved = True
    while moved:
        moved = False
        for f in range(n_fits):
            complete = N_PENALTIES
            for k in range(n_folds):
                complete = min(complete, known[f, k])
            wanted[f] = _wanted(deviance[f], complete, patience)
        for path in range(n_paths):
            if not _in_demand(served[path], known, wanted):
                continue
            moved = True
            sample = _sample(design, model, y, fold, paths[path])
            state, n = State(scale[path], beta[path], slope[path]), len(sample.weight)
            work = _work(sample, columns, factor, p)
            if walked[path] == 0:
                grid[path, 0], grid[path, 1] = _start(design, model, sample, state)
            top, ratio = grid[path, 0], grid[path, 1]
            while walked[path] % SEGMENT or _in_demand(served[path], known, wanted):
                step = walked[path]
                penalty = top * ratio ** float(step)
                if step % SEGMENT == 0:
                    ridge = (1.0 - model.alpha) * penalty * ratio / sample.spread
                    _rebuild(design, sample, state, work, ridge)
                    _linear(work, state.beta[0], work.held, work.eta[n:])
                for i in range(len(work.eta)):
                    before[i] = work.eta[i]
                thorough = (step + 1) % SEGMENT == 0
                solved = _descend(
                    design, model, sample, state, work, penalty, ratio, PATH_TOLERANCE, thorough
                )
                _linear(work, state.beta[0], work.held, work.eta[n:])
                walked[path] += 1
                for k in range(n_folds):
                    f = served[path, k]
                    if f >= 0 and not solved:
                        stalled[f] = min(stalled[f], known[f, k])
                    while f >= 0 and known[f, k] < N_PENALTIES:
                        at = penalties[f, known[f, k]]
                        if at < penalty and step < N_PENALTIES - 1:
                            break
                        share = (penalty / ratio - at) / (penalty / ratio - penalty)
                        deviance[f, k, known[f, k]] = _deviance(
                            design,
                            sample,
                            y,
                            members[k, : n_members[k]],
                            before,
                            work.eta,
                            min(max(share, 0.0), 1.0),
                            presence_weight[f],
                        )
                        known[f, k] += 1
    return penalties, deviance, fold_weight, wanted, stalled


@light_helper
def _in_demand(served: np.ndarray, known: np.ndarray, wanted: np.ndarray) -> bool:
    behind = False
    for k in range(len(served)):
        behind |= served[k] >= 0 and known[served[k], k] < wanted[served[k]]
    return behind


@vector_kernel
def _solve(
    design: Design,
    model: Model,
    y: np.ndarray,
    fold: np.ndarray,
    left_out: np.ndarray,
    wanted: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, float, bool]:
    p = len(design.columns)
    columns, factor = _buffers(design, model)
    sample = _sample(design, model, y, fold, left_out)
    work = _work(sample, columns, factor, p)
    state = State(
        np.empty((3, p), np.float32), np.zeros((2, p + 1)), np.zeros((2, p + 1), np.float32)
    )
    top, _ = _start(design, model, sample, state)
    # At or above the top penalty every unit must get exactly the same prediction.
    null = model.alpha >= 1e-3 and wanted >= top * (1.0 - 1e-9)
    steps = 0 if null else max(int(np.ceil(np.log(top / wanted) / 0.25)), 1)
    ratio, converged = min((wanted / top) ** (1.0 / max(steps, 1)), 1.0), True
    for left in range(steps - 1, -1, -1):
        penalty = wanted / ratio ** float(left)
        _rebuild(design, sample, state, work, (1.0 - model.alpha) * penalty / sample.spread)
        tolerance = PATH_TOLERANCE if left else FINAL_TOLERANCE
        converged = _descend(
            design, model, sample, state, work, penalty, ratio, tolerance, left % 2 == 0
        )
    loaded = work.loaded[1 : max(work.size[1], 1)]
    return loaded, state.beta[0], state.scale, sample.centre, sample.spread, converged


def fit_at(
    design: Design,
    model: Model,
    y: np.ndarray,
    fold: np.ndarray,
    left_out: np.ndarray,
    penalty: float,
) -> Solution:
    """The fit without the folds `left_out`, at one penalty."""
    loaded, beta, scale, centre, spread, converged = _solve(
        design, model, y, fold, left_out, penalty
    )
    # Cut to float32, as freshly compiled and cached code can differ in the last bit of a float64.
    beta = beta.astype(np.float32)
    kept = loaded[beta[loaded] != 0]
    return Solution(
        kept - 1, beta[np.append(0, kept)], scale[:, kept - 1], centre, spread, converged
    )
