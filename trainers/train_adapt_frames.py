"""Adapts a frame model to a new site, while a frozen copy holds it to what it knew."""

from typing import cast

from torch import Tensor
from train_adapt import finish, student_and_loss

from trusviewer.domain.errors import TrusError
from trusviewer.inference.card import FrameOutlineCard
from trusviewer.jobs.request import folders_in
from trusviewer.jobs.typed_settings import TeacherSettings
from trusviewer.nets.frame_unet import FrameUNet
from trusviewer.training.frame_training import FrameTraining, probe_edge_loss
from trusviewer.training.job import Job
from trusviewer.training.volume_augmentation import Views


def train(job: Job) -> None:
    settings = job.settings_as(TeacherSettings)
    if not settings.teacher:
        raise TrusError("adapt needs a teacher")
    source = job.starting_model(settings.teacher)
    old = source.frame_outline_card
    inherited = old.model_dump(include={"sizes", "pixel_mm", "imported_from"})
    task = FrameTraining(
        job, job.card(FrameOutlineCard, **inherited, started_from=old.credit), source
    )
    old_sites = [task.examples_in(folder) for folder in folders_in(settings.old_data)]
    network, outline_loss = student_and_loss(job, source)
    student = cast(FrameUNet, network)

    def loss(views: Views) -> Tensor:
        return outline_loss(views) + probe_edge_loss(student, views)

    validation = task.fit(student, loss, [student] if settings.method == "last-layer" else [])
    finish(job, task, source, student, validation, old_sites)
