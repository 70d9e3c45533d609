"""One image's readings as the study's file holds them now, without listing the whole study."""

from pathlib import Path

from trusviewer.study.database import transaction
from trusviewer.study.readings import Reading, of_image


def stored_readings(study_path: Path, image_id: int) -> tuple[Reading, ...]:
    with transaction(study_path) as db:
        return of_image(db, image_id)
