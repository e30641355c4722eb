"""The models' arithmetic, slowly and all at once. Nothing here comes from the product."""

import math

import numpy as np
from scipy import special, stats


def faded(weights, half_life):
    """What each sample still weighs after the last."""
    ages = np.arange(len(weights))[::-1]
    return weights * 0.5 ** (ages / (half_life or math.inf))


def statistics(numbers, labels, weights, covariance="full"):
    """Each class's count, mean and maximum-likelihood covariance."""
    labels = np.array(labels)
    counts, means, covariances = {}, {}, {}
    for label in dict.fromkeys(labels.tolist()):
        rows, own = numbers[labels == label], weights[labels == label]
        counts[label], means[label] = own.sum(), np.average(rows, axis=0, weights=own)
        matrix = np.atleast_2d(np.cov(rows.T, aweights=own, bias=True))
        covariances[label] = np.diag(np.diag(matrix)) if covariance == "diagonal" else matrix
    if covariance == "tied":
        pooled = sum(covariances[label] * counts[label] for label in counts) / weights.sum()
        covariances = dict.fromkeys(counts, pooled)
    return counts, means, covariances


def gaussian_chances(priors, means, covariances, query):
    """Bayes' rule on the marginal of the numbers that are not NaN."""
    present = ~np.isnan(query)
    logs = [math.log(priors[label]) for label in means]
    for place, label in enumerate(means if present.any() else []):
        marginal = covariances[label][np.ix_(present, present)]
        logs[place] += stats.multivariate_normal.logpdf(query[present], means[label][present], marginal)
    return dict(zip(means, special.softmax(logs), strict=True))


def tables(samples, weights):
    """`tables[feature][class][category]`, and each class's count."""
    counts = dict.fromkeys((y for _, y in samples), 0.0)
    found = {}
    for (x, y), weight in zip(samples, weights, strict=True):
        counts[y] += weight
        for name, category in x.items():
            cells = found.setdefault(name, {label: {} for label in counts})[y]
            cells[category] = cells.get(category, 0.0) + weight
    return found, counts


def table_chances(tables, priors, alpha, x):
    joint = dict(priors)
    for name, category in x.items():
        known = {category for cells in tables.get(name, {}).values() for category in cells}
        for label in joint if category in known else []:
            cells = tables[name][label]
            whole = sum(cells.values()) + alpha * len(known)
            joint[label] *= (cells.get(category, 0.0) + alpha) / whole if whole else 1 / len(known)
    joint = joint if any(joint.values()) else priors
    return {label: share / sum(joint.values()) for label, share in joint.items()}
