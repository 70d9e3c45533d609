"""TRUSformer's stage 2, and both kinds of attention MIL: whole cores, end to end."""

from functools import partial

from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.training.core_training import Bags, CoreTraining
from trusviewer.training.job import Job
from trusviewer.training.loop import Method, Rate, fit


def train(job: Job) -> None:
    task, settings = CoreTraining(job), job.settings
    network = task.new_network()

    def loss(bags: Bags) -> Tensor:
        return F.nll_loss(network(bags.views, bags.positions, bags.sizes), bags.labels)

    aggregator = nn.ModuleList(part for part in network.children() if part is not network.backbone)
    rates = [
        Rate(network.backbone, settings["learning_rate"], settings["warmup_share"]),
        Rate(aggregator, settings["aggregator_learning_rate"], settings["aggregator_warmup_share"]),
    ]
    frozen = [network.backbone] if task.backbone and settings["frozen_norms"] else []
    validate = partial(task.validate, network)
    method = Method(
        network, task.card, task.bag_count, task.draw_bags, loss, validate, rates, frozen
    )
    task.finish(network, fit(job, method))
