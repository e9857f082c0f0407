"""The commands and their help. The work is in analyses.py, which is imported when one runs."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from .. import __version__
from .options import Files, Labels, Output, Overwrite, Study, Work, with_shared_options
from .output import check_output, first_free

Method = StrEnum("Method", ["peeling", "spectral"])
Exchange = StrEnum("Exchange", ["auto", "permute", "flip"])
Alternative = StrEnum("Alternative", ["two-sided", "greater", "less"])

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)


def _analyses(output: Output) -> Any:
    """Check the output folder while that is still immediate, then import the rest."""
    check_output(output.out, output.overwrite)
    from . import analyses

    return analyses


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the brain circuit that goes with a diagnosis or a score. Start with: demo."""


@app.command()
@with_shared_options
def demo(
    work: Work,
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Default: nilearn_sblr_demo, then _2, _3, ...")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Run both methods on a simulated cohort, offline."""
    default = Path("nilearn_sblr_demo")
    output = Output(out or (default if overwrite else first_free(default)), overwrite)
    _analyses(output).demo(output, work)


@app.command()
@with_shared_options
def sicers(
    files: Files,
    study: Study,
    labels: Labels,
    output: Output,
    work: Work,
    one_sample: Annotated[
        bool, Option("--one-sample", help="Test the edges against zero, without a target.")
    ] = False,
    n_perm: Annotated[int, Option(help="Permutations.")] = 1000,
    significance: Annotated[float, Option(help="The family-wise error rate.")] = 0.05,
    method: Annotated[Method, Option(help="spectral is the paper's, and slower.")] = Method.peeling,
    alternative: Annotated[
        Alternative, Option(help="greater: higher in the last of --levels, or with the score.")
    ] = Alternative["two-sided"],
    exchange: Annotated[
        Exchange, Option(help="Within --groups, permute labels (sites) or flip signs (subjects).")
    ] = Exchange.auto,
) -> None:
    """Test which subnetworks differ between groups or go with a score.

    Example: nilearn-sblr sicers derivatives/ --participants participants.tsv --target group
    --confounds age sex site --atlas desikan_killiany --out results/
    """
    if one_sample == (study.target is not None):
        raise ValueError("Give either --target COLUMN or --one-sample.")
    _analyses(output).sicers(
        *(files, study, labels, output, work),
        n_perm=n_perm,
        significance=significance,
        method=method.value,
        alternative=alternative.value,
        exchange=exchange.value,
    )


@app.command()
@with_shared_options
def sblr(
    files: Files,
    study: Study,
    labels: Labels,
    output: Output,
    work: Work,
    single_fit: Annotated[
        bool, Option("--single-fit", help="One cross-validated fit, without stability selection.")
    ] = False,
    n_components: Annotated[int, Option(min=1, help="The most cliques in a model.")] = 10,
    n_resamples: Annotated[int, Option(min=2, help="Splits of stability selection.")] = 30,
    n_perm: Annotated[
        int, Option(min=0, help="Permutations for a p-value of the held-out score.")
    ] = 0,
) -> None:
    """Find stable cliques that predict a diagnosis or a score."""
    _require_target(study)
    if single_fit and n_perm:
        raise ValueError("--n-perm tests stability selection's score. Leave out --single-fit.")
    stability = None if single_fit else {"n_resamples": n_resamples, "n_perm": n_perm}
    _analyses(output).sblr(files, study, labels, output, work, n_components, stability)


@app.command()
@with_shared_options
def compare(
    files: Files,
    study: Study,
    labels: Labels,
    output: Output,
    work: Work,
    cv: Annotated[int, Option(min=2, help="Folds.")] = 5,
) -> None:
    """Score SBLR and the predictive baselines on the same folds."""
    _require_target(study)
    _analyses(output).compare(files, study, labels, output, work, cv)


@app.command()
@with_shared_options
def predict(
    model: Annotated[Path, Argument(help="The folder that sblr wrote, or its model.npz.")],
    files: Files,
    output: Output,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The known outcome, to score the predictions.")
    ] = None,
) -> None:
    """Apply a saved model to another cohort.

    The model's confounds are taken from --participants. --fisher-z and --log default to what was
    done in training.
    """
    _analyses(output).predict(model, files, output, target)


def _require_target(study: Study) -> None:
    if study.target is None:
        raise ValueError("Give --target COLUMN: the participants table's diagnosis or score.")
