"""Which tables of which runs the technical report prints."""

# Per section: the kind of run, its table, and that table's columns with their headings.
TABLES = {
    "item_analysis": [
        (
            "item-analysis",
            "items",
            {
                "item": "Item",
                "examinees": "Examinees",
                "p_value": "Proportion correct",
                "item_total": "Item-rest correlation",
                "flags": "Flags",
            },
        )
    ],
    "model_choice": [
        (
            "comparison",
            "models",
            {
                "name": "Model",
                "deviance": "Deviance",
                "parameters": "Parameters",
                "aic": "AIC",
                "bic": "BIC",
                "srmsr": "SRMSR",
            },
        )
    ],
    "model": [
        *(
            (
                kind,
                "items",
                {
                    "item": "Item",
                    "skills": "Skills",
                    "non_masters": "Non-masters' chance",
                    "masters": "Masters' chance",
                },
            )
            for kind in ("calibration", "fusion")
        ),
        (
            "scoring",
            "drift",
            {"item": "Item", "observed": "Observed", "expected": "Expected", "flagged": "Drifted"},
        ),
        (
            "raters",
            "raters",
            {
                "rater": "Rater",
                "examinees": "Examinees",
                "severity": "Severity",
                "discrimination": "Discrimination",
                "infit": "Infit",
                "exact_agreement": "Exact agreement",
                "flags": "Flags",
            },
        ),
        (
            "profiles",
            "profiles",
            {"profile": "Profile", "placed": "Placed", "share": "Share", "level": "Mean z"},
        ),
    ],
    "fit": [
        (
            "fit",
            "items",
            {
                "item": "Item",
                "rmsea": "RMSEA",
                "discrimination": "Discrimination",
                "flagged": "Flagged",
            },
        )
    ],
    "reliability": [
        (
            "fit",
            "skills",
            {
                "skill": "Skill",
                "accuracy": "Accuracy",
                "consistency": "Consistency",
                "reliability": "Reliability",
                "verdict": "Verdict",
            },
        ),
        *(
            (
                kind,
                "skills",
                {
                    "skill": "Skill",
                    "items": "Items",
                    "mastery_rate": "Mastery rate",
                    "accuracy": "Expected accuracy",
                },
            )
            for kind in ("calibration", "fusion", "scoring")
        ),
        (
            "raters",
            "subscales",
            {"subscale": "Subscale", "weight": "Weight", "reliability": "Reliability"},
        ),
        (
            "subscores",
            "reliability",
            {"domain": "Domain", "method": "Method", "reliability": "Reliability"},
        ),
    ],
    "differences": [
        (
            "dsf",
            "dsf",
            {
                "skill": "Skill",
                "group": "Group",
                "points": "Points",
                "low": "95% from",
                "high": "to",
                "p_holm": "Holm p",
                "flagged": "Differs",
            },
        ),
        (
            "dif",
            "dif",
            {
                "item": "Item",
                "group": "Group",
                "delta": "MH delta",
                "mh_p_value": "p",
                "ets_class": "ETS class",
            },
        ),
    ],
}
