"""Accepting or flagging an image, and signing a biopsy off. Call from the GUI thread only."""

from trusviewer.domain.history import Annotations
from trusviewer.domain.needle import Needle
from trusviewer.domain.plurals import count_of
from trusviewer.domain.statements import WHOLE, Topic
from trusviewer.domain.volume import Review
from trusviewer.session.case import Case
from trusviewer.session.editing import outlines
from trusviewer.session.editing.editor import CONFIRM_FIRST, adopt_frames, outline_here
from trusviewer.session.loading.images import Outline
from trusviewer.session.review import summary
from trusviewer.session.review.conflicts import conflicts
from trusviewer.session.review.history import identity_doubt
from trusviewer.session.session import Session
from trusviewer.study import markup


def set_review(session: Session, case: Case, review: Review, of_outline: bool = False) -> bool:
    """Set the review state, or return False. Accepting makes what is on show the person's own.

    On a frame with a needle, a model's outline is accepted only if the command is `of_outline`:
    whoever checks needles has not thereby checked the gland.
    """
    needle, label = case.needle, f"Mark as {review}"
    annotations = session.editor.begin(case, label)
    if review is Review.ACCEPTED:
        if why_not := _why_not_accept(case, annotations):
            session.report_error(why_not)
            return False
        proposal = case.proposals[0] if case.proposals else None
        only_needle = needle and proposal is case.results.outline
        if case.volume and outline_here(case):
            session.editor.own_layer(case, markup.GLAND, label)
        elif case.frame and proposal and (of_outline or not only_needle):
            _adopt_on_frames(session, case, proposal, label)
        if isinstance(needle, Needle):
            if annotations.fields.get(markup.key(markup.NEEDLE, case.view.time_index)) is None:
                session.editor.set_band(case, needle, label)
        elif needle:
            session.editor.own_layer(case, markup.NEEDLE, label)
    elif review is Review.NO_NEEDLE:
        for time_index in {case.view.time_index, *markup.annotated_times(annotations)}:
            annotations.set(markup.key(markup.NEEDLE, time_index), markup.NO_NEEDLE)
    annotations.set(markup.REVIEW, None if review is Review.UNREVIEWED else review.value)
    session.editor.finish(keep_review=True)
    return True


def review_and_go_on(session: Session, case: Case, review: Review) -> None:
    if not set_review(session, case, review):
        return
    worklist = session.worklist
    if upcoming := worklist.next_unreviewed():
        session.select(upcoming)
    images = [each for each in worklist.order or worklist.cases if each.entry.source]
    if session.adjudicating:
        left = sum(bool(each.scan.unsettled) for each in images if each.review is Review.UNREVIEWED)
        session.noted.emit(f"{count_of(left, 'image')} left to adjudicate")
        return
    reviews = [each.review for each in images]
    done = len(reviews) - reviews.count(Review.UNREVIEWED)
    session.noted.emit(f"{done:,} of {len(reviews):,} images reviewed")


def sign_off(session: Session) -> None:
    """Sign the open examination, or withdraw a signature that still stands."""
    session.finish_edits()
    if biopsy := session.worklist.biopsy and session.worklist.biopsy.lead:
        stands = biopsy.signature and not summary.changed_since_signed(biopsy)
        open_points = [line for each in biopsy.examination for line in conflicts(each)]
        open_points += filter(None, [identity_doubt(biopsy)])
        if open_points and not stands:
            session.problems.emit([f"Not signed off. {line}" for line in open_points])
            return
        for each in biopsy.examination:
            if each.main.loaded:
                outlines.pin(session, each.main, signing=not stands)
        session.reader.say(
            biopsy, {(WHOLE, Topic.SIGNED): None if stands else summary.seal(biopsy)}
        )


def _adopt_on_frames(session: Session, case: Case, proposal: Outline, label: str) -> None:
    """A mask with one plane stands for the frame on show, whichever of a cine's that is."""
    if proposal.mask.on_frames:
        adopt_frames(session.editor.begin(case, label), proposal)
    elif outline_here(case):
        session.editor.own_layer(case, markup.GLAND, label)


def _why_not_accept(case: Case, annotations: Annotations) -> str:
    """The reason that a case cannot be accepted as it is; empty if it can."""
    proposed = case.proposals[0].mask if case.proposals else None
    if proposed and proposed.unconfirmed and (proposed.on_frames or not case.drawn):
        return CONFIRM_FIRST
    if case.running and case.results.outline_so_far:
        return "The model is still outlining this cine: wait for it, or press Esc"
    if case.volume and case.drawn and not annotations.count(markup.key(markup.GLAND)):
        return "The outline is empty: draw it, undo the erasing, or reject it"
    elsewhere = case.frame and set(markup.annotated_times(annotations)) - {case.view.time_index}
    labelled = any(region.shapes for region in case.labels)
    on_frames = case.frame and (case.drawn or (case.proposals and case.proposals[0].frame_patches))
    if case.needle or outline_here(case) or case.tracks or elsewhere or on_frames or labelled:
        return ""
    no_needle = ", or press X for no needle" if case.frame else ""
    return f"There is nothing to accept: draw on it first{no_needle}"
