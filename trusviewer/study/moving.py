"""Moves images and biopsies between patients, with readers' entries, and removes cases."""

import json
from collections.abc import Sequence
from dataclasses import replace

from trusviewer.domain.core import Core
from trusviewer.domain.errors import TrusError
from trusviewer.domain.examination import key_images_of, stored_key_images
from trusviewer.domain.statements import (
    DETAILS,
    ON_FRAME,
    WHOLE,
    Statements,
    Topic,
    Value,
    listed_value,
)
from trusviewer.study import drawn_cores, wording
from trusviewer.study.contents import Contents
from trusviewer.study.plan import ChangeKind, Plan
from trusviewer.study.records import EDITED_ELSEWHERE
from trusviewer.study.rows import BiopsyRow, PairingRule, PatientRow, StatementRow
from trusviewer.study.scans import export_name, scans_of

_OF_WHOLE_BIOPSY = (Topic.PSA, Topic.AGE, Topic.VOLUME, Topic.SIGNED, *DETAILS)


def find_patient(contents: Contents, name: str) -> PatientRow | None:
    """Find a patient by full name, or by id alone if only one centre has that id."""
    if patient := contents.patient_named(name):
        return patient
    found = [each for each in contents.patients if each.code.casefold() == name.casefold()]
    return found[0] if len(found) == 1 else None


def patient_for(contents: Contents, name: str) -> PatientRow:
    return find_patient(contents, name) or contents.enrol("", name)


def _own_statements(contents: Contents, image_id: int) -> list[StatementRow]:
    """Return the statements that move with an image: all if it is alone, else its drawn cores'."""
    biopsy_id = contents.images[image_id].biopsy
    listed = {core.key for core in contents.cores.of(biopsy_id)}
    said = contents.statements.of(biopsy_id)
    if not listed and len(contents.images_of(biopsy_id)) == 1:
        return said
    drawn = contents.facts[image_id].tracks - listed
    return [row for row in said if row.core in drawn or row.came_with == image_id]


def obstacle(contents: Contents, image_id: int, biopsy_id: int) -> str:
    """Return why moving an image to a biopsy would mix up readers' entries, or "" if it is safe."""
    if contents.images[image_id].biopsy == biopsy_id:
        return ""
    own = Statements(row.statement for row in _own_statements(contents, image_id))
    theirs = Statements(contents.log_of(biopsy_id))
    keys = {each.core_key for each in own.log} | contents.facts[image_id].tracks
    if shared := sorted(keys & {each.core_key for each in theirs.log if each.topic is Topic.ADDED}):
        return f"both it and that biopsy have a core of a reader's called {shared[0]}"
    names = {Topic.PSA: "PSA", Topic.AGE: "age", Topic.VOLUME: "volume", Topic.DATE: "date"}
    for topic, name in names.items():
        values = own.value(WHOLE, topic), theirs.value(WHOLE, topic)
        if all(values) and values[0] != values[1]:
            return (
                f"its {name} was typed as {values[0]}, and that biopsy's as {values[1]}; clear one"
            )
    return ""


def move_image(contents: Contents, image_id: int, biopsy_id: int, core_key: str | None) -> None:
    """Move an image to a biopsy or core. Statements about a lone frame pass to its new core."""
    moved, old = _own_statements(contents, image_id), contents.images[image_id]
    contents.images.update(image_id, biopsy=biopsy_id, core=core_key)
    before = Statements(
        row.statement for row in contents.statements.of(biopsy_id) if row not in moved
    )
    seen, arrived = set(), []
    for row in moved:
        said = row.statement
        is_joined_note = (mark := (row.core, row.topic, row.author, row.time)) in seen
        seen.add(mark)
        is_own_core = core_key and (said.topic, said.value) == (Topic.ADDED, ON_FRAME)
        if is_joined_note or is_own_core or said.topic is Topic.ORDER:
            contents.statements.delete(row.id)
            continue
        if core_key:
            row = said_of_core(row, core_key)
        elif row.core == old.core:
            row = row._replace(core=WHOLE)
        arrived.append(contents.statements.put(row._replace(biopsy=biopsy_id, came_with=image_id)))
    if not contents.listed_cores(biopsy_id):
        drawn_cores.count_again(contents, arrived)
    elif old.biopsy != biopsy_id:
        drawn_cores.await_matching(contents, arrived)
    brought = Statements(row.statement for row in arrived)
    for said in (*brought.standing(Topic.NOTE), *brought.standing(Topic.KEY_IMAGES)):
        if (other := before.value(said.core_key, said.topic)) not in (None, said.value):
            both = replace(said, value=as_one(said.topic, other, said.value))
            row = StatementRow.of(contents.statements.next_id, biopsy_id, both)
            contents.statements.put(row._replace(came_with=image_id))


def as_one(topic: Topic, first: Value, second: Value) -> Value:
    """Two notes, or two choices of key images, as one."""
    if topic is Topic.NOTE:
        return f"{first}\n{second}"
    return stored_key_images([*key_images_of(first), *key_images_of(second)])


