"""Create an analysis, or bring one up to date."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Annotated

import sqlalchemy as sa

from anabranch.errors import BadInputError
from anabranch.jobs import broker, scheduler
from anabranch.methods import registry
from anabranch.options import LOCAL_INTERFACES, Interface, Spec
from anabranch.snapshots.window_selection import MAX_STEP_VALUES, choose_width
from anabranch.snapshots.windows import MIN_TIME, Windowing
from anabranch.storage import analyses, networks
from anabranch.storage.analyses import Analysis, AnalysisSettings
from anabranch.storage.database import Database
from anabranch.storage.interactions import batches
from anabranch.storage.networks import Network

MAX_SEED = 2**63 - 1


def _declare_shortcut(help_text: str) -> Spec:
    """Declare an option that sets the method parameter of the same name."""
    return Spec(help_text, interfaces=(Interface.CLI, Interface.HTTP))


@dataclass(frozen=True)
class AnalysisOptions:
    """The requested settings of an analysis. None selects a default."""

    SECTION = "analysis settings"

    window: Annotated[
        str | None, Spec("The width of a step: 90s, 1h, 1d, 1w, 1mo, 1y, or a number.", "WIDTH")
    ] = None
    every: Annotated[str | None, Spec("The stride of sliding windows.", "WIDTH")] = None
    cumulative: Annotated[bool, "Let each window include all earlier ones."] = False
    timezone: Annotated[str | None, Spec("The time zone of the windows; by default UTC.", "ZONE")] = None
    method: Annotated[
        str | None, Spec("One of those that `methods` lists; by default dirichlet.", "NAME")
    ] = None
    parameters: Annotated[
        Mapping[str, object], Spec("Parameters of the method.", "NAME=VALUE", names={Interface.CLI: "set"})
    ] = field(default_factory=dict)
    seed: Annotated[int | None, Spec("The random seed; by default 0.", minimum=0, maximum=MAX_SEED)] = None
    hindsight: Annotated[
        bool | None, "Let later steps correct earlier ones. By default on for `run`, off for `analyze`."
    ] = None
    kinds: Annotated[
        Sequence[str],
        Spec(
            "Use only these kinds of interaction.", "KIND", names=dict.fromkeys(LOCAL_INTERFACES, "only_kind")
        ),
    ] = ()
    communities: Annotated[int | None, _declare_shortcut("The number of communities to find.")] = None
    resolution: Annotated[
        float | None, _declare_shortcut("Above 1 for smaller communities, below for larger.")
    ] = None
    memory: Annotated[float | None, _declare_shortcut("The weight of the previous step, from 0 to 1.")] = None

    def __post_init__(self) -> None:
        shortcuts = {"communities": self.communities, "resolution": self.resolution, "memory": self.memory}
        given_shortcuts = {name: value for name, value in shortcuts.items() if value is not None}
        object.__setattr__(self, "parameters", given_shortcuts | dict(self.parameters))

    def validate(self) -> None:
        """Run the checks that need no data, so that a mistake is reported before a long ingest."""
        registry.parse_parameters(self.method or registry.DEFAULT_METHOD, self.parameters)
        if self.window:
            Windowing.from_options(
                "unknown", self.window, self.every, self.cumulative, self.timezone or "UTC"
            )
        elif self.every:
            raise BadInputError("--every says how far windows slide. Give their width too, with --window.")
        if not 0 <= (self.seed or 0) <= MAX_SEED:
            raise BadInputError(f"The seed must be a whole number from 0 to {MAX_SEED}.")


@dataclass(frozen=True)
class AnalysisResult:
    analysis: Analysis
    job: int | None
    """None if there was nothing to do."""
    notes: list[str]


def analyze_network(
    database: Database,
    network: str,
    options: AnalysisOptions | None = None,
    *,
    analysis: str | None = None,
    recompute: bool = False,
    recompute_from: str | datetime | float | None = None,
    wait: bool = True,
    watch: scheduler.ProgressCallback | None = None,
) -> AnalysisResult:
    """Create or update an analysis. Equal settings identify the same analysis.

    With no `options`, this updates the named `analysis`, or else the network's default. With `options` that
    have no window, it reuses the default analysis's windows, or else selects a width from the data.
    """
    options = options or AnalysisOptions()
    with database.read() as connection:
        target = networks.get_network(connection, network)
        existing = analyses.list_analyses(connection, target.id)
        usable = [candidate for candidate in existing if _fits_time_kind(candidate, target)]
        base = (
            analyses.select_analysis_by_name(existing, network, analysis)
            if analysis
            else next(iter(usable), None)
        )
        if base and options == AnalysisOptions():
            settings, notes = base.settings, list[str]()
        elif analysis:
            raise BadInputError("An analysis's settings never change. Give either its name or new settings.")
        else:
            default_windowing = base.settings.windowing if base else None
            settings, notes = resolve_settings(connection, target, options, default_windowing)
    from_step = MIN_TIME if recompute else None
    if recompute_from is not None:
        from_step = settings.windowing.get_step(settings.windowing.parse_time(recompute_from))

    with database.write() as connection:
        # Under the lock, two requests that create the same analysis find each other.
        target = networks.lock_network(connection, target.id)
        default = _find_fixed_default(connection, target)
        requested = analyses.request_analysis(connection, target.id, settings)
        analyses.set_default_analysis(connection, default or requested)
        if default and default.id != requested.id:
            notes.append(
                f"The default analysis is still {default.name}. Query this one with --analysis "
                f"{requested.name}, or change the default with `anabranch set-default`."
            )
        if from_step is not None:
            pending = from_step if requested.recompute_from is None else requested.recompute_from
            analyses.update_analysis(connection, requested.id, recompute_from=min(from_step, pending))
        job = scheduler.ensure_job(connection, requested.id)
    if job:
        broker.publish_job(job.id)
    if job and wait:
        job = scheduler.wait_until_current(database, job, watch)
    with database.read() as connection:
        return AnalysisResult(analyses.get_analysis(connection, requested.id), job.id if job else None, notes)


def _find_fixed_default(connection: sa.Connection, network: Network) -> Analysis | None:
    """Return the default that a request must not change: a feed's, unless it can never answer."""
    if not batches.is_feed(connection, network.id):
        return None
    usable = (
        analysis
        for analysis in analyses.list_analyses(connection, network.id)
        if _fits_time_kind(analysis, network) and (analysis.version or not analysis.paused)
    )
    return next(usable, None)


