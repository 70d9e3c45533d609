"""Each target sets up good inputs in a folder, and returns a call that reads one, spoilt."""

import io
import json
import shutil
from unittest.mock import patch

import h5py
import numpy as np
import openpyxl
from scipy.io import savemat

from tests.biopsies import HEADINGS, ROWS
from tests.formats.images.test_overlay import two_forms
from tests.formats.images.test_sequences import nrrd_file, plus_file
from tests.formats.rf.test_micro_ultrasound import export, settings_file
from tests.fuzz import mutations
from tests.fuzz.mutations import (
    either,
    one_of,
    recounted,
    spoilt,
    spoilt_json,
    spoilt_text,
    spoilt_zip,
)
from tests.phantoms import box_surface, write_stl
from tests.sweeps import BY_HAND, PIXEL_MM, pictures, write_sweep
from trusviewer import api
from trusviewer.bundled import bundled
from trusviewer.domain.pathology import Grade
from trusviewer.evaluation.tags import read_tags, write_tag
from trusviewer.formats.choices import parse_spacing
from trusviewer.formats.documents import write_document
from trusviewer.formats.reading import read
from trusviewer.formats.rf.matlab import read_clinical
from trusviewer.formats.sources import Entry, Source
from trusviewer.formats.tables.case_table import read_cases
from trusviewer.formats.tables.core_table import parse_number
from trusviewer.formats.tables.score_table import read_scores
from trusviewer.inference.bags import scorable_bag
from trusviewer.inference.card import CoreCard
from trusviewer.inference.library import user_folder
from trusviewer.inference.model import Model
from trusviewer.jobs import recipes
from trusviewer.jobs.request import new_request, resumed_request
from trusviewer.jobs.run import RunFolder
from trusviewer.jobs.settings import as_text
from trusviewer.session.loading.images import load
from trusviewer.session.prediction import catalogue
from trusviewer.session.settings import Settings, settings_path
from trusviewer.simulate import cohort


def show(path):
    loaded = load(Entry("case", Source(path)))
    assert loaded.picture is None or np.isfinite(loaded.picture).all()


def scanner(folder):
    data = export(folder)
    savemat(folder / "nested.mat", dict.fromkeys("IQ", np.ones((1256, 12), np.int16)))
    settings_file(folder / "nested.vxml", **{f"Focal-Zones-Pos{n}": 7 * n for n in (1, 2, 3)})
    flat = one_of([data, folder / "scan.iq.xml"], spoilt, show)
    nested = one_of([folder / "nested.vxml"], spoilt, lambda path: show(path.with_suffix(".mat")))
    return either(flat, nested)


def mat5(folder):
    signal = np.arange(40, dtype=np.int16).reshape(20, 2)
    facts = {"PSA": 4.5, "Site": "LBL", "More": np.array([1, "a"], object), "In": {"a": 1j}}
    savemat(folder / "iq.mat", {"I": signal, "Q": signal})
    savemat(folder / "rf.mat", {"RF": signal.astype(np.float32)})
    savemat(folder / "deflated.mat", {"RF": signal}, do_compression=True)
    savemat(folder / "facts.mat", {"metadata": facts})
    return one_of(
        sorted(folder.iterdir()),
        lambda chance, data: chance.choice([spoilt, recounted, recounted])(chance, data),
        lambda path: read_clinical(path) if path.stem == "facts" else show(path),
    )


def rasters(folder):
    frames = np.random.default_rng(0).integers(-900, 900, (3, 4, 6), np.int16)
    for signal in ("RF_REAL", "RF_IQ_LINE"):
        fields = {"UltrasoundImageType": signal, "UltrasoundImageOrientation": "NM"}
        plus_file(folder / f"{signal}.mha", frames, **fields)
    placed = "space: RAS", "space directions: (1,0,0) (0,2,0) none", "space origin: (1,2,3)"
    nrrd_file(folder / "list.nrrd", frames.view(np.uint8), "kinds: domain domain list", *placed)
    spaced = "spacings: 1 2 3", 'units: "mm" "mm" "ms"', "axis mins: 1 2 3", "byte skip: 0"
    nrrd_file(folder / "time.nrrd", frames.view(np.uint8), *spaced)
    two_forms(folder / "forms.nii", np.diag([-0.5, 0.8, 2, 1]))
    savemat(folder / "v4.mat", {"RF": np.ones((20, 2))}, format="4")
    return one_of(sorted(folder.iterdir()), spoilt, show)


def sweeps(folder):
    """Both DICOM layouts with their labels, and HDF5 with its angles."""
    angles = BY_HAND[18:24]
    for tag in ("position", "location"):
        write_sweep(folder / tag, angles, tag)
    (folder / "hdf5").mkdir()
    with h5py.File(folder / "hdf5/p.h5", "w") as file:
        file["sweep"] = pictures(angles)[:, ::10, ::10]
    np.savez(folder / "hdf5/p.npz", roll=angles)

    def in_header(chance, data):
        end = data.index(b"\xe0\x7f\x10\x00") + 12
        return spoilt(chance, data[:end]) + data[end:]

    def with_labels(path):
        home = path.parents[1]
        assert 0 <= api.reconstruct(home / "frames", labels=home / "labels").volume_ml < 10_000

    def from_hdf5(path):
        volume = api.reconstruct(path.with_suffix(".h5"), spacing_mm=10 * PIXEL_MM)
        assert np.isfinite(volume.sweep.geometry.positions).all()

    frames = one_of(sorted(folder.glob("*/frames/*")), in_header, with_labels)
    return either(
        frames,
        frames,
        one_of(sorted(folder.glob("*/labels/*")), spoilt, with_labels),
        one_of([folder / "hdf5/p.h5"], spoilt, from_hdf5),
        one_of([folder / "hdf5/p.npz"], spoilt_zip, from_hdf5),
    )


