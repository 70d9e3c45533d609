"""Whether the preview that a case has kept is still true of it."""

from trusviewer.session.case import Case
from trusviewer.session.case_state import Preview


def preview_key(case: Case) -> object:
    """All that can change a case's picture or volume while its image is out of memory."""
    entry, results = case.entry, case.saving.record.results
    models = {task: result.model_digest for task, result in results.items()}
    outlines = entry.outline, models, case.results.outline_first, case.last_edit, case.hidden
    return entry.source, case.scan.superseded, outlines


def kept_preview(case: Case) -> Preview | None:
    preview = case.view.preview
    return preview if preview and preview.made_for == preview_key(case) else None
