"""Applies a tuning spec to a model as IREE would, and judges each config where it lands."""

from dataclasses import replace

from xdsl.ir import Operation

from kconfig.decide.state import ModuleState
from kconfig.decide.verify import report_stray_configs, verify
from kconfig.ir.diagnostics import Diagnostic, InputError, Level
from kconfig.ir.iree.spec import conditions as asks
from kconfig.ir.iree.spec.described import describe
from kconfig.ir.iree.spec.entries import Entry, read_spec
from kconfig.ir.iree.spec.families import family_of
from kconfig.ir.iree.spec.payload import Payload, payloads
from kconfig.ir.iree.spec.symbols import name_of, symbol
from kconfig.ir.iree.spec.trace import CONFIG_NAMES
from kconfig.ir.lift import UnsupportedError
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.op_groups import holds_spec
from kconfig.ir.ops import op_name
from kconfig.ir.reader import read
from kconfig.ir.source import Source
from kconfig.kernel.nest import Form
from kconfig.specs.verify import check_form, judge_alone, report_unused, why_never_matched


def verify_on_model(model: Source, has_lines: bool, state: ModuleState, spec: Operation) -> None:
    """The diagnostics point into the spec, and the outcomes are the model's ops.

    `has_lines` is False for text that IREE has made from the user's file.
    """
    if not holds_spec(spec):
        raise InputError("this is no tuning spec: it has no transform.named_sequence")
    _Application(state, model, has_lines).verify(spec)


