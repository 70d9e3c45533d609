"""The places that an image can be paired with, and how a plan and the user's answers name them."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from trusviewer.domain.core import Core
from trusviewer.study import wording
from trusviewer.study.contents import Contents

Place = tuple[int, str | None]
"""A biopsy's id, and the key of one of its cores or None."""


class Places:
    def __init__(self, contents: Contents, cores: Mapping[int, Sequence[Core]]) -> None:
        """`cores` holds those of each biopsy that a table lists."""
        self._contents, self._cores = contents, cores

    @cached_property
    def by_name(self) -> dict[str, Place]:
        """Each place by its lower-case name: PATIENT, PATIENT/BIOPSY or PATIENT/BIOPSY/CORE."""
        contents, places = self._contents, dict[str, Place]()
        for n, cores in self._cores.items():
            name = self.name((n, None)).casefold()
            places[name] = n, None
            places |= {f"{name}/{core.core_id}".casefold(): (n, core.key) for core in cores}
            if len(contents.numbered_biopsies(contents.biopsies[n].patient)) == 1:
                places.setdefault(cores[0].patient.casefold(), (n, None))
        return places

    def offered(self) -> dict[str, tuple[str, list[str]]]:
        """Return each biopsy by its name, with its description and its cores' ids."""
        return {
            self.name((n, None)): (self.in_words((n, None)), [core.core_id for core in cores])
            for n, cores in self._cores.items()
        }

    def name(self, place: Place) -> str:
        patient, number = (
            self._contents.patient_of(place[0]).name,
            wording.biopsy_number(self._contents, place[0]),
        )
        return "/".join((patient, str(number), *self._core_id(place)))

    def in_words(self, place: Place, with_patient: bool = True) -> str:
        contents, (biopsy_id, _) = self._contents, place
        number = wording.biopsy_number(contents, biopsy_id)
        biopsy = f"biopsy {number} {wording.label(contents, biopsy_id)}"
        parts = [f"patient {contents.patient_of(biopsy_id).name}"] if with_patient else []
        return ", ".join(
            (*parts, biopsy.strip(), *(f"core {name}" for name in self._core_id(place)))
        )

    def _core_id(self, place: Place) -> list[str]:
        """Return the id of the place's core; or nothing, for a whole biopsy."""
        return [row.name for row in self._contents.cores.of(place[0]) if row.key == place[1]]
