"""What every model task provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.volume import Volume
from trusviewer.inference.card import Card
from trusviewer.inference.model import Model

if TYPE_CHECKING:
    import torch

Image = TypeVar("Image", bound=Volume | Frame)
Output = TypeVar("Output")
Truth = TypeVar("Truth")
Figures = dict[str, float | None]
"""Scores by name. None is undefined."""
Stored = tuple[dict[str, Any], bytes]
"""A model's output as a study keeps it: JSON values, and any packed voxels."""


class ModelTask(ABC, Generic[Image, Output, Truth]):
    """One job that models do. Only `run` and `predict` import torch, so a refusal is instant."""

    name: str
    """Studies store results under it, and the setting `NAME_model` chooses its model."""
    verb: str
    """What the window says while it runs, such as "Segmenting"."""
    default_model: str
    image_type: type[Image]
    needs: str
    """The refusal of any other type of content, such as "segment needs a 3D volume"."""
    per_frame = False
    """Whether a result is of one frame of a cine, and not of the whole image."""
    uses_needle = False
    """Whether it needs a needle region, so that moving the needle outdates its result."""

    def refusal(self, content: object) -> str:
        """Why no model of this task reads the content. Empty if the task accepts it."""
        return "" if isinstance(content, self.image_type) else self.needs

    def suits(self, image: Image, model: Model) -> bool:
        """Whether a model is meant for this kind of image. If not, a batch skips the image."""
        return True

    def find_model(self, model: str | PathLike[str] | Model | None = None) -> Model:
        """The model of this name or folder, or else the task's bundled one."""
        if isinstance(model, Model):
            return model
        return Model.find(Path(model)) if model else Model.bundled(self.default_model)

    def checked(self, content: object, model: Model) -> Image:
        """Return the content as the task's image, or raise why this model may not run on it."""
        if why := self.refusal(content):
            raise TrusError(why)
        self.card(model)
        return cast(Image, content)

    def run(
        self,
        content: object,
        model: Model,
        device: "str | torch.device",
        progress: Progress = unwatched,
        time_index: int = 0,
    ) -> Output:
        """Check the input, and run the model. Call from one thread at a time."""
        image = self.checked(content, model)
        from trusviewer.inference.device import choose_device

        where = choose_device(device) if isinstance(device, str) else device
        return self.predict(image, model, where, progress, time_index)

    @abstractmethod
    def card(self, model: Model) -> Card:
        """Return the model's card, or raise if the model is another task's."""

    @abstractmethod
    def predict(
        self,
        image: Image,
        model: Model,
        device: "torch.device",
        progress: Progress,
        time_index: int,
    ) -> Output:
        """Run the model on an image that has been checked."""

    @abstractmethod
    def pack(self, output: Output, image: Image) -> Stored:
        """The output as a study stores it. Its keys are part of the study's format."""

    @abstractmethod
    def unpack(self, stored: Stored, image: Image) -> Output:
        """The inverse of `pack`."""

    @abstractmethod
    def score(self, output: Output, truth: Truth) -> Figures:
        """One case's figures."""

    @abstractmethod
    def summarise(self, cases: Sequence[Figures], model: Model) -> Figures:
        """A test set's figures, from each case's."""


AnyTask = ModelTask[Any, Any, Any]
