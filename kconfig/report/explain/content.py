"""The explanation of a file: an overview, then a section for each distinct kernel."""

from collections import Counter
from collections.abc import Iterator

from kconfig.decide.state import Outcome, Status
from kconfig.ir.annotate import config_text
from kconfig.ir.diagnostics import Level
from kconfig.ir.source import Source
from kconfig.kernel.nest import shape_text
from kconfig.report.explain import contest, footprint, words
from kconfig.report.explain.blocks import (
    Block,
    CodeBlock,
    Explanation,
    Paragraph,
    Picture,
    Row,
    Section,
    Table,
    Tone,
    Topic,
)
from kconfig.report.explain.intrinsics import why_no_intrinsic
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.choose import tally
from kconfig.words import counted, duration, listed, op_place
from kconfig.workflows.defaults import IreeConfig
from kconfig.workflows.explain import Explained, Subject

_PICK = "kconfig's pick"


def document(source: Source, explained: Explained) -> Explanation:
    subjects = explained.subjects
    statuses = Counter(_status(subject) for subject in subjects for _ in subject.launches)
    counts = ", ".join(
        f"{count if len(statuses) > 1 else 'all'} {status}" for status, count in statuses.items()
    )
    text = f"{counted(statuses.total(), 'kernel')}: {counts}."
    intro: list[Block] = []
    for each in explained.headlines:
        tone: Tone = "error" if each.level is Level.ERROR else "warning"
        intro.append(Paragraph(source.render(each).partition("\n")[0], tone))
    if statuses.total() <= 1:
        text = "" if subjects else "The file has no kernel."
    if any(subject.estimate for subject in subjects):
        text += " Times are the cost model's estimates for one launch, not measurements."
    intro += [Paragraph(text.strip(), "aside")] if text else []
    if statuses.total() > 1 and any(subject.status is not Status.SKIPPED for subject in subjects):
        intro.append(_overview(explained))
    devices = dict.fromkeys(subject.plan.target.name for subject in subjects if subject.plan)
    title = f"{source.name} on {listed(devices or [explained.target.name])}"
    sections = [_section(subject, len(devices) > 1) for subject in subjects]
    if defaults := explained.defaults:
        for subject, section in zip(subjects, sections, strict=True):
            beside = _beside_iree(subject, defaults.of(subject.launches[0]))
            if subject.status is not Status.SKIPPED or len(subject.launches) == 1:
                section.topics.append(Topic("IREE's config", list(beside)))
    return Explanation(title, intro, sections)


def _beside_iree(subject: Subject, theirs: IreeConfig | None) -> Iterator[Block]:
    if theirs is None:
        yield Paragraph("No one dispatch of IREE's matches this op; explain the dispatches.")
        return
    own = subject.estimate and subject.estimate.plan
    if own and theirs.plan:
        rows = [
            Row(("this one", *contest.summary(own), "")),
            Row(("IREE's", *contest.summary(theirs.plan), contest.why_behind(theirs.plan, own))),
        ]
        yield Table(("config", *contest.SUMMARY_HEADER, "beside this one"), "<<>>><", rows)
    yield CodeBlock(theirs.text)


def _status(subject: Subject) -> str:
    return subject.status.value if subject.is_legal else "illegal"


def _tone(subject: Subject) -> Tone:
    if subject.findings:
        return "warning" if subject.is_legal else "error"
    return "aside" if subject.status is Status.SKIPPED else "plain"


def _overview(explained: Explained) -> Table:
    """Only a file with host code has a column of launches. Elsewhere each launch is a row."""
    subjects, has_host = explained.subjects, bool(explained.launches)
    whole = sum(map(explained.total_seconds, subjects))
    most = max(s.seconds * explained.times_launched(each) for s in subjects for each in s.launches)
    functions = Counter(
        launch.function
        for each in subjects
        if each.status is not Status.SKIPPED
        for launch in each.launches
    )
    rows = []
    for position, subject in enumerate(subjects):
        for launch in subject.launches if subject.status is not Status.SKIPPED else ():
            figures, share, count = ("", "", ""), None, explained.times_launched(launch)
            if subject.estimate:
                bound, seconds = footprint.bound_of(subject.estimate), subject.seconds * count
                figures = duration(subject.seconds), f"{seconds / whole:.1%}", bound
                share = seconds / most
            # A dispatch's name tells what it computes; that of a whole model does not.
            is_named = launch.function and functions[launch.function] == 1
            name = launch.function if is_named else _op_and_loops(launch)
            cells = (
                name,
                str(launch.line or "-"),
                *[str(count)] * has_host,
                *figures,
                _status(subject),
            )
            rows.append(Row(cells, _tone(subject), share, position))
    header = "kernel", "line", *["launches"] * has_host, "estimate", "share", "bound by", "status"
    return Table(header, f"<{'>' * has_host}>>><<", rows)


def _op_and_loops(launch: Outcome) -> str:
    lifted, op = launch.lifted, launch.op.partition(".")[2]
    if not lifted or lifted.obstacle:
        return op
    return f"{op} {shape_text(lifted.kernel.root.extents)}"


