"""Keeps a core that a reader drew from being counted beside the row that a later table gives it."""

import json
from collections.abc import Iterable
from datetime import datetime, timedelta

from trusviewer.domain.statements import BEFORE_TABLE, ON_VOLUME, Topic
from trusviewer.study.contents import Contents
from trusviewer.study.rows import StatementRow


def await_matching(contents: Contents, rows: Iterable[StatementRow]) -> None:
    """Stop counting the drawn cores among these statements, until their readers match them."""
    _restate(contents, rows, ON_VOLUME, BEFORE_TABLE)


def count_again(contents: Contents, rows: Iterable[StatementRow]) -> None:
    """Count the cores that awaited matching, now that no table lists their biopsy."""
    _restate(contents, rows, BEFORE_TABLE, ON_VOLUME)


def _restate(contents: Contents, rows: Iterable[StatementRow], old: str, new: str) -> None:
    latest = {(row.core, row.reader): row for row in rows if row.topic == Topic.ADDED}
    for row in latest.values():
        if row.statement.value == old:
            # A log ignores an exact repeat, and two copies of a study must get the same row.
            time = (datetime.fromisoformat(row.time) + timedelta(microseconds=1)).isoformat()
            said = row._replace(id=contents.statements.next_id, value=json.dumps(new), time=time)
            contents.statements.put(said)
