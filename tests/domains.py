"""Simulated tests of several domains, with a known truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.responses import Responses
from analysis.subscores.analysis import Options, analyse_subscores
from analysis.subscores.domains import Domains
from analysis.subscores.standards import Standards

NAMES = ("Listening", "Reading", "Writing", "Speaking", "Grammar", "Lexis", "Culture", "Spelling")


@dataclass
class DomainTest:
    """A GPCM test. `steps` has each item's thresholds."""

    traits: np.ndarray
    domain_of: np.ndarray
    slopes: np.ndarray
    steps: list
    answers: np.ndarray = None

    def take(self, traits, seed):
        rng, columns = np.random.default_rng(seed), []
        for domain, slope, steps in zip(self.domain_of, self.slopes, self.steps, strict=True):
            logits = np.cumsum(slope * (traits[:, [domain]] - steps), axis=1)
            logits = np.column_stack([np.zeros(len(traits)), logits])
            columns.append((logits + rng.gumbel(size=logits.shape)).argmax(axis=1))
        answers = np.column_stack(columns).astype(float)
        return DomainTest(traits, self.domain_of, self.slopes, self.steps, answers)

    @property
    def items(self):
        return [f"Q{number + 1}" for number in range(len(self.slopes))]

    @property
    def responses(self):
        return Responses.from_scores(self.answers, self.items)

    @property
    def table(self):
        table = pd.DataFrame(self.answers, columns=self.items).astype("Int64")
        table.insert(0, "id", [f"{number:05}" for number in range(len(table))])
        return table

    @property
    def item_table(self):
        return pd.DataFrame(
            {
                "item": self.items,
                "domain": [NAMES[domain] for domain in self.domain_of],
                "max_score": list(map(len, self.steps)),
            }
        )

    def analyse(self, standards=(), minimums=(), **options):
        domain_of = dict(zip(self.items, self.item_table["domain"], strict=True))
        domains = Domains.assign(self.responses, domain_of, dict(minimums))
        return analyse_subscores(
            self.responses,
            domains,
            Standards.read(domains.names, dict(standards)),
            Options(**options),
            np.random.default_rng(1),
        )


def simulate_domains(examinees=600, lengths=(12, 12, 6), tops=(1, 1, 3), correlation=0.7, seed=0):
    rng, count = np.random.default_rng(seed), len(lengths)
    shared, own = rng.normal(size=(examinees, 1)), rng.normal(size=(examinees, count))
    traits = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    domain_of = np.repeat(np.arange(count), lengths)
    steps = [np.sort(rng.uniform(-1.5, 1.5, tops[domain])) for domain in domain_of]
    slopes = rng.uniform(0.9, 2.0, len(domain_of))
    return DomainTest(traits, domain_of, slopes, steps).take(traits, seed + 1)
