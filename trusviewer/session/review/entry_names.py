"""Names a reader's entries, without their values, which blinded reading may hide."""

from collections.abc import Iterable

from trusviewer.domain.statements import WHOLE, Topic
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case


def entry_names(biopsy: Biopsy[Case], subjects: Iterable[tuple[str, Topic]], most: int = 3) -> str:
    """Such as "the PSA, the grade of core 2". Those after the first `most` are only counted."""
    numbers = {key: number for number, key in enumerate(biopsy.cores, 1)}
    drawn = {each.core_key for each in biopsy.said.log if each.topic is Topic.ADDED}

    def name(key: str, topic: Topic) -> str:
        unnumbered = f"the core of {key}" if key in drawn else "a withdrawn core"
        core = f"core {numbers[key]}" if key in numbers else unnumbered
        what = f"the {topic.in_words}"
        return core if topic is Topic.ADDED else what if key == WHOLE else f"{what} of {core}"

    names = [name(*subject) for subject in dict.fromkeys(subjects)]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
