"""Grades a submission on one part of the test rows, with the competition's own grader."""

import importlib
import json
import os
import sys
from typing import Any

MEDALS = ("bronze_medal", "silver_medal", "gold_medal")


def grade(function: str, name: str, key: str, file: str) -> dict[str, Any]:
    helpers, utils = (importlib.import_module(f"mlebench.{m}") for m in ("grade_helpers", "utils"))
    grader, answers = helpers.Grader(name, function), utils.read_csv(file)
    try:
        submission = utils.read_csv(os.path.join(os.environ["JUMAR_OUT"], "submission.csv"))
        submission = submission[submission[key].isin(answers[key])].reset_index(drop=True)
        score = float(grader.grade_fn(submission.copy(), answers.copy()))
    except Exception as error:
        # A grader's message may quote the answers.
        why = (
            f"The grader refused submission.csv ({type(error).__name__}). Follow the sample's form."
        )
        return {name: 0, "medal": 0, "error": why}
    ranks = grader.rank_score(round(score, 5), utils.read_csv("leaderboard.csv"))
    medal = max((worth for worth, one in enumerate(MEDALS, 1) if ranks[one]), default=0)
    return {name: score, "medal": medal, **rows(submission, answers, key)}


def rows(submission: Any, answers: Any, key: str) -> dict[str, Any]:
    """With one column to predict, Jumar can count the luck of the rows."""
    columns = [column for column in submission if column != key]
    if len(columns) != 1 or columns[0] not in answers or not submission[key].is_unique:
        return {}
    predicted = submission.set_index(key)[columns[0]].reindex(answers[key])
    return {"predictions": predicted.tolist(), "truth": answers[columns[0]].tolist()}


if __name__ == "__main__":
    print(json.dumps(grade(*sys.argv[1:])))