def grades(folder):
    def grade(chance):
        good = chance.choice(["Benign", "3 + 4 = 7", "Gleason 7 (4+3)", "GS9", "ISUP 2", "7.0"])
        found = Grade.parse(spoilt_text(chance, good))
        assert Grade.parse(str(found)).category == found.category

    def number(chance):
        text = spoilt_text(chance, chance.choice(["6.5", "1,250.5 mm", "1e2", "0,25"]))
        assert 0 <= parse_number("it", text, 0, 10_000, "mm") <= 10_000

    return either(grade, grade, number, lambda c: parse_spacing(spoilt_text(c, "0.2,0.2 x 1")))


def tables(folder):
    texts = {
        "cores": "\n".join([HEADINGS, *ROWS]),
        "patterns": 'Patient Number;Primary Gleason;Secondary Gleason;PSA\n7;3;4;"6,5"\n7;;;6,5',
        "scores": "core_id,patient_id,score\na,1,0.5\nb,2,73%\n",
        "cases": "case,patient_id,train\na,1,yes\nb,2,no\n",
    }
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text)
    book = openpyxl.Workbook()
    for row in (HEADINGS.split(","), ["P7", "LBL", "3+4", 6.5, 0.4, 6, *range(6)]):
        book.active.append(row)
    book.active["E2"].number_format = "0%"
    book.save(folder / "cores.xlsx")
    readers = {"scores": read_scores, "cases": read_cases}
    text = one_of(sorted(folder.glob("*.csv")), spoilt, lambda p: readers.get(p.stem, read)(p))
    return either(text, text, one_of([folder / "cores.xlsx"], spoilt_zip, read))


def settings(folder):
    """`--set`, the recipes, and the request that a run folder stores."""
    known, trainers = dict(recipes.recipes()), shutil.copytree(bundled("trainers"), folder / "own")
    run = RunFolder(folder / "run")
    run.ask_for(new_request("trusformer", folder, recipes.Preset.COMPACT, []), resume=False)

    def change(chance):
        recipe = known[chance.choice(list(known))]
        key, value = chance.choice(list(recipe.settings.items()))
        text = chance.choice(
            [
                spoilt_text(chance, f"{key}={as_text(value)}"),
                f"{key}={chance.choice(mutations.WORDS)}",
            ]
        )
        request = new_request(recipe.name, folder, recipes.Preset.DEFAULT, [text])
        write_document(folder / "asked.json", request)

    def use_recipes(path):
        with patch.object(recipes, "bundled", lambda _: trainers):
            recipes.recipes.cache_clear()
            try:
                for name in recipes.recipes():
                    new_request(name, folder, recipes.Preset.COMPACT, ["epochs=2"])
            finally:
                recipes.recipes.cache_clear()

    def resume(path):
        resumed_request(run.request(), None, ["epochs=2"]).model_dump_json()

    stored = one_of([run.path / "run.json"], spoilt_json, resume)
    return either(
        *[change, stored] * 4, one_of(sorted(trainers.glob("*.toml")), spoilt, use_recipes)
    )


def cards(folder):
    from trusviewer.inference.weights import read_network

    shutil.copytree(bundled("resources") / "models", folder, dirs_exist_ok=True)
    frame = next(iter(cohort.patient_cores(0, 0)))[1].frame

    def use(path):
        model = Model.find(path.parent)
        catalogue.details(model), catalogue.headline(model.card), model.card.seen.knows(["a"])
        if isinstance(model.card, CoreCard):
            scorable_bag(frame, model.card)
        read_network(model)

    return one_of(sorted(folder.glob("*/card.json")), spoilt_json, use)


def surfaces(folder):
    box, text = box_surface((0, 0, 0), (10, 20, 30)), io.StringIO()
    write_stl(folder / "binary.stl", box)
    for corners in box.vertices_lps[box.triangles]:
        print("facet", *(f"vertex {x} {y} {z}" for x, y, z in corners), sep="\n", file=text)
    (folder / "text.stl").write_text(f"solid\n{text.getvalue()}endsolid\n")
    return one_of(sorted(folder.iterdir()), spoilt, show)


def preferences(folder):
    """The settings file and a failure's tag."""
    Settings(author="Ann").save()
    write_tag("key", "Shadow")
    tag = user_folder("failure-tags") / "key.json"
    return either(
        one_of([settings_path()], spoilt_json, lambda _: Settings.load().model_dump_json()),
        one_of([tag], spoilt_json, lambda _: json.dumps(read_tags(["key"], []))),
    )


TARGETS = scanner, mat5, rasters, sweeps, grades, tables, settings, cards, surfaces, preferences