class _Application:
    def __init__(self, state: ModuleState, model: Source, has_lines: bool) -> None:
        self.state, self.name = state, model.name
        self.module = read(model).module
        self.model = ModuleState(state.targets.requested, model.line if has_lines else None)
        kernels = list(self.model.kernels(self.module))
        self.ops = {op: (each, seen) for each in kernels for op, seen in payloads(each).items()}
        self.unmodelled = {op_name(op) for k in kernels for op in k.group.ops if op not in self.ops}
        self.applied: dict[Operation, Entry] = {}
        self.unapplied: list[Entry] = []

    def verify(self, module: Operation) -> None:
        spec = read_spec(module)
        check_form(self.state, module, spec)
        for entries in spec.rounds:
            self._apply(entries)
        report_stray_configs(self.state, module, ())
        self._judge_where_applied()
        target = self.model.targets.main()
        for entry in (*self.unapplied, *spec.unlisted):
            judge_alone(self.state, entry, target)
        self.state.outcomes, self.state.targets.used = self.model.outcomes, [target]

    def _apply(self, entries: list[Entry]) -> None:
        """IREE matches all ops before it runs any action."""
        taken: dict[Operation, Entry] = {}
        for entry in entries:
            matched = [op for op in self.ops if self._may_match(entry, op)]
            free = [op for op in matched if op not in taken]
            doubtful = [op for op in free if not self._is_certain(entry, op)]
            if doubtful:
                message = f"kconfig cannot tell whether {entry.name} matches {self._list(doubtful)}"
                self.state.say(Level.REMARK, entry.matcher, message)
            elif matched and not free:
                first = taken[matched[0]].name
                why = f"{first} comes first, and takes {self._list(matched)}"
                report_unused(self.state, entry, why)
            elif not matched:
                self._report_no_match(entry)
            taken |= {op: entry for op in free if op not in doubtful}
            if len(free) == len(doubtful) or not entry.trace.annotations.keys() & CONFIG_NAMES:
                self.unapplied.append(entry)
        for op, entry in taken.items():
            self._annotate(op, entry)

    def _may_match(self, entry: Entry, op: Operation) -> bool:
        return asks.matches(entry.trace.conditions, self.ops[op][1])

    def _is_certain(self, entry: Entry, op: Operation) -> bool:
        seen, trace = self.ops[op][1], entry.trace
        is_decidable = all(each.is_decidable(seen) for each in trace.conditions)
        return is_decidable and entry.is_exact and not seen.rewrite

    def _annotate(self, op: Operation, entry: Entry) -> None:
        lifted, seen = self.ops[op]
        for key in entry.trace.annotations.keys() & CONFIG_NAMES:
            home = lifted.group.function or op if key == "translation_info" else op
            home.properties.pop(key, None)
            home.attributes[key] = entry.trace.annotations[key]
            self.applied[op] = entry
            self.ops[op] = lifted, replace(seen, is_configured=True)

    def _report_no_match(self, entry: Entry) -> None:
        if why := why_never_matched(entry):
            report_unused(self.state, entry, why)
            return
        named = (c.names for c in entry.trace.conditions if isinstance(c, asks.Named))
        doubts = [
            f"it has no model of {n}" for names in named for n in names if n in self.unmodelled
        ]
        doubts += [
            f"IREE {seen.rewrite} first, in {self._list([op])}"
            for op, (_, seen) in self.ops.items()
            if seen.rewrite and _might_match_once_rewritten(entry, seen)
        ]
        if doubts:
            message = (
                f"{entry.name} matches no op of {self.name} as kconfig sees it, but {doubts[0]}"
            )
            self.state.say(Level.REMARK, entry.matcher, message)
        else:
            why = f"it matches no op of {self.name}"
            report_unused(self.state, entry, why, *self._closest(entry))

    def _closest(self, entry: Entry) -> list[str]:
        conditions = entry.trace.conditions
        families = [c for c in conditions if isinstance(c, asks.InFamily)]
        near = {
            op: asks.differences(conditions, seen)
            for op, (_, seen) in self.ops.items()
            if (seen.nest.form is Form.ATTENTION or asks.matches(families, seen))
            and not seen.nest.is_fill
        }
        closest = sorted(near, key=lambda op: len(near[op]))[:1]
        return [f"the closest is {self._list([op])}: {'; '.join(near[op])}" for op in closest]

    def _judge_where_applied(self) -> None:
        """One message speaks for all the ops that it is true of."""
        said: dict[tuple[Entry, Diagnostic], list[Operation]] = {}
        for lifted in self.model.configured_kernels(self.module):
            before = len(self.model.diagnostics)
            verify(self.model, lifted)
            for op in self._applied_in(lifted):
                entry, root = self.applied[op], lifted.root
                outcome = self.model.outcomes[root]
                self.model.outcomes[root] = replace(outcome, entry=name_of(entry.matcher))
                for each in self.model.diagnostics[before:]:
                    said.setdefault((entry, replace(each, offset=None)), []).append(op)
        for (entry, each), ops in said.items():
            where = f"{entry.name} matches {self._list(ops)}"
            self.state.add(entry.matcher, replace(each, notes=(where, *each.notes)))

    def _applied_in(self, lifted: LiftedKernel) -> list[Operation]:
        return [op for op in lifted.group.ops if op in self.applied]

    def _list(self, ops: list[Operation]) -> str:
        op, function = ops[0], self.ops[ops[0]][0].group.function
        text = op_name(op) + (f" in {symbol(name_of(function))}" if function else "")
        text += f" ({self.name}:{line})" if (line := self.model.line_of(op)) else ""
        return f"{text} and {len(ops) - 1} more" if len(ops) > 1 else text


def _might_match_once_rewritten(entry: Entry, op: Payload) -> bool:
    """No rewrite changes a product's kind or types, or makes a dynamic size static."""
    try:
        described = describe(entry.trace).nest
    except UnsupportedError:
        described = None
    if described and None in op.nest.extents and None not in described.extents:
        return False
    if described and op.nest.form is Form.SOFTMAX:
        return described.form is Form.STRUCTURED and not family_of(described)
    kinds = (c for c in entry.trace.conditions if isinstance(c, asks.InFamily | asks.HasTypes))
    return asks.matches(kinds, op)
