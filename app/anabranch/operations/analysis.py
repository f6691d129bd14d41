"""`run`, `analyze` and `demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from anabranch.errors import BadInputError
from anabranch.jobs.broker import get_broker_url
from anabranch.operations.ingestion import INPUTS
from anabranch.operations.output import write_report_file
from anabranch.operations.results import ActionResult
from anabranch.options import LOCAL_INTERFACES, Interface, Spec
from anabranch.readers.options import ReadOptions
from anabranch.service.analysis import AnalysisOptions, AnalysisResult, analyze_network
from anabranch.service.context import Context
from anabranch.service.options import AnalysisName, NetworkName, VersionOptions
from anabranch.service.registry import action

if TYPE_CHECKING:
    from anabranch.readers.sources.inputs import Inputs

_REPORT = Spec("Write an HTML report to this file.", "FILE", interfaces=[Interface.CLI])


@action("run", "analysis", python_positional=["window"])
def run_pipeline(
    context: Context,
    data: Annotated[Inputs, INPUTS],
    *,
    out: Annotated[
        str | None, Spec("Write the memberships to this file.", "FILE", interfaces=[Interface.CLI])
    ] = None,
    report: Annotated[str | None, _REPORT] = None,
    network: Annotated[str | None, Spec("The network's name; by default the file's.", "NAME")] = None,
    replace: Annotated[bool, "Replace the network's data even if it came from another input."] = False,
    analysis_options: AnalysisOptions,
    read_options: ReadOptions,
) -> ActionResult:
    """Read interactions, find their communities through time, and summarize them.

    A second run on the same input repeats no work. A changed file makes a new version.

    Example: anabranch run messages.csv --window 1w --out memberships.csv
    """
    from anabranch.service.export import check_destination, export_file
    from anabranch.service.ingestion.run import run_analysis

    analysis_options.validate()
    _check_output_paths(data, [Path(path) for path in (out, report) if path])
    context.expect_compilation()
    database = context.open_database(create=True)
    if out:
        check_destination(database, out)
    detach = context.interface is Interface.HTTP
    ingestion, result = run_analysis(
        database,
        data,
        read_options,
        analysis_options,
        network=network,
        replace=replace,
        progress=context.report_row_count,
        wait=not detach,
        watch=context.report_job,
    )
    context.write_lines(*ingestion.format_lines())
    _write_summary(context, result, detach)
    if out:
        context.write_lines(
            *export_file(database, ingestion.network, out, analysis=result.analysis.name).format_lines()
        )
    if report:
        write_report_file(
            context, ingestion.network, out=report, selection=VersionOptions(analysis=result.analysis.name)
        )
    return ActionResult(ingestion.network, ingestion, result)


@action("analyze", "analysis", python_positional=["window"])
def update_analysis(
    context: Context,
    network: NetworkName,
    *,
    analysis: AnalysisName = None,
    recompute: Annotated[bool, "Recompute every step, even if nothing changed."] = False,
    recompute_from: Annotated[
        str | None, Spec("Recompute from this time on.", "TIME", names={Interface.CLI: "from"})
    ] = None,
    detach: Annotated[bool, Spec("Queue the job and return at once.", interfaces=LOCAL_INTERFACES)] = False,
    analysis_options: AnalysisOptions,
) -> ActionResult:
    """Create an analysis of a network, or bring it up to date.

    New settings create a new analysis beside the old one. With none, the default analysis is updated.

    Example: anabranch analyze chat --window 1d
    """
    context.expect_compilation()
    result = analyze_network(
        context.open_database(),
        network,
        analysis_options,
        analysis=analysis,
        recompute=recompute,
        recompute_from=recompute_from,
        wait=not detach,
        watch=context.report_job,
    )
    _write_summary(context, result, detach)
    return ActionResult(network, analysis=result)


@action("demo", "analysis", interfaces=LOCAL_INTERFACES)
def run_demo(context: Context, *, report: Annotated[str, _REPORT] = "anabranch-demo.html") -> ActionResult:
    """Analyse a synthetic network whose communities merge, split and return.

    The data is stored as the network `demo`, on which every other command can be tried.
    """
    from anabranch.generating.demo_scenario import SYNOPSIS
    from anabranch.service.ingestion.demo import DEMO_NETWORK, create_demo

    if is_cli := context.interface is Interface.CLI:
        context.write_lines(*SYNOPSIS.splitlines(), "")
    context.expect_compilation()
    result = create_demo(context.open_database(create=True), context.report_job)
    _write_summary(context, result, detach=False)
    if is_cli:
        write_report_file(
            context, DEMO_NETWORK, out=report, selection=VersionOptions(analysis=result.analysis.name)
        )
    return ActionResult(DEMO_NETWORK, analysis=result)


def _write_summary(context: Context, result: AnalysisResult, detach: bool) -> None:
    from anabranch.service.summary import summarize_analysis

    if context.interface is Interface.HTTP:  # The response has fields for all of it.
        return
    analysis, is_cli = result.analysis, context.interface is Interface.CLI
    context.write_lines(*result.notes)
    if detach and result.job:
        hint = "Follow it" if get_broker_url() else "No broker is set, so nothing runs it yet. Run it here"
        advice = f" {hint} with `anabranch watch {result.job}`." if is_cli else ""
        context.write_lines(f"Queued job {result.job} for {analysis.name}.{advice}")
        return
    state = "was up to date already, at" if is_cli and not result.job else "is at"
    context.write_lines(
        f"Analysis {analysis.name} of {analysis.network} {state} version {analysis.version}.",
        *summarize_analysis(context.open_database(), analysis.network, analysis.name, advice=is_cli),
    )


def _check_output_paths(input_paths: list[str], output_paths: list[Path]) -> None:
    if len({path.resolve() for path in output_paths}) < len(output_paths):
        raise BadInputError("--out and --report name the same file. Give each its own.")
    for path in output_paths:
        if path.is_dir() or not path.parent.is_dir() or str(path) == "-":
            raise BadInputError(f"Cannot write {path}: name a file in a directory that exists.")
        if path.resolve() in (Path(input_path).resolve() for input_path in input_paths):
            raise BadInputError(f"{path} is an input, and would be overwritten. Name another file.")