def _fits_time_kind(analysis: Analysis, network: Network) -> bool:
    return network.time_kind in (None, analysis.settings.windowing.time_kind)


def resolve_settings(
    connection: sa.Connection,
    network: Network,
    options: AnalysisOptions,
    default_windowing: Windowing | None = None,
) -> tuple[AnalysisSettings, list[str]]:
    """Return the settings that `options` resolve to, and notes for the user."""
    from anabranch.storage.interactions import range_scans

    options.validate()
    kinds, method, notes = tuple(sorted(set(options.kinds))), options.method or registry.DEFAULT_METHOD, []
    span = range_scans.find_time_span(connection, network.id, kinds=kinds)
    if span is None or network.time_kind is None:
        kind_text = f" of the kind {' or '.join(map(repr, kinds))}" if kinds else ""
        raise BadInputError(f"The network {network.name} has no interactions{kind_text} to analyse.")
    if options.window is None and default_windowing:
        options = replace(
            options, window=default_windowing.width, timezone=options.timezone or default_windowing.timezone
        )
        if not options.cumulative:
            options = replace(options, every=default_windowing.every, cumulative=default_windowing.cumulative)
    timezone = options.timezone or "UTC"
    width = options.window or _select_default_width(connection, network, kinds, span, timezone)
    windowing = Windowing.from_options(network.time_kind, width, options.every, options.cumulative, timezone)
    if network.time_kind == "none":
        notes.append("The interactions have no time, so they make a single step.")
    elif options.window is None:
        notes.append(
            f"Chose windows of {width}. Set others with --window, or compare with `anabranch windows`."
        )
    parameters = asdict(registry.parse_parameters(method, options.parameters))
    hindsight = bool(options.hindsight and registry.load_method(method).revise)
    settings = AnalysisSettings(windowing, method, parameters, options.seed or 0, hindsight, kinds)
    # For an existing analysis, its job checks how much the span has grown.
    if not analyses.find_analysis_by_settings(connection, network.id, settings):
        windowing.check_span(*span)
    return settings, notes


def _select_default_width(
    connection: sa.Connection, network: Network, kinds: Sequence[str], span: tuple[int, int], timezone: str
) -> str:
    from anabranch.storage.interactions import range_scans

    distinct_times = [span[0]]
    while len(distinct_times) <= MAX_STEP_VALUES and distinct_times[-1] < span[1]:
        distinct_times.append(
            range_scans.find_next_time(connection, network.id, distinct_times[-1] + 1, kinds) or 0
        )
    row_count = range_scans.count_interactions(connection, network.id)
    return choose_width(
        str(network.time_kind), timezone, span, distinct_times, row_count, network.active_node_count
    )
