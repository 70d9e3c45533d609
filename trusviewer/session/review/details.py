"""Stores a report's details from the command line, where there is no window to save them."""

from collections.abc import Mapping
from datetime import UTC, datetime

from trusviewer.domain.statements import WHOLE, Statement, Topic, Value
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.settings import Settings
from trusviewer.study.study import Study


def store(study: Study, biopsy: Biopsy[Case], values: Mapping[Topic, Value]) -> None:
    """Enter the values that differ from the biopsy's, under the user's name."""
    made = Settings.load().author_name, datetime.now(UTC).isoformat()
    changed = {t: value for t, value in values.items() if value != biopsy.said.value(WHOLE, t)}
    if changed:
        new = [Statement(WHOLE, topic, value, *made) for topic, value in changed.items()]
        study.state(biopsy.key, biopsy.stored, new)
