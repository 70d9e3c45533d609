"""All that is reported of one biopsy. The window, the PDF and the spreadsheet read only this."""

from dataclasses import dataclass
from enum import StrEnum

from trusviewer.domain.chronology import Upgrade
from trusviewer.domain.core import Core, MapKind
from trusviewer.domain.findings import Findings, ellipsoid_ml, gravity
from trusviewer.domain.gland_box import MIDLINE, Place
from trusviewer.domain.lesion import Lesion, Measurement
from trusviewer.domain.statements import Statement
from trusviewer.inference.card import ClassifierCard


class Basis(StrEnum):
    """Where a gland volume came from. PSA density uses the first of these that there is."""

    ENTERED = "entered volume"
    ACCEPTED = "accepted outline"
    CALIPERS = "ellipsoid"
    TABLE = "table's volume"
    UNREVIEWED = "unreviewed outline"


@dataclass(frozen=True)
class GlandSize:
    planimetric_ml: float | None = None
    outline: str = "none"
    """`accepted`, `unreviewed`, `rejected`, `hidden` or `none`."""
    outlined_by: str | None = None
    """The model that made the outline, or that a person's began from."""
    diameters_mm: tuple[float | None, ...] = (None, None, None)
    """Width, height and length; or along the file's axes, where those are not `named`."""
    named: bool = True
    measured: bool = False
    """Whether a person set the diameters. Otherwise they are the outline's."""
    stated_ml: float | None = None
    entered: bool = False
    """Whether a reader gave `stated_ml`. Otherwise the table did."""
    probe_radius_mm: float | None = None
    """For a fan sweep, the radius that its volumes rest on."""
    cut_off: bool = False
    """Whether the outline runs out of the scan. Its volume and the calipers' are then too small."""

    @property
    def ellipsoid_ml(self) -> float | None:
        known = [each for each in self.diameters_mm if each]
        return ellipsoid_ml(known) if len(known) == 3 else None

    @property
    def used(self) -> tuple[Basis, float] | None:
        accepted = self.outline == "accepted"
        volumes = {
            Basis.ENTERED: self.entered and self.stated_ml,
            Basis.ACCEPTED: accepted and self.planimetric_ml,
            Basis.CALIPERS: self.measured and self.ellipsoid_ml,
            Basis.TABLE: self.stated_ml,
            Basis.UNREVIEWED: self.planimetric_ml,
        }
        if self.cut_off:
            volumes = {basis: volumes[basis] for basis in (Basis.ENTERED, Basis.TABLE)}
        return next(((basis, ml) for basis, ml in volumes.items() if ml), None)


@dataclass(frozen=True)
class PriMus:
    score: int
    reader: str
    blind: int | None
    """What that reader first gave, if they had not seen the answer."""


@dataclass(frozen=True)
class Course:
    """How a biopsy stands among its patient's biopsies over time."""

    count: int = 0
    """How many biopsies the patient has. 0 for an image that is of none."""
    rank: int | None = None
    """Its place in time, from 1. None unless the order of them all is known."""
    evidence: tuple[str, ...] = ()
    """What orders any of them: `date`, `age` or `reader`."""
    upgrade: Upgrade | None = None
    upgrade_as_listed: Upgrade | None = None
    """What would be an upgrade if the unknown order were that of the list. It is no finding."""


@dataclass(frozen=True)
class OtherReader:
    """What a reader found, whose reading is not the one that is reported."""

    reader: str
    state: str
    findings: Findings
    highest_pri_mus: int | None


@dataclass(frozen=True)
class Authorship:
    """Whose reading a report is."""

    readers: tuple[str, ...] = ()
    """Empty for unnamed work. After the consensus come those who alone read the other images."""
    adjudicators: tuple[str, ...] = ()
    waiting: bool = False
    """Whether readings differ, and nobody has adjudicated."""
    others: tuple[OtherReader, ...] = ()


