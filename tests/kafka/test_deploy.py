"""The alerts for a crash loop, and the image's choice of kernels. None of this needs a broker."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.kafka.conftest import unavailable

DEPLOY = Path(__file__).parents[2] / "deploy"


def pod_labels():
    """As Prometheus's usual job for annotated pods maps them."""
    stateful_set, _ = yaml.safe_load_all((DEPLOY / "kubernetes" / "worker.yaml").read_text())
    labels = stateful_set["spec"]["template"]["metadata"]["labels"]
    return "".join(f',{re.sub("[./]", "_", name)}="{value}"' for name, value in labels.items())


@pytest.mark.parametrize(
    ("labels", "up", "ready", "other_worker", "alerts"),
    [
        (pod_labels(), "0x20", None, True, ["StreambayesDown"]),
        ("", "1x5 0x15", "1x5 stale", True, ["StreambayesDown"]),
        ("", "0x20", None, False, ["StreambayesAbsent"]),
        ("", "1 0 " * 10, "1 stale " * 10, True, ["StreambayesRestarting"]),
        ("", "0x20", None, True, []),
        (pod_labels(), "1x9 0 1x10", "1x9 stale 1x10", False, []),
    ],
    ids=["never up", "no pod labels", "never scraped", "up between crashes", "another program", "one restart"],
)
def test_a_crash_loop_fires_an_alert_under_any_job_name(tmp_path, labels, up, ready, other_worker, alerts):
    if not shutil.which("promtool"):
        unavailable("needs promtool: install prometheus")
    target = f'{{job="kubernetes-pods",instance="a"{labels}}}'
    series = {f"up{target}": up, f"streambayes_ready{target}": ready}
    series['streambayes_ready{job="kubernetes-pods",instance="b"}'] = other_worker and "1x20"
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "18m",
        "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts],
    }
    inputs = [{"series": name, "values": values.strip()} for name, values in series.items() if values]
    case = {"interval": "1m", "input_series": inputs, "promql_expr_test": [firing]}
    (tmp_path / "case.yml").write_text(
        yaml.safe_dump({"rule_files": [str(DEPLOY / "prometheus-rules.yml")], "tests": [case]})
    )
    done = subprocess.run(["promtool", "test", "rules", tmp_path / "case.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("supported", "level"), [("234", "x86-64-v4"), ("23", "x86-64-v3"), ("2", "generic"), ("", "generic")]
)
def test_the_image_starts_with_the_best_kernels_that_the_processor_runs(tmp_path, supported, level):
    def program(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    def loader_supports(numbers):
        lines = [f"  x86-64-v{n}{' (supported, searched)' * (n in numbers)}" for n in "432"]
        program("ld.so", "\n".join(f"echo '{line}'" for line in lines))

    def run(script):
        environment = {"PATH": f"{tmp_path}:{os.defpath}", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([tmp_path / script], env=environment, text=True)

    for script in DEPLOY.glob("*.sh"):
        shutil.copy(script, tmp_path)
    loader_supports("234")
    program("streambayes", 'mkdir -p "$NUMBA_CACHE_DIR"; echo "$NUMBA_CPU_NAME" > "$NUMBA_CACHE_DIR/built"')
    run("compile-kernels.sh")
    loader_supports(supported)
    program("streambayes", 'echo "$NUMBA_CPU_NAME" "[${NUMBA_CPU_FEATURES-unset}]"; cat "$NUMBA_CACHE_DIR/built"')
    assert run("entrypoint.sh").split() == [level, "[]", level]
