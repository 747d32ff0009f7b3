"""Render a profile's report as a self-contained HTML page."""

from __future__ import annotations

import os
from pathlib import Path

from hdloom.support.atomic_write import write_atomically
from hdloom.support.optional_dependencies import explain_missing_extras
from hdloom.taste.history.tasting import DISLIKED, LIKED
from hdloom.taste.ranking.explanation import explain
from hdloom.taste.ranking.profile import Profile
from hdloom.taste.ranking.ranking import get_ranking_warning, recommend
from hdloom.taste.report.pca import PcaProjection

_TEMPLATE_PATH = Path(__file__).with_name("page.html")


def save_page(profile: Profile, path: str | os.PathLike[str], top: int = 10) -> None:
    """Write a self-contained HTML report to `path`. Requires the `plot` extra.

    The page has a 3D PCA plot of the catalogue and the prototype trajectories, and the `top`
    recommendations with their explanations.
    """
    with explain_missing_extras():
        import jinja2

        from hdloom.taste.report.figure import VERDICT_COLOURS, render_figure

    catalogue = profile.catalogue
    explanations = [explain(profile, recommendation.id) for recommendation in recommend(profile, top)]
    row_indices = [catalogue.records.find_row(explanation.id) for explanation in explanations]
    colour_groups = [catalogue.records.colour_groups[row_index] for row_index in row_indices]
    projection = PcaProjection.from_catalogue(catalogue)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(_TEMPLATE_PATH.read_text(encoding="utf-8")).render(
        record_noun=catalogue.schema.name,
        record_count=len(catalogue),
        plotted_count=len(projection.row_indices),
        dim=catalogue.schema.dim,
        explained_variance=projection.explained_variance_ratios.sum(),
        tasting_count=len(profile.tastings),
        like_weight=profile.compute_total_weight(LIKED),
        dislike_weight=profile.compute_total_weight(DISLIKED),
        penalty=profile.rule.penalty,
        warning=get_ranking_warning(profile),
        recommendations=zip(explanations, colour_groups, strict=True),
        colours=VERDICT_COLOURS,
        figure=render_figure(profile, projection, row_indices),
    )
    write_atomically(path, page.encode())
