from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Json, Overwrite, Spacing, TimeIndex
from trusviewer.cli.output import Result, show
from trusviewer.domain.errors import TrusError, about
from trusviewer.rf.qus.parameters import Parameter

Number = float | None


def qus(
    rf: Annotated[Path, typer.Argument(metavar="FRAME", help="An RF frame.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The map: NIfTI, NRRD or MHA.")],
    parameter: Annotated[Parameter, typer.Option(help="What to map.")] = Parameter.NAKAGAMI_M,
    reference: Annotated[
        Path | None, typer.Option(help="A uniform phantom's RF, scanned with the same settings.")
    ] = None,
    attenuation: Annotated[Number, typer.Option(help="The tissue's, in dB/cm/MHz.")] = None,
    phantom_attenuation: Annotated[Number, typer.Option(help="In dB/cm/MHz.")] = None,
    phantom_diameter: Annotated[
        Number, typer.Option(help="Of its scatterers, in micrometres. 0: Rayleigh scattering.")
    ] = None,
    phantom_concentration: Annotated[Number, typer.Option(help="In dB re 1/mm3.")] = None,
    phantom_backscatter: Annotated[
        Path | None, typer.Option(help="A table of frequency_mhz and backscatter_per_cm_sr.")
    ] = None,
    band: Annotated[
        str | None, typer.Option(metavar="LOW,HIGH", help="In MHz. Default: the phantom's -10 dB.")
    ] = None,
    window: Annotated[
        str | None, typer.Option(metavar="DEPTH,WIDTH", help="In mm. Default: 2,3.")
    ] = None,
    sampling_rate: Annotated[
        Number, typer.Option(help="In MHz. Default: the scanner's, or from the sample spacing.")
    ] = None,
    sound_speed: Annotated[Number, typer.Option(help="In m/s. Default: 1540.")] = None,
    region: Annotated[Path | None, typer.Option(help="A mask to take the mean in.")] = None,
    core: Annotated[str | None, typer.Option(help="Which core of an HDF5 cohort.")] = None,
    frame: TimeIndex = None,
    spacing: Spacing = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Map a quantitative ultrasound parameter of an RF frame. No model is involved."""
    from dataclasses import asdict

    from trusviewer import api
    from trusviewer.cli.inputs import check_free, read_input
    from trusviewer.formats.sources import Source
    from trusviewer.formats.tables.backscatter_table import read_backscatter
    from trusviewer.formats.value_maps import write_map
    from trusviewer.formats.writing import VOLUME_ENDINGS, check_name
    from trusviewer.metrics.agreement import finite
    from trusviewer.session.loading.inputs import one_source
    from trusviewer.session.quantitative.measuring import mean_words, read_region

    options = api.QusOptions(
        window_mm=_pair("--window", window),
        band_mhz=_pair("--band", band),
        sampling_rate_mhz=sampling_rate,
        sound_speed_m_s=sound_speed,
        attenuation_db_cm_mhz=attenuation,
        phantom_attenuation_db_cm_mhz=phantom_attenuation,
        phantom_diameter_um=phantom_diameter,
        phantom_concentration_db=phantom_concentration,
        phantom_backscatter=read_backscatter(phantom_backscatter) if phantom_backscatter else (),
    )
    check_name(out, VOLUME_ENDINGS)
    check_free(out, overwrite, [Source(path) for path in (rf, reference, region) if path])
    phantom, time = None, frame or 0
    if reference and parameter.needs_phantom:
        with about(reference):
            phantom = read_input(one_source(reference, None), spacing)
    with about(rf):
        image = read_input(one_source(rf, core), spacing)
        found = api.qus(image, parameter, phantom, options, time_index=time)
    assert isinstance(image, api.Frame)
    regions = {}
    if image.needle_region and image.spacing_mm:
        regions["needle"] = image.needle_region.mask(image.shape, image.step)
    if region:
        regions["region"] = read_region(region, image, time)
    write_map(out, found, image)
    result: Result = {
        "path": str(rf),
        "map": str(out),
        "parameter": parameter.value,
        "units": found.units,
        "median": found.median,
        "blank_share": found.blank_share,
        "needle_mean": None,
        "region_mean": None,
        **{f"{name}_mean": finite(found.mean_in(mask)[0]) for name, mask in regions.items()},
        **asdict(found.basis),
        "frame": time,
        "simulated": image.simulated,
    }
    simulated = " (simulated frame)" if image.simulated else ""
    lines = [
        f"{out}{simulated}: {found.name}, median {found.text(found.median)}; "
        f"{found.blank_share:.0%} of the windows are blank",
        *(mean_words(found, name, mask) for name, mask in regions.items()),
        str(found.basis),
    ]
    show(result, as_json, lambda _: "\n".join(lines))


def _pair(option: str, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        first, second = map(float, text.split(","))
    except ValueError as error:
        raise TrusError(f"{option} takes two numbers with a comma between, not {text!r}") from error
    return first, second
