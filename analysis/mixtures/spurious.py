"""Which groups are accidents of the sample. A small determinant alone never makes one."""

import numpy as np

from analysis.mixtures.models import Mixture, parameter_count
from analysis.mixtures.sample import Sample
from analysis.types import Integers

SOUND, THIN, FEW, SPIKE, POINT = range(5)
REASONS = {
    SOUND: "",
    THIN: "few examinees, who may lie this close together by chance",
    FEW: "too few examinees to be a profile",
    SPIKE: "a spike on tied scores, narrower than the scores can resolve",
    POINT: "collapsed onto one set of scores, so its covariance is singular",
}
_FEWEST, _PER_PARAMETER, _THIN, _RESOLVED = 5, 2, 0.05, 0.2


def judge(mixture: Mixture, model: str, examinees: int, sample: Sample) -> Integers:
    """A key of REASONS per group, for a mixture on the scale of `sample.values`.

    On scores in steps of h, a normal density with a variance under h^2/5 in some direction gains
    likelihood just by sitting on the steps, so it describes ties.
    A group is thin if it has under two examinees per parameter of its own and, in
    some direction, under a twentieth of the pooled variance within groups.
    """
    groups, scores = mixture.means.shape
    verdicts = np.zeros(groups, int)
    if groups == 1:
        return verdicts
    sizes, covariances = mixture.shares * examinees, mixture.covariances
    own = parameter_count(model, 2, scores) - parameter_count(model, 1, scores) - 1
    if (small := sizes < _PER_PARAMETER * own).any():
        pooled = np.einsum("g,gij->ij", mixture.shares, covariances)
        verdicts[small] = THIN * (np.linalg.eigvalsh(covariances[small] - _THIN * pooled)[:, 0] < 0)
    verdicts[sizes < max(_FEWEST, scores + 1)] = FEW
    resolution = np.diag(_RESOLVED * sample.steps**2 + 2 * sample.floor)
    if (spike := np.linalg.eigvalsh(covariances - resolution)[:, 0] < 0).any():
        verdicts[spike] = SPIKE
        verdicts[np.einsum("gii->g", covariances) < 2 * sample.floor.sum()] = POINT
    return verdicts
