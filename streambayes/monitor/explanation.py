"""An explanation of one answer, in a terminal."""

from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.text import Text

from streambayes.formats.text import printable
from streambayes.line.health.wording import listed
from streambayes.line.intake.values import label_text
from streambayes.models.explaining import signed
from streambayes.monitor.inspection import show_table

_LEAST_TRUST = 0.005
_REASONS = {
    "prediction": "it is the bin of the predicted class",
    "cost": "the cost table decides",
    "purity": "the item is too doubtful for its bin's least purity",
    "foreign": "the item is foreign",
    "blind": "the usable sensors cannot tell the class",
    "untrained": "nothing is learned yet",
}


def print_explanation(found: Mapping[str, Any]) -> None:
    console = Console(highlight=False)

    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style), soft_wrap=True)

    chances, best = found["proba"], found["prediction"]
    say("No prediction." if best is None else f"Prediction: {label_text(best)}, with {chances[best]:.1%}.", "bold")
    decision = "none" if found["decision"] is None else label_text(found["decision"])
    say(f"Decision: {decision}, since {_REASONS[found['reason']]}.", "bold")
    if found["revision"] is not None:
        say(f"Line: {found['line']}. Revision: {found['revision']}.")
    if found["novelty"] is not None:
        foreign = " It counts as foreign." * found["foreign"]
        say(f"Novelty: it is odder than {found['novelty']:.1%} of the learned readings.{foreign}")
    for title, key in (("Missing", "missing"), ("Unknown to the model", "unknown")):
        if found[key]:
            say(f"{title}: {listed(found[key])}.")
    if found["unused"]:
        say(f"Not used: {listed([f'{name} ({why})' for name, why in found['unused'].items()])}.")

    rows = [
        (label_text(label), f"{chance:.1%}") for label, chance in sorted(chances.items(), key=lambda pair: -pair[1])
    ]
    show_table(console, "Classes", ("class", "probability"), rows)
    costs = sorted(found["expected_costs"].items(), key=lambda pair: pair[1])
    show_table(console, "Actions", ("action", "expected cost"), [(label_text(a), f"{cost:.4g}") for a, cost in costs])
    if (rival := found["against"]) is not None:
        pair = best, rival
        title = f"Evidence for {label_text(best)} (+) against {label_text(rival)} (-), in log-odds"
        headings = "feature", "value", *(f"mean of {label_text(label)}" for label in pair), "alone", "given the others"
        show_table(console, title, headings, [_evidence(each, pair) for each in found["evidence"]])
        say(f"With all features: {signed(found['log_odds'])}. With none: {signed(found['prior_log_odds'])}.")
    views = sorted((each for each in found["views"] if each["trust"] >= _LEAST_TRUST), key=lambda each: -each["trust"])
    trusted = [(each["view"], f"{each['trust']:.0%}", label_text(each["favours"])) for each in views]
    show_table(console, "Views", ("view", "trust", "favours"), trusted)


def _evidence(each: Mapping[str, Any], pair: tuple[Any, Any]) -> tuple[str, ...]:
    value = str(each["value"]) + ("" if each["corrected"] is None else f", corrected to {each['corrected']:.5g}")
    means = (f"{each['means'][label]:.5g}" if label in each["means"] else "" for label in pair)
    return str(each["feature"]), value, *means, signed(each["alone"]), signed(each["log_odds"])