def said_of_core(row: StatementRow, core_key: str) -> StatementRow:
    """A statement about a frame that stood alone, now that the frame is known to show a core."""
    if row.topic in _OF_WHOLE_BIOPSY:
        return row
    # It corrected no table, so a table that says otherwise is a conflict.
    listed = listed_value(Core("", ""), Topic(row.topic))
    return row._replace(core=core_key, listed=json.dumps(listed))


def set_apart(contents: Contents, image_id: int, patient: PatientRow | None = None) -> None:
    """Make an image a case by itself, under `patient` or else the patient in its header."""
    stated = contents.images[image_id].stated_patient
    patient = patient or (patient_for(contents, stated) if stated else None)
    biopsy = contents.biopsies.put(
        BiopsyRow(contents.biopsies.next_id, patient.id if patient else None)
    )
    move_image(contents, image_id, biopsy.id, None)


def plan_image_move(
    contents: Contents, image_id: int, to: str, biopsy_id: int | None, core_key: str | None = None
) -> Plan:
    """Move an image into a biopsy or, with no `biopsy_id`, by itself under the patient `to`."""
    if image_id not in contents.images or (biopsy_id and not contents.listed_cores(biopsy_id)):
        raise TrusError("the study no longer holds that case")
    if biopsy_id and (why := obstacle(contents, image_id, biopsy_id)):
        raise TrusError(f"that image cannot be moved: {why}")
    name = f"{contents.images[image_id].name} ({export_name(image_id)})"
    if biopsy_id:
        move_image(contents, image_id, biopsy_id, core_key)
    else:
        set_apart(contents, image_id, patient_for(contents, to) if to else None)
    row = contents.images.update(image_id, pairing=PairingRule.USER)
    plan, patient = Plan(f"Move the image {name}"), contents.patient_of(row.biopsy).name
    where = wording.biopsy(contents, row.biopsy) if biopsy_id else "a case by itself"
    plan.tell(
        ChangeKind.MOVE, patient, f"the image {name} is now {'in ' if biopsy_id else ''}{where}"
    )
    return plan


def plan_biopsy_move(contents: Contents, biopsy_ids: Sequence[int], to: str) -> Plan:
    """Move biopsies to the patient `to`, who may be new. Moving them all merges two patients."""
    if not to:
        raise TrusError("name the patient to move it to")
    if not biopsy_ids or any(n not in contents.biopsies for n in biopsy_ids):
        raise TrusError("the study no longer holds that case")
    was = contents.patient_of(biopsy_ids[0])
    everything = {each.id for each in contents.biopsies.of(was.id)} == set(biopsy_ids)
    patient = find_patient(contents, to)
    if everything and patient in (None, was):  # Only the spelling changes.
        keeps_centre = was.centre and to.startswith(f"{was.centre}-")
        code = to.removeprefix(f"{was.centre}-") if keeps_centre and was.code != was.name else to
        patient = contents.put_patient(PatientRow(was.id, was.centre if keeps_centre else "", code))
    patient = patient or contents.enrol("", to)
    plan = Plan(f"Move from patient {was.name or 'unknown'} to {patient.name}")
    for biopsy_id in biopsy_ids:
        contents.biopsies.update(biopsy_id, patient=patient.id)
        for image in contents.images_of(biopsy_id):
            contents.images.update(image.id, pairing=PairingRule.USER)
    for biopsy_id in biopsy_ids:
        images = ", ".join(image.name for image in contents.images_of(biopsy_id))
        what = wording.biopsy(contents, biopsy_id) if contents.listed_cores(biopsy_id) else images
        if what:
            plan.tell(
                ChangeKind.MOVE, patient.name, f"{what} was patient {was.name or 'unknown'}'s"
            )
    return plan


def remove_case(contents: Contents, image_id: int, revision: int) -> None:
    """Forget a case, with the cores that no other case shows, unless it has been edited since."""
    if (image := contents.images.get(image_id)) is None:
        return
    if contents.facts[image_id].revision != revision:
        raise TrusError(EDITED_ELSEWHERE)
    others = [scan for scan in scans_of(contents, [image.biopsy]) if scan.id != image_id]
    shown = {core.key for s in others for core in (s.entry.core, *s.entry.cores) if core}
    contents.images.delete(image_id)
    if not others:
        for rows in (contents.cores, contents.statements, contents.images):
            for row in rows.of(image.biopsy):
                rows.delete(row.id)
    for core in contents.listed_cores(image.biopsy):
        if core.key not in shown:
            contents.cores.update(core.id, withdrawn=True)
    for table in contents.tables:  # Adding its table again brings it back.
        listed = {digest: n for digest, n in json.loads(table.listed).items() if n != image.biopsy}
        contents.tables.update(table.id, listed=json.dumps(listed, sort_keys=True))