def _section(subject: Subject, names_device: bool) -> Section:
    first, *others = subject.launches
    title = op_place(first.op, first.function, first.line)
    status, tone = _status(subject), _tone(subject)
    if subject.status is Status.SKIPPED:
        why: list[Block] = [Paragraph(f"Left to the compiler: {subject.reason}.")]
        if others:
            title = counted(len(subject.launches), "op")
            why.append(_places(subject.launches))
        return Section(title, status, tone, why, [])
    intro = list(_intro(subject, names_device))
    if subject.choice:
        intro.append(Paragraph(f"{subject.choice}.", "aside"))
    if others:
        lines = listed(launch.line for launch in others)
        text = f"The same kernel and config stand on line{'s' * (len(others) > 1)} {lines}."
        intro.append(Paragraph(text, "aside"))
    return Section(title, status, tone, intro, list(_topics(subject)))


def _places(launches: list[Outcome]) -> Table:
    lines: dict[tuple[str, str], list[str]] = {}
    for launch in launches:
        lines.setdefault((launch.op, launch.function), []).append(str(launch.line or "-"))
    rows = [Row((*named, ", ".join(numbers))) for named, numbers in lines.items()]
    return Table(("op", "function", "lines"), "<<<", rows)


def _intro(subject: Subject, names_device: bool) -> Iterator[Block]:
    plan, lifted = subject.plan, subject.launches[0].lifted
    if plan and lifted and not lifted.obstacle:
        kernel = plan.kernel
        fused = f", with {counted(len(kernel.fused), 'fused op')}" * bool(kernel.fused)
        device = f", on {plan.target.name}" * names_device
        what = f"{kernel.kind.capitalize()} {words.operands(kernel.root)}"
        yield Paragraph(f"{what}{fused}{device}.")
    for finding in subject.findings:
        level: Tone = "error" if finding.rule.is_error else "warning"
        yield Paragraph(f"{level}: {finding}", level)
    yield from (CodeBlock(f"note: {note}") for note in subject.notes)
    if not plan and not subject.findings:
        yield Paragraph("Nothing was checked: the config states no workgroup_size.")


def _topics(subject: Subject) -> Iterator[Topic]:
    plan, tiled = subject.plan, subject.tiled_plan
    if not plan:
        return
    yield _config(plan, subject)
    usage: list[Block] = [footprint.limits(plan, is_tiled=tiled is not None)]
    if subject.estimate:
        yield Topic("Device", [*usage, *footprint.occupancy(subject.estimate)])
        yield footprint.time(subject.estimate)
    else:
        yield Topic("Device", usage)
    if ranked := [] if subject.reason else contest.contenders(plan):
        if beside := list(_beside_pick(subject, ranked[0])):
            yield Topic(_PICK, beside)
        yield contest.runners_up(ranked)
    else:
        why = subject.reason or "no candidate is legal"
        yield Topic(_PICK, [Paragraph(f"It has none: {why}.")])
    if not subject.reason:
        yield contest.removals(tally(plan.kernel, plan.target))


def _config(plan: LaunchPlan, subject: Subject) -> Topic:
    launch, strategy = words.launch_in_words(plan), plan.schedule.strategy
    if not subject.tiled_plan:
        why = strategy.why_unchecked
        return Topic("Config", [Paragraph(launch + f" Only that is known: {why}." * bool(why))])
    tiling, nest = plan.tiling, plan.tiling.nest
    rows = [
        Row((name, "reduced" if loop in nest.reduction_loops else "parallel", *figures))
        for loop, name in enumerate(words.loop_names(nest))
        for sizes in [(nest.extents, tiling.tile, tiling.workers, tiling.share)]
        for figures in [[shape_text([each[loop]]) for each in sizes]]
    ]
    header = "loop", "kind", "size", "tile", "subgroups" if tiling.intrinsic else "threads", "each"
    blocks: list[Block] = [Paragraph(f"{launch} {words.tiling_in_words(plan)}")]
    if why_none := why_no_intrinsic(plan):
        blocks.append(Paragraph(f"It uses no matrix intrinsic: {why_none}."))
    blocks += [Table(header, "<<>>>>", rows)] if rows else []
    blocks.append(Picture(plan, subject.is_legal))
    return Topic(f"Config: {strategy.name}", blocks)


def _beside_pick(subject: Subject, pick: LaunchPlan) -> Iterator[Block]:
    """A config that kconfig wrote differs from the pick only if it is from a tuning record."""
    own, is_kept = subject.estimate and subject.estimate.plan, subject.status is Status.KEPT
    if own and config_text(own.schedule.flattened()) == config_text(pick.schedule):
        yield from [Paragraph("It is this very config.")] * is_kept
        return
    rows = [Row(("the pick", *contest.summary(pick), ""))]
    if own:
        origin = "the file's" if is_kept else "the record's"
        rows.insert(0, Row((origin, *contest.summary(own), contest.why_behind(own, pick))))
    header = "config", *contest.SUMMARY_HEADER, "beside the pick" if own else ""
    yield Table(header, "<<>>><", rows)
    if is_kept:
        yield Paragraph("With overwrite=true, the kernel-config pass writes:", "aside")
        yield CodeBlock(config_text(pick.schedule))
