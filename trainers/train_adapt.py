"""Adapts a gland model to a new site, while a frozen copy holds it to what it knew."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeVar, cast

import torch
from torch import Tensor
from train_coorddr import draw_slices
from train_volume_unet import pose_term

from trusviewer.domain.errors import TrusError
from trusviewer.domain.plurals import count_of
from trusviewer.inference.card import AnyCard, TrainingData, VolumeCard
from trusviewer.inference.model import Model
from trusviewer.inference.weights import read_network, to_channels_last
from trusviewer.jobs.request import folders_in
from trusviewer.jobs.typed_settings import AdaptSettings, TeacherSettings
from trusviewer.nets.gland import GlandNetwork
from trusviewer.nets.losses import distillation_loss
from trusviewer.nets.volume_unet import VolumeUNet
from trusviewer.training import outcome
from trusviewer.training.frames import FrameExample
from trusviewer.training.gland_training import GlandTraining
from trusviewer.training.glands import GlandExample
from trusviewer.training.job import Job
from trusviewer.training.loop import Scores
from trusviewer.training.splits import Split, patients_seen
from trusviewer.training.volume_augmentation import Views, volume_augmentation

INHERITED = {"architecture", "sizes", "spacing_mm", "preparation", "imported_from"}
SPOT_CHECK = 10
"""How many training images stand in for a site that has no others."""
T = TypeVar("T", GlandExample, FrameExample)


class Training(Protocol[T]):
    """What adapting needs of the training of a volume model, or of a frame model."""

    split: Split[T]

    @property
    def card(self) -> AnyCard: ...

    def score(self, model: Model, examples: Sequence[T]) -> outcome.Tested: ...


def train(job: Job) -> None:
    settings = job.settings_as(AdaptSettings)
    if not settings.teacher:
        raise TrusError("adapt needs a teacher")
    source = job.starting_model(settings.teacher)
    old, method = source.gland_card, settings.method
    card = job.card(type(old), **old.model_dump(include=INHERITED), started_from=old.credit)
    if isinstance(old, VolumeCard):
        draw = partial(volume_augmentation, old.sizes.cube, settings)
    else:
        draw = partial(draw_slices, old, settings)
        if old.sizes.dimensions == 2:
            counts = {"batch_size": settings.batch_size, "draws_per_case": settings.draws_per_case}
            slices = {key: count * settings.slices_per_draw for key, count in counts.items()}
            job = replace(job, values=job.values | slices)
    task = GlandTraining(job, card, source)
    old_sites = [task.examples_in(folder) for folder in folders_in(settings.old_data)]

    student, outline_loss = student_and_loss(job, source)
    if isinstance(student, VolumeUNet) and method != "last-layer":
        student.uprightness.requires_grad_(settings.learn_pose)

    def loss(views: Views) -> Tensor:
        if settings.learn_pose and isinstance(student, VolumeUNet):
            return outline_loss(views) + pose_term(student, views)
        return outline_loss(views)

    validation = task.fit(student, draw, loss, [student] if method == "last-layer" else [])
    finish(job, task, source, student, validation, old_sites)


def student_and_loss(job: Job, source: Model) -> tuple[GlandNetwork, Callable[[Views], Tensor]]:
    """A copy of the teacher to train, and the loss on its outlines and on its features' drift."""
    settings = job.settings_as(TeacherSettings)
    student, teacher = (cast(GlandNetwork, read_network(source)) for _ in range(2))
    to_channels_last(teacher.eval(), job.fabric.device)
    weight = settings.distillation if settings.method == "distil" else 0
    if settings.method == "last-layer":
        student.requires_grad_(False).last_layer.requires_grad_(True)

    def loss(views: Views) -> Tensor:
        z, skips = student.encode(views.images)
        segmentation = student.loss(student.decode(z, skips), views.truth)
        if not weight:
            return segmentation
        with torch.no_grad():
            teachers_z, _ = teacher.encode(views.images)
        return segmentation + weight * distillation_loss(z, teachers_z)

    return student, loss


def finish(
    job: Job,
    task: Training[T],
    source: Model,
    student: GlandNetwork,
    validation: Scores,
    old_sites: list[list[T]],
) -> None:
    old = source.card
    seen = patients_seen(source, task.split.training)
    new = outcome.counted([each for each in task.split.training if each.patient not in seen])
    total = TrainingData(**{kind: count + getattr(new, kind) for kind, count in old.trained_on})
    card = task.card.model_copy(update={"validation": validation, "trained_on": total})
    test = partial(before_and_after, job, task, old_sites, source)
    earlier = [example for site in old_sites for example in site]
    outcome.finish(job, card, student, task.split, test, earlier)


def before_and_after(
    job: Job,
    task: Training[T],
    old_sites: list[list[T]],
    teacher: Model,
    student: Model,
) -> outcome.Tested:
    """Each site is scored on patients that neither model trained on, where it has any."""
    figures: Scores = {}
    cases: dict[str, Scores] = {}
    sites = {"": task.split.test or task.split.training[:SPOT_CHECK]}
    if not task.split.test:
        job.note("The new site's Dice is therefore on training images, and is optimistic.")
    if own := sum(each.began_by == teacher.card.credit for each in sites[""]):
        tested = count_of(own, "tested outline")
        job.note(f"{tested} began as the teacher's, which flatters its Dice before.")
    for number, examples in enumerate(old_sites, start=1):
        seen = patients_seen(student, examples)
        unseen = [each for each in examples if each.patient not in seen]
        sites[f"old_site_{number}_"] = unseen or examples[:SPOT_CHECK]
        if not unseen:
            job.note(f"Old site {number}'s Dice is on training images, as it has no others.")
    for prefix, examples in sites.items():
        before, earlier = task.score(teacher, examples)
        after, each = task.score(student, examples)
        figures |= {f"{prefix}dice_before": before["dice"]}
        figures |= {prefix + name: value for name, value in after.items()}
        if prefix:
            figures[f"{prefix}forgetting"] = (before["dice"] or 0) - (after["dice"] or 0)
        for case, scores in each.items():
            cases[prefix + case] = scores | {"dice_before": earlier[case]["dice"]}
    return figures, cases
