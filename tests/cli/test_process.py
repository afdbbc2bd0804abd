"""What only a real process shows: imports, pipes, signals and the shell."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

STARCAST = [sys.executable, "-m", "starcast"]


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "starcast", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_nothing_heavy():
    assert not imported_by("fit", "--help") & {"numpy", "polars", "numba", "markdown_it"}


def test_predicting_imports_no_optional_library(city_model_file, city_folder):
    imported = imported_by("predict", city_model_file, city_folder / "test")
    assert "polars" in imported
    assert not imported & {"pandas", "sklearn", "pyarrow", "lightgbm", "ray", "fastapi"}


def test_fitting_imports_no_optional_library(city_folder, tmp_path):
    imported = imported_by("fit", city_folder, "-o", tmp_path / "model")
    assert "lightgbm" in imported
    assert not imported & {"pandas.core", "sklearn.base", "pyarrow.lib", "scipy.stats", "ray"}


def test_the_installed_program_tells_its_version():
    told = subprocess.check_output([Path(sys.executable).with_name("starcast"), "--version"])
    assert told.startswith(b"starcast 0.")


def test_a_closed_pipe_ends_it_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    for command in ["completion", "bash"], ["models", "means"]:
        done = subprocess.run([*STARCAST, *command], stdout=writing, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr) == (141, b"")
    os.close(writing)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_draft_and_no_traceback(tmp_path, sent):
    command = [
        *STARCAST,
        "generate",
        "--ratings",
        "9000000",
        "--user-count",
        "9000",
        "-o",
        tmp_path,
    ]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not list(tmp_path.rglob("*.json")):
            time.sleep(0.01)
        process.send_signal(sent)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + sent
    assert not list(tmp_path.iterdir())


def test_bash_completes_commands_and_options(cli):
    script = cli("completion bash").out
    ask = """
        COMP_WORDS=(starcast "$@"); COMP_CWORD=$#
        $(complete -p starcast | sed 's/.*-F \\([^ ]*\\).*/\\1/'); echo "${COMPREPLY[@]}"
    """
    for typed, offered in (["recom"], "recommend"), (["fit", "--rating-"], "--rating-column"):
        answer = subprocess.check_output(["bash", "-c", script + ask, "bash", *typed], text=True)
        assert answer.strip() == offered


def test_pairs_may_come_through_a_pipe_and_no_row_is_lost_unnoticed(city_model_file, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    command = [sys.executable, "-u", "-m", "starcast", "predict", city_model_file, "-"]
    pairs = b"user,item\n" + b"u1,b1\n" * 90_000
    with (tmp_path / "out.csv").open("wb") as out:
        done = subprocess.run(
            command, input=pairs, stdout=out, stderr=subprocess.PIPE, preexec_fn=small_disk
        )
    assert (tmp_path / "out.csv").read_text().startswith("user,item,prediction,segment\nu1,b1,")
    assert done.returncode == 2
    assert b"Cannot write the output" in done.stderr
