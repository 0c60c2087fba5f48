"""`face3d simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from face3d.cli import options
from face3d.cli.terminal import complain, counted, printable
from face3d.core.errors import InputError


def simulate(
    output: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder.")] = Path(
        "simulated"
    ),
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, help="Scans; frames of a recording; people with --factors.")
    ] = 10,
    seed: options.Seed = 0,
    data: Annotated[
        Path | None, typer.Option(help="Training data, for more variety, hair, glasses and hands.")
    ] = None,
    age: Annotated[str | None, typer.Option(help="infant, child, adult or old.")] = None,
    expression: Annotated[
        str | None, typer.Option(help="neutral, smile, grin, open, kiss and others.")
    ] = None,
    condition: Annotated[
        str | None, typer.Option(help="none, droop, lopsided, cleft or repaired_cleft.")
    ] = None,
    vault: Annotated[
        str | None,
        typer.Option(help="Make whole heads: any, usual, plagiocephaly, brachy-, scapho- or trigonocephaly."),
    ] = None,
    yaw: Annotated[float | None, typer.Option(help="Scan from this one side, in degrees.")] = None,
    faults: Annotated[bool, typer.Option(help="Add a scanner's noise, holes and blur, and any pose.")] = True,
    camera: Annotated[
        str | None, typer.Option(help="Make a recording: kinect1, kinect2, azure, realsense or phone.")
    ] = None,
    factors: Annotated[
        bool, typer.Option("--factors", help="Vary one factor at a time, for face3d compare.")
    ] = False,
) -> None:
    """Make scans, or a depth recording, of people who do not exist, with their true landmarks."""
    from face3d.training.simulate import Simulator, Traits

    if factors and (expression or camera or yaw is not None or not faults):
        raise InputError(
            "Received --expression, --yaw, --no-faults or --camera with --factors, which sets these itself. "
            "Leave them out."
        )
    if vault and (factors or camera or yaw is not None):
        raise InputError(
            "Received --factors, --camera or --yaw with --vault, which scans all round. Leave them out."
        )
    simulator, traits = Simulator(data, seed), Traits(age=age, mouth=expression, condition=condition)
    if factors:
        count = simulator.write_factors(output, count, traits)
        if data is None:
            complain("Hair, glasses and hands need --data, so a beard is the only occlusion.")
    elif vault:
        simulator.write_heads(output, count, traits, vault, faults)
    elif camera:
        simulator.write_recording(output, count, camera, traits)
    else:
        simulator.write_scans(output, count, traits, yaw, faults)
    typer.echo(f"Wrote {counted(count, 'frame' if camera else 'scan')} to {printable(str(output))}")
