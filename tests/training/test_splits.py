from collections import Counter
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from trusviewer.domain.errors import TrusError
from trusviewer.jobs.recipes import find_recipe
from trusviewer.jobs.settings import with_changes
from trusviewer.jobs.typed_settings import TrainingSettings
from trusviewer.training.cores import papers_selection
from trusviewer.training.optimisers import NovoGrad, plateau_factor, rate_factor
from trusviewer.training.splits import assign_roles

PAPER = find_recipe("trusformer").settings
COHORT = {f"{centre}{n}": (centre, n < 20) for centre in "ABC" for n in range(100)}


def roles_of(strata, seen, values):
    return assign_roles(strata, seen, TypeAdapter(TrainingSettings).validate_python(values))


def having(role, roles):
    return {patient for patient, own in roles.items() if own == role}


def test_each_centre_and_class_is_split_60_15_25():
    counts = Counter((COHORT[p], role) for p, role in roles_of(COHORT, set(), PAPER).items())
    for centre in "ABC":
        assert [counts[(centre, True), r] for r in ("training", "validation", "test")] == [12, 3, 5]
        assert counts[(centre, False), "test"] == 20


def test_a_seed_redraws_validation_and_leaves_the_test():
    first, second = (roles_of(COHORT, set(), PAPER | {"seed": seed}) for seed in (0, 1))
    assert having("test", first) == having("test", second)
    assert having("validation", first) != having("validation", second)


def test_a_smaller_training_set_is_part_of_a_larger():
    few, more = (roles_of(COHORT, set(), PAPER | {"training_patients": n}) for n in (5, 10))
    assert len(having("training", few)) == 5
    assert having("training", few) < having("training", more)
    assert len(having("training", roles_of(COHORT, set(), PAPER | {"training_share": 0.5}))) == 90


@given(st.integers(2, 40), st.floats(0, 0.99), st.floats(0.01, 0.99), st.integers(0, 9))
def test_every_patient_has_a_role_and_none_that_was_seen_is_tested(count, test, validation, seed):
    strata = {f"p{n}": (str(n % 3), n % 4 == 0) for n in range(count)}
    seen = {f"p{n}" for n in range(0, count, 5)}
    shares = {"test_share": test, "validation_share": validation, "split_seed": seed}
    roles = roles_of(strata, seen, PAPER | shares)
    assert roles.keys() == strata.keys()
    assert having("training", roles)
    assert having("validation", roles)
    assert not having("test", roles) & seen


def test_too_few_patients_are_refused():
    with pytest.raises(TrusError, match="two patients"):
        roles_of({"p": ("", False)}, set(), PAPER)
    with pytest.raises(TrusError, match="too few for 5 folds"):
        roles_of(dict(list(COHORT.items())[:4]), set(), PAPER | {"folds": 5})


def test_the_papers_filter_drops_exactly_40_percent_and_then_balances():
    cores = [SimpleNamespace(significant=True, involvement_percent=p) for p in (10, 40, 41, None)]
    cores += [SimpleNamespace(significant=False, involvement_percent=None)] * 9
    kept = papers_selection(cores, 40, True, 0)
    assert [core.involvement_percent for core in kept if core.significant] == [41, None]
    assert (len(kept), len(papers_selection(cores, 0, False, 0))) == (4, 13)


def test_the_schedules_by_hand():
    assert [rate_factor("cosine", done, 0.2) for done in (0.1, 0.2, 0.6, 1)] == pytest.approx(
        [0.5, 1, 0.5, 0]
    )
    assert [rate_factor("one-cycle", done, 0.3) for done in (0, 0.3)] == pytest.approx([0.1, 1])
    assert [plateau_factor([3, 2, 2, 2.5, 4, 1][:n], 2) for n in (3, 4, 6)] == [1, 0.1, 0.1]


def test_novograd_by_hand():
    weight = torch.nn.Parameter(torch.zeros(2))
    optimiser = NovoGrad([weight], weight_decay=0.5, lr=0.1)
    for gradient in ([3.0, 4], [0.0, 5]):
        weight.grad = torch.tensor(gradient)
        optimiser.step()
    second = [0.95 * 0.6 + 0 - 0.5 * 0.06, 0.95 * 0.8 + 1 - 0.5 * 0.08]
    assert weight.tolist() == pytest.approx([-0.06 - 0.1 * second[0], -0.08 - 0.1 * second[1]])


def test_pretraining_keeps_its_proportion_to_epochs():
    assert with_changes(PAPER, ["epochs=7"])["pretrain_epochs"] == 20
    assert with_changes(PAPER, ["pretrain_epochs=3", "epochs=7"])["pretrain_epochs"] == 3
