"""Brings an image's readings, calibration and results from another study."""

import sqlite3
from dataclasses import astuple, dataclass, replace
from functools import partial

from trusviewer.domain.history import Edit, History
from trusviewer.domain.readers import CONSENSUS, EVERYONE, title
from trusviewer.formats.choices import UserCalibration
from trusviewer.study import edits, links, markup, own_masks, records, spacing_stamps
from trusviewer.study.combining.combination import BOTH, OURS, THEIRS, Combination
from trusviewer.study.contents import Contents
from trusviewer.study.records import Record
from trusviewer.study.renaming import move_reading


@dataclass(frozen=True)
class SharedImage:
    """One image's id in each study."""

    ours: int
    theirs: int
    name: str
    subject: str
    core_keys: dict[str, str]
    is_new: bool


def bring_work(
    db: sqlite3.Connection, other: sqlite3.Connection, image: SharedImage, plan: Combination
) -> None:
    own = Record() if image.is_new else records.select(db, image.ours, EVERYONE)
    _bring_facts(own, records.select(other, image.theirs, EVERYONE), image, plan)
    spacing = spacing_stamps.held_for(other, image.theirs)
    held = {reader: history for reader, history, _ in _readings(db, image.ours)}
    offered = _readings(other, image.theirs)
    names = {*held, *(plan.spelled(reader) for reader, _, _ in offered)}
    for given, stored, set_aside in offered:
        history = replace(stored, edits=tuple(_rekeyed(e, image.core_keys) for e in stored.edits))
        reader = plan.spelled(given)
        candidates = [h for r, h in held.items() if history.position or r == reader]
        if not history.edits or any(_holds(each, history) for each in candidates):
            continue
        if reader == EVERYONE and plan.unnamed not in (None, *(r for r, _, _ in offered)):
            reader = plan.unnamed or reader
        if reader not in held:
            plan.counts["Readings added"] += 1
        elif _holds(history, held[reader]) and not set_aside:
            plan.counts["Readings brought up to date"] += 1
        else:
            spare = plan.free_name(title(reader), names)
            names.add(spare)
            answer = OURS if set_aside else _ask(image, reader, spare, plan)
            plan.counts["Readings added"] += 1
            if answer == THEIRS:
                plan.writes.append(partial(_set_aside, owner=(image.ours, reader), name=spare))
            else:
                reader, set_aside = spare, answer != BOTH
        owner = image.ours, reader
        plan.writes.append(
            partial(_write, owner=owner, history=history, set_aside=set_aside, spacing=spacing)
        )


def bring_masks(ours: Contents, theirs: Contents, image: SharedImage, plan: Combination) -> None:
    """Link the mask files that the other study has for an image, where this one has none."""
    for given, mask in theirs.facts[image.theirs].masks.items():
        if (reader := plan.spelled(given)) not in ours.facts[image.ours].masks:
            plan.counts["Mask files linked"] += 1
            moved = mask.moved(theirs.folder, ours.folder)
            plan.writes.append(
                partial(own_masks.save, image_id=image.ours, reader=reader, mask=moved)
            )
    own, other = (
        ours.entry_of(ours.images[image.ours]),
        theirs.entry_of(theirs.images[image.theirs]),
    )
    if other.outline and other.outline.path.exists() and not own.outline:
        plan.counts["Mask files linked"] += 1
        linked = links.links_of(replace(own, outline=other.outline), ours.folder)
        ours.images.update(image.ours, links=linked)


def _ask(image: SharedImage, reader: str, spare: str, plan: Combination) -> str | None:
    ways = {
        OURS: f"this study's counts, and the other is kept as {spare}",
        THEIRS: f"the other's counts, and this one is kept as {spare}",
    }
    if reader != CONSENSUS:
        ways[BOTH] = f"two people made them, and the other counts as the reader {spare}"
    text = f"{image.name}: the reading by {title(reader)} differs between the two studies."
    return plan.ask(f"{image.subject}/{title(reader)}", text, ways)