@dataclass(frozen=True)
class CoreFindings:
    number: int
    core: Core
    """While the row is `hidden`, this core has no pathology."""
    hidden: bool = False
    located: bool = False
    pri_mus: tuple[PriMus, ...] = ()
    note: str = ""
    probability: float | None = None
    card: ClassifierCard | None = None
    outdated: bool = False
    """Whether the core's only score was computed for another needle or pixel size."""
    angle_deg: float | None = None
    """The probe's roll at the core's frame, if that frame stands in the biopsy's sweep."""
    place: Place | None = None
    """Where its coordinates put it. Its label comes first wherever that says anything."""
    refused: bool = False
    """Whether the model declined to score the core's frame."""
    shows_relevancy: bool = False
    """Whether the score's only map is relevancy, as earlier releases stored it."""

    @property
    def side(self) -> str:
        """`Left` or `Right` by its label, or else by its position; or else empty."""
        return self.core.side or (self.place.certain_side if self.place else "")

    @property
    def near_midline(self) -> bool:
        return bool(self.place and self.place.sides_named and not self.side)

    def suggested_site(self, kind: MapKind) -> str:
        """The site or the sector that its position gives, if it has no site of its own."""
        if self.core.site or self.place is None:
            return ""
        if kind is MapKind.TWELVE_CORE:
            return self.place.certain_site
        return self.place.certain_sector.replace(" mid", " mid sector")


@dataclass(frozen=True)
class BiopsySummary:
    patient: str
    patient_name: str
    name: str
    """`patient_name` and `name` are the patient's and the biopsy's pseudonyms in exports."""
    biopsy: tuple[int, int]
    """The biopsy's number among the patient's biopsies, and how many those are."""
    label: str
    rows: tuple[CoreFindings, ...]
    gland: GlandSize
    psa_ng_ml: float | None
    psa_disputed: bool
    pri_mus: tuple[PriMus, ...]
    """The PRI-MUS scores of an image that has no core."""
    note: str
    signature: Statement | None
    changed: tuple[str, ...]
    """What differs from when it was signed off, in words."""
    simulated: bool
    hidden: bool
    problems: tuple[str, ...]
    date: str = ""
    """The biopsy's date: a reader's, its table's or its images'."""
    overruled_psa_ng_ml: float | None = None
    """The table's PSA, where a reader has typed another."""
    calibration: str | None = None
    """A sentence that names a voxel size which the user gave in place of the header's."""
    conflicts: tuple[str, ...] = ()
    """Contradictions that a reader must settle before sign-off. They refer to cores by number."""

    unplaced: tuple[str, ...] = ()
    """Why frames that have an angle do not stand in the biopsy's sweep."""
    lesions: tuple[Lesion, ...] = ()
    measurements: tuple[Measurement, ...] = ()
    map_kind: MapKind = MapKind.TWELVE_CORE
    course: Course = Course()
    examination: str = ""
    """The `name` of the case whose report covers this one."""
    image_name: str = ""
    """Its main image's name, which may identify the patient."""
    has_patient: bool = True
    """Whether `patient` is an id. Otherwise it is only the image's name."""
    authorship: Authorship = Authorship()

    @property
    def graver_reading(self) -> OtherReader | None:
        """The other reader who entered the worst cancer, if that is worse than any here."""
        worst = max(self.authorship.others, key=lambda o: gravity(o.findings.cores), default=None)
        if worst is None or self.hidden or not worst.findings.positive:
            return None
        return worst if gravity(worst.findings.cores) > gravity(self.findings.cores) else None

    @property
    def is_listed(self) -> bool:
        return any(not row.core.added for row in self.rows)

    @property
    def changed_since(self) -> bool:
        return bool(self.changed)

    @property
    def findings(self) -> Findings:
        sides = {r.core.key: MIDLINE if r.near_midline else r.side for r in self.rows if r.place}
        return Findings([row.core for row in self.rows], sides)

    @property
    def psa_density(self) -> float | None:
        used = self.gland.used
        return self.psa_ng_ml / used[1] if used and self.psa_ng_ml is not None else None

    @property
    def cards(self) -> list[ClassifierCard]:
        cards = [row.card for row in self.rows if row.card]
        return list({(card.credit, card.threshold, card.warning): card for card in cards}.values())

    @property
    def top_scored(self) -> CoreFindings | None:
        scored = [row for row in self.rows if row.probability is not None]
        return max(scored, key=lambda row: row.probability or 0, default=None)

    def row(self, core_key: str | None) -> CoreFindings | None:
        return next((row for row in self.rows if row.core.key == core_key), None)
