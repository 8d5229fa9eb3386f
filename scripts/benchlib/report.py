"""The table: a row per case, and below it one for each other contender."""

MIB = 1 << 20
ROW = "{:<27}{:>10}  {:<14}{:>10}{:>9}{:>6}{:>11}{:>9}  {}"


def memory_bound(case):
    """What tracemount promises to stay within: --memory, 64 MiB, and 400 bytes per rank."""
    return (case.memory_mib + 64) * MIB + 400 * case.workload.ranks


def _row(*cells):
    return ROW.format(*cells, *[""] * (ROW.count("{") - len(cells))).rstrip()


def _time(seconds):
    if seconds is None:
        return "-"
    return f"{seconds:.3f} s" if seconds >= 0.1 else f"{seconds * 1000:.3f} ms"


def _ratio(value):
    return "-" if value is None else f"{value:.{4 if value < 0.1 else 2}f}"


def _over(result, other):
    if result.failure or other.failure:
        return None
    return (result.seconds / result.amount) / (other.seconds / other.amount)


def _decoded(result, outcome):
    return f"{max(result.decoded) / outcome.trace_bytes:.2f}" if result.decoded else ""


def _subject_row(outcome):
    case, subject, baseline = outcome.case, outcome.subject, outcome.baseline
    ratio = _ratio(_over(subject, baseline))
    cells = (case.name, _time(subject.seconds), baseline.label, _time(baseline.seconds), ratio, len(subject.times))
    if not subject.peak:
        return _row(*cells)
    bound = memory_bound(case)
    note = "OVER THE MEMORY BOUND" if subject.peak > bound else ""
    return _row(*cells, f"{subject.peak / MIB:.0f}/{bound / MIB:.0f}", _decoded(subject, outcome), note)


def _other_row(result, outcome):
    peak = f"{result.peak / MIB:.0f}" if result.peak else ""
    ratio = _ratio(_over(result, outcome.baseline))
    note = f"this build takes {_ratio(_over(outcome.subject, result))} of that" if result is outcome.against else ""
    return _row(f"  {result.label}", _time(result.seconds), "", "", ratio, "", peak, _decoded(result, outcome), note)


def _failure_row(name, result):
    return f"{name:<27} {result.failure}"


def heading():
    return _row("case", "time", "baseline", "its time", "ratio", "runs", "peak MiB", "decoded")


def rows(outcome):
    yield _failure_row(outcome.case.name, outcome.subject) if outcome.subject.failure else _subject_row(outcome)
    baseline_unseen = outcome.subject.failure or outcome.baseline.failure
    for result in filter(None, [outcome.against, outcome.baseline if baseline_unseen else None, *outcome.others]):
        yield _failure_row(f"  {result.label}", result) if result.failure else _other_row(result, outcome)


def description(case):
    source = f"{case.workload.name}/{case.form}"
    command = " ".join(case.work.timed.split())
    return f"{case.name:<27}{source:<31}{'with index' if case.indexed else 'no index':<12}{command}"
