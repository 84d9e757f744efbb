"""Every word that reports print, which the user can replace."""

import re
from collections.abc import Mapping, Sequence

from analysis.names import fold
from analysis.types import InputError, listed

PARTS = {
    "Learner report": {
        "learner": "Learner {id}",
        "id": "ID {id}",
        "introduction": "",
        "total": "Total score: {total} of {possible} points",
        "total_range": (
            "Scores vary from day to day. The usual score is most likely {low} to {high}."
        ),
        "not_reached": "Questions at the end that were not reached, and earned no points: {count}.",
        "no_answers": "Not assessed: no answers were recorded.",
        "skills": "Skills",
        "skill": "Skill",
        "result": "Result",
        "next_step": "Next step",
        "evidence": "{right} right of {answered} answered",
        "skipped": "{skipped} skipped",
        "no_evidence": "No question answered",
        "review": "Question by question",
        "review_right": "Right",
        "review_partly": "Partly right",
        "review_wrong": "Wrong",
        "review_skipped": "Skipped",
        "how_to_read": "How to read this",
        "skills_note": (
            "Each result is an estimate from all of the answers together. A question can need more"
            " than one skill, and some questions are harder than others, so two learners with the"
            " same number right can get different results. Anyone can slip or guess on one test:"
            " read this beside their other work."
        ),
        "provisional": (
            "These results are provisional: the analysis of this test is not settled yet."
        ),
        "simulated": "Simulated data: these are not real learners.",
    },
    "Statuses and next steps": {
        "likely_mastered": "Likely mastered",
        "not_sure": "Not sure",
        "not_yet": "Not yet",
        "not_assessed": "Not assessed",
        "not_reported": "Not reported",
        "likely_mastered_step": "Keep using it on harder tasks.",
        "not_sure_step": "A few more questions would tell.",
        "not_yet_step": "A good skill to work on next.",
        "not_assessed_step": "Nothing can be said yet.",
        "not_reported_step": "This test does not measure it well enough.",
    },
    "Scores and profiles": {
        "scores": "Scores",
        "measure": "Part",
        "score": "Score",
        "band": "Likely range",
        "range": "{low} to {high}",
        "level": "Level",
        "profile": "Profile",
        "between": "Between “{first}” and “{second}”",
        "between_short": "Between profiles",
        "courses": "Courses: {courses}",
        "mixed_levels": (
            "Learners of very different levels share this profile, so go by the scores."
        ),
        "atypical": "These scores do not match any profile well, so go by the scores.",
        "unusual": "(unusual scores)",
        "partial": "Some scores are missing, so this profile is less sure.",
        "decision": "Decision",
        "close": "A score is close to a cut, so on another day this could differ.",
        "met": "Met",
        "not_met": "Not met",
        "not_decided": "Not decided",
        "scale": "Scale: {low} to {high}",
        "scores_note": (
            "The dot is the score, and the bar the range in which the true score most likely lies."
            " Where two bars overlap, neither part is clearly the stronger."
        ),
        "borrows_note": "Each score also draws on the answers in the other parts.",
        "ratings_note": (
            "The scores allow for how strict or lenient the raters were and draw on all of the"
            " ratings, so they can differ from the marks that were given."
        ),
        "profile_note": (
            "A profile describes a group of learners with similar scores. Its strengths and"
            " weaknesses are relative to others who took this test, and change with learning."
        ),
    },
    "Class report": {
        "class_title": "Class report",
        "everyone": "All learners",
        "no_value": "(no value)",
        "learners": "Learners: {count}",
        "overview": "The class at a glance",
        "teach_together": "Who to teach together",
        "more_evidence": "Who needs more evidence",
        "nobody": "Nobody",
        "grid": "Learner by learner",
        "name": "Learner",
        "mean": "Mean",
        "share": "Share",
        "wrong_answers": "Common wrong answers",
        "wrong_answer": "{item}: {count} of {answered} chose {option}",
    },
    "School or programme report": {
        "school_title": "Results by group",
        "group": "Group",
        "size": "Learners",
        "suppressed": "Not shown",
        "under": "under {percent}%",
        "over": "over {percent}%",
        "percent": "{percent}%",
        "school_skills": "For each skill, the share of those assessed who have likely mastered it.",
        "school_scores": "For each score, the mean.",
        "school_profiles": "For each profile, the share of those assessed who are placed in it.",
        "school_note": "Small groups differ a lot by chance, so their shares are rounded to tens.",
        "suppression_note": (
            "Results of fewer than {count} learners are not shown, nor are those from which they"
            " could be worked out."
        ),
    },
    "Technical report": {
        "technical_title": "Technical report",
        "data": "Data",
        "qmatrix": "Q-matrix",
        "item_analysis": "Item analysis",
        "model_choice": "Choice of model",
        "model": "Model",
        "fit": "Fit",
        "reliability": "Reliability",
        "differences": "Group differences",
        "methods": "Methods",
        "references": "References",
    },
}
DEFAULTS = {key: text for texts in PARTS.values() for key, text in texts.items()}
PER_SKILL = {
    "name": "Name",
    "description": "Description",
    "advice": "Next step when not yet mastered",
}
RIGHT_TO_LEFT = ("ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi")
_FIELD = re.compile(r"\{(\w+)\}")


def check(wording: Mapping[str, str]) -> dict[str, str]:
    """What differs from the defaults. A key such as "name: Syntax" words a skill or a score."""
    own = {}
    for given, text in wording.items():
        kind, colon, name = given.partition(":")
        key = fold(kind).replace(" ", "_")
        if key not in (PER_SKILL if colon else DEFAULTS):
            raise InputError(f"Reports have no wording called {given}. See docs/reports.md.")
        allowed = _FIELD.findall("" if colon else DEFAULTS[key])
        if allowed and (
            unknown := [field for field in _FIELD.findall(text) if field not in allowed]
        ):
            raise InputError(
                f"The wording of {given} has {{{unknown[0]}}}. It can use"
                f" {listed(f'{{{field}}}' for field in allowed)}."
            )
        if text and (colon or text != DEFAULTS[key]):
            own[f"{key}: {name.strip()}" if colon else key] = text
    return own


class Words:
    """On a right-to-left page, what is still in English keeps its own direction."""

    def __init__(self, wording: Mapping[str, str], language: str = "en") -> None:
        usual = DEFAULTS
        if language.lower() in RIGHT_TO_LEFT:
            usual = {key: text and f"\u2066{text}\u2069" for key, text in DEFAULTS.items()}
        self._texts = usual | {fold(key): text for key, text in wording.items()}

    def __call__(self, key: str, /, **values: object) -> str:
        text = self._texts[key]
        return _FIELD.sub(lambda m: str(values.get(m[1], m[0])), text) if values else text

    def some(self, *keys: str) -> dict[str, str]:
        return {key: self._texts[key] for key in keys}

    def of(self, kind: str, name: str, default: str) -> str:
        return self._texts.get(fold(f"{kind}: {name}"), default)

    def names(self, names: Sequence[str]) -> list[str]:
        return [self.of("name", name, name) for name in names]