def _readings(db: sqlite3.Connection, image_id: int) -> list[tuple[str, History, bool]]:
    query = "SELECT reader, position, set_aside FROM readings WHERE image = ? ORDER BY reader"
    return [
        (reader, History(edits.select(db, (image_id, reader)), position), bool(set_aside))
        for reader, position, set_aside in db.execute(query, [image_id]).fetchall()
    ]


def _holds(later: History, earlier: History) -> bool:
    """Whether one history begins with all that is in force of another, and keeps nothing undone."""
    kept, start, undone = (
        [astuple(spacing_stamps.unstamped(edit)) for edit in part]
        for part in (
            later.edits[: later.position],
            earlier.edits[: earlier.position],
            earlier.edits[earlier.position :][:1],
        )
    )
    return kept[: len(start)] == start and not (undone and kept[len(start) :][:1] == undone)


def _rekeyed(edit: Edit, core_keys: dict[str, str]) -> Edit:
    """An edit with its needle tracks under this study's keys for their cores."""
    if markup.TRACKS not in edit.fields:
        return edit
    values = [
        tracks and {core_keys.get(key, key): ends for key, ends in tracks.items()}
        for tracks in edit.fields[markup.TRACKS]
    ]
    return replace(edit, fields={**edit.fields, markup.TRACKS: values})  # type: ignore[dict-item]


def _write(
    db: sqlite3.Connection,
    owner: edits.Owner,
    history: History,
    set_aside: bool,
    spacing: spacing_stamps.GivenSpacing,
) -> None:
    """Store a reading from a study that holds `spacing` for its image.

    The revision is above any that a window has seen, so none can save over this unawares.
    """
    if spacing != spacing_stamps.held_for(db, owner[0]):
        history = replace(history, edits=spacing_stamps.stamped(history.edits, spacing))
    (revision,) = db.execute(
        "SELECT total(revision) + 1 FROM readings WHERE image = ?", owner[:1]
    ).fetchone()
    db.execute("DELETE FROM readings WHERE (image, reader) = (?, ?)", owner)
    state = markup.review_of(history), history.position, int(revision), set_aside
    db.execute("INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?)", [*owner, *state])
    for number, edit in enumerate(history.edits):
        edits.insert(db, owner, number, edit)


def _set_aside(db: sqlite3.Connection, owner: edits.Owner, name: str) -> None:
    db.execute("UPDATE readings SET set_aside = 1 WHERE (image, reader) = (?, ?)", owner)
    move_reading(db, owner, name)


def _bring_facts(own: Record, theirs: Record, image: SharedImage, plan: Combination) -> None:
    """The file's identity, the calibration, and the result of each task that has none here."""
    if theirs.identity and not own.identity:
        plan.writes.append(
            partial(records.note_identity, image_id=image.ours, identity=theirs.identity)
        )
    mine, other = (each.choices or UserCalibration() for each in (own, theirs))
    if other not in (mine, UserCalibration()):
        text = (
            f"{image.name} is calibrated as {_in_words(mine)} here, and as {_in_words(other)} in "
            "the other study."
        )
        ways = {OURS: "keep this study's", THEIRS: "take the other's"}
        subject = f"{image.subject}/calibration"
        if mine == UserCalibration() or plan.ask(subject, text, ways) == THEIRS:
            plan.counts["Calibrations taken"] += 1
            record = Record(choices=other)
            plan.writes.append(partial(records.note_image, image_id=image.ours, record=record))
    for task, result in theirs.results.items():
        if task not in own.results and result.image_digest == theirs.digest:
            taken = replace(result, image_digest=own.digest or result.image_digest)
            plan.counts["Model results added"] += 1
            plan.writes.append(partial(records.save_result, image_id=image.ours, result=taken))


def _in_words(chosen: UserCalibration) -> str:
    return ", ".join(f"{k} {v}" for k, v in chosen.model_dump(exclude_defaults=True).items())
