"""An assessment's numbers in words, for the window and the command line."""

import math

from trusviewer.domain.plurals import count_of
from trusviewer.evaluation.assessment import Assessment, Measure
from trusviewer.evaluation.cores.assessment import CoreAssessment
from trusviewer.evaluation.glands.assessment import GlandAssessment
from trusviewer.metrics.resampling import Estimate
from trusviewer.session.analysis.core_pictures import call_words, outcome_words, truth_words
from trusviewer.session.wording import sentence


def _line(measure: Measure, estimate: Estimate, signed: bool = False) -> str:
    value, interval = measure.text(estimate, signed)
    return f"{measure.title}: {value}" + (f" ({interval})" if interval else "")


def _fact(title: str, text: str) -> str:
    name, _, unit = title.partition(", ")
    return f"{name} {text} {unit}" if unit and text[-1].isdigit() else f"{name} {text}"


def _p(value: float) -> str:
    return (
        "no p-value" if math.isnan(value) else "p < 0.001" if value < 0.001 else f"p = {value:.3f}"
    )


def comparison_lines(assessment: Assessment) -> list[str]:
    return [
        *(_line(*pair, signed=True) for pair in assessment.differences().items()),
        *(f"{name}: {_p(p)}" for name, p in assessment.paired_tests().values()),
        f"They disagree on {count_of(assessment.disagreeing.sum(), assessment.noun)}",
    ]


def report(assessment: Assessment) -> str:
    cohort, lines = assessment.cohort, [assessment.census, *_thresholds(assessment)]
    for n, predictor in enumerate(cohort.predictors):
        lines.append(cohort.letter(n) + (predictor.credit if predictor.model else predictor.name))
        lines += [f"  {_line(*pair)}" for pair in assessment.estimates(n).items()]
        if isinstance(assessment, GlandAssessment) and (fit := assessment.bland_altman(n)).count:
            lines.append(f"  Predicted minus true volume: {fit.text('mL')}")
    if assessment.compares:
        lines += [
            "B minus A, on the same cases",
            *(f"  {line}" for line in comparison_lines(assessment)),
        ]
    return "\n".join([*lines, "Intervals are 95%, bootstrapped by patient", *assessment.cautions])


def figure_source(assessment: Assessment) -> str:
    """The models, thresholds and cases behind a saved figure, for its caption."""
    lines = [sentence(assessment.cohort.credits), *_thresholds(assessment), assessment.census]
    return ". ".join(lines) + "."


def _thresholds(assessment: Assessment) -> list[str]:
    values = assessment.thresholds if isinstance(assessment, CoreAssessment) else ()
    return [f"Threshold {' and '.join(f'{value:g}' for value in values)}"] if values else []


def worst(assessment: Assessment, count: int) -> str:
    """A line each for the worst cases."""
    keys = {"score", "outcome", "pathology", "dice", "hd95_mm", "sensitivity", "failure"}
    columns = [column for column in assessment.columns if column.key in keys]
    lines = ["", "Worst first"]
    for row in assessment.worst_first(assessment.sample.rows)[:count]:
        facts = (_fact(each.title, text) for each in columns if (text := each.text(row)))
        lines.append(f"  {assessment.cohort.names.text(row)}: {'; '.join(facts)}")
    return "\n".join(lines)


def case_lines(assessment: Assessment, row: int) -> list[str]:
    cohort, lines = assessment.cohort, []
    cells = {column.key: (column.title, column.text(row)) for column in assessment.columns}
    if isinstance(assessment, CoreAssessment):
        subject = assessment.cohort.subjects[row]
        where = filter(None, (subject.core.centre, subject.core.site))
        lines.append("; ".join([f"Truth: {truth_words(subject)}", *where]))
    for n in assessment.models:
        if isinstance(assessment, CoreAssessment):
            outcome = outcome_words(assessment, row, n).lower()
            first = [
                f"Prediction: {call_words(assessment, row, n)}"
                + (f" ({outcome})" if outcome else "")
            ]
            keys = ["outside_gland"]
        else:
            assert isinstance(assessment, GlandAssessment)
            first, keys = [], [measure.key for measure in assessment.measures]
        pairs = (cells.get(cohort.per_model(key, "", n)[0], ("", "")) for key in keys)
        facts = [_fact(title.removeprefix(cohort.letter(n)), text) for title, text in pairs if text]
        lines += [cohort.letter(n) + "; ".join(first + facts)] if first or facts else []
    return lines


def case_warning(assessment: Assessment, row: int) -> str:
    """Say if a case was trained on, is left out or has no result, and why."""
    cohort = assessment.cohort
    lines = ["The patient was trained on"] if cohort.trained[row] else []
    lines += [
        f"Left out: {why.lower()}"
        for why, flags in assessment.sample.left_out.items()
        if flags[row]
    ]
    lines.append(assessment.causes.text(row))
    if isinstance(assessment, GlandAssessment):
        failures = ((n, assessment.failure(row, n)) for n in assessment.models)
        lines += [f"{cohort.letter(n)}Failed: {why}" for n, why in failures if why]
    return ". ".join(sentence(line) for line in lines if line)
