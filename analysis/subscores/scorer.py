"""A fitted test, which scores any examinee by the four methods."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.irt.categories import encode
from analysis.irt.correlated import Posterior, Traits
from analysis.irt.items import Items
from analysis.irt.summed import summed_posterior
from analysis.responses import Responses
from analysis.subscores.augmentation import Augmentation
from analysis.subscores.domains import Domains
from analysis.types import Floats, Integers


def categories(responses: Responses, floors: Floats) -> Integers:
    """Of arranged responses. An item on which everyone had the same score is missing."""
    return encode(responses.scores, responses.counted & np.isfinite(floors[:, 1]), floors)


@dataclass(frozen=True)
class Scorer:
    """`separate` has each domain's own fit, uncorrelated, and `joint` the multidimensional one.

    `floors` are the items' categories, and `item_errors` their shares of a sum's error variance.
    `spreads` and `errors` are (methods, domains, domains): the covariance of the scores, and the
    mean covariance of their errors, among the examinees of the fit.
    """

    domains: Domains
    floors: Floats
    item_errors: Floats
    separate: Traits
    joint: Traits
    augmentation: Augmentation
    spreads: Floats
    errors: Floats

    def estimate(self, codes: Integers) -> dict[str, Posterior]:
        """The traits by each method. Where nothing was answered they are only predictions."""
        separate = self.separate.posterior(codes)
        sums = [
            summed_posterior(
                codes[:, part], self.separate.items.take(part), self.floors[part], self.joint.nodes
            )
            for part in self.domains.parts
        ]
        means, variances = (np.column_stack(each) for each in zip(*sums, strict=True))
        return {
            "ctt": self._shrunk_apart(means, variances),
            "uirt": self._shrunk_apart(separate.means, separate.errors**2),
            "augmented": self.augmentation.apply(separate, self.domains.any(codes >= 0)),
            "mirt": self.joint.posterior(codes),
        }

    def _shrunk_apart(self, means: Floats, variances: Floats) -> Posterior:
        """Each error holds a share of its trait, so the errors of correlated traits correlate."""
        covariances = variances[:, :, None] * variances[:, None] * self.joint.correlations
        diagonal = np.arange(means.shape[1])
        covariances[:, diagonal, diagonal] = variances
        return Posterior(means, covariances)

    def number_correct(self, responses: Responses) -> tuple[Floats, Floats]:
        """Points, and the standard error of measurement of the items that each examinee took."""
        variance = np.column_stack(
            [responses.counted[:, part] @ self.item_errors[part] for part in self.domains.parts]
        )
        return self.domains.sum(responses.scores).round(4), np.sqrt(variance.clip(0))

    def simulate(self, traits: Floats, like: Integers, rng: np.random.Generator) -> Integers:
        """Categories for these traits, on the items that are not missing in `like`."""
        codes = np.empty_like(like)
        for item, domain in enumerate(self.domains.of_item):
            curves = self.joint.items.take(slice(item, item + 1)).curves(traits[:, domain])[0]
            below = curves.cumsum(axis=0)
            codes[:, item] = (rng.random(len(traits)) * below[-1] > below).sum(axis=0)
        codes[like < 0] = -1
        return codes

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        parts = {
            **vars(self.domains),
            **vars(self.separate.items),
            **vars(self.augmentation),
            **{name: getattr(self, name) for name in _OWN_ARRAYS},
            "joint_values": self.joint.items.values,
            "correlations": self.joint.correlations,
            "nodes": self.joint.nodes,
        }
        return {name: np.asarray(value) for name, value in parts.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Scorer":
        def of(kind: type) -> dict[str, Any]:
            return {field.name: arrays[field.name] for field in fields(kind)}

        texts = {name: arrays[name].tolist() for name in ("names", "items")}
        domains, items, nodes = (
            Domains(**of(Domains) | texts),
            Items(**of(Items)),
            int(arrays["nodes"]),
        )
        joint = replace(items, values=arrays["joint_values"])
        return cls(
            domains=domains,
            separate=Traits(items, domains.edges, np.eye(len(domains.names)), nodes),
            joint=Traits(joint, domains.edges, arrays["correlations"], nodes),
            augmentation=Augmentation(**of(Augmentation)),
            **{name: arrays[name] for name in _OWN_ARRAYS},
        )


_OWN_ARRAYS = ("floors", "item_errors", "spreads", "errors")
