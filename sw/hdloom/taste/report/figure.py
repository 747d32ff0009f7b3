"""The 3D scatter plot of a catalogue and a profile."""

from __future__ import annotations

import html
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from hdloom.taste.history.tasting import DISLIKED, LIKED
from hdloom.taste.ranking.profile import Profile
from hdloom.taste.report.pca import PcaProjection

VERDICT_COLOURS = {LIKED: "#0b6fb8", DISLIKED: "#c8372d"}
_PALETTE = qualitative.Vivid[:-1]
_UNGROUPED_COLOUR = "#b5b5b5"
# Overrides the palette for groups whose name implies a colour, such as green tea.
_COLOUR_BY_GROUP = {
    "green": "#4a9c4f",
    "black": "#3a2c28",
    "white": "#c3bba8",
    "yellow": "#e6c619",
    "red": "#a3233a",
    "oolong": "#e08a2e",
}


def render_figure(profile: Profile, projection: PcaProjection, recommended_indices: Sequence[int]) -> str:
    """Return the plot as an HTML fragment. It embeds plotly.js, so it works offline."""
    traces = [
        *_build_record_traces(profile, projection, recommended_indices),
        *_build_prototype_traces(profile, projection),
    ]
    scene = {
        f"{axis}axis": {
            "title": {"text": f"PC{number} ({ratio:.0%})"},
            "showticklabels": False,
            "showspikes": False,
        }
        for number, (axis, ratio) in enumerate(
            zip("xyz", projection.explained_variance_ratios, strict=True), 1
        )
    }
    # The camera is elevated because PC1 and PC2 explain the most variance. All three axis titles are visible.
    camera = {"eye": {"x": 0.75, "y": 1.25, "z": 1.35}, "center": {"x": 0, "y": 0, "z": -0.2}}
    layout = {
        "template": "plotly_white",
        "scene": {**scene, "aspectmode": "cube", "camera": camera},
        "margin": dict.fromkeys("lrtb", 0),
        "legend": {"orientation": "h", "itemsizing": "constant", "y": 1, "yanchor": "bottom"},
    }
    options = {"displaylogo": False, "responsive": True, "displayModeBar": False}
    return go.Figure(traces, layout).to_html(options, include_plotlyjs=True, full_html=False, div_id="plot")


def _build_record_traces(
    profile: Profile, projection: PcaProjection, recommended_indices: Sequence[int]
) -> Iterator[Any]:
    catalogue, records = profile.catalogue, profile.catalogue.records

    def plot_records(name: str, row_indices: Sequence[int], **style: Any) -> Any:
        titles = [records.titles[index] for index in row_indices]
        return _build_trace(name, projection.project_records(catalogue, row_indices), titles, **style)

    plotted_indices = sorted({*projection.row_indices.tolist(), *recommended_indices})
    group_sizes = Counter(filter(None, (records.colour_groups[index] for index in plotted_indices)))
    groups = [group for group, _ in group_sizes.most_common(len(_PALETTE))]
    marker_size = 3.5 if len(plotted_indices) < 500 else 2.5
    for group, colour in zip(groups, _PALETTE, strict=False):
        group_indices = [index for index in plotted_indices if records.colour_groups[index] == group]
        marker = {"size": marker_size, "color": _COLOUR_BY_GROUP.get(group, colour)}
        yield plot_records(group, group_indices, marker=marker)
    ungrouped_indices = [index for index in plotted_indices if records.colour_groups[index] not in groups]
    marker = {"size": marker_size, "color": _UNGROUPED_COLOUR}
    yield plot_records("other" if groups else "catalogue", ungrouped_indices, marker=marker)
    for verdict, colour in VERDICT_COLOURS.items():
        indexed_tastings = zip(profile.row_indices, profile.tastings, strict=True)
        rated_indices = sorted({index for index, tasting in indexed_tastings if tasting.verdict == verdict})
        yield plot_records(
            verdict, rated_indices, marker={"size": 8, "color": colour, "symbol": "circle-open"}
        )
    ranks = [str(rank) for rank in range(1, len(recommended_indices) + 1)]
    marker = {"size": 7, "color": "#111111", "symbol": "square-open"}
    yield plot_records("recommended", recommended_indices, mode="markers+text", text=ranks, marker=marker)


def _build_prototype_traces(profile: Profile, projection: PcaProjection) -> Iterator[Any]:
    titles = profile.catalogue.records.titles
    for verdict, trajectory in projection.compute_trajectories(profile).items():
        colour = VERDICT_COLOURS[verdict]
        yield _build_trace(
            f"{verdict}: path",
            [*trajectory.values()],
            [f"after tasting {number}: {titles[profile.row_indices[number - 1]]}" for number in trajectory],
            mode="lines+markers",
            line={"color": colour, "width": 4},
            marker={"size": 2.5, "color": colour},
        )
        prototypes = profile.prototypes[verdict]
        yield _build_trace(
            f"{verdict}: prototype",
            [projection.project_vectors(prototype.vector / prototype.norm) for prototype in prototypes],
            [f"{len(prototype.tasting_indices):,} tastings" for prototype in prototypes],
            marker={"size": 9, "color": colour, "symbol": "diamond"},
        )


def _build_trace(name: str, points: Any, labels: Sequence[str], mode: str = "markers", **style: Any) -> Any:
    x, y, z = np.reshape(points, (-1, 3)).round(4).T.tolist()
    hover_texts = [*map(_escape_label, labels)]
    return go.Scatter3d(
        x=x,
        y=y,
        z=z,
        name=_escape_label(name),
        hovertext=hover_texts,
        hoverinfo="text+name",
        mode=mode,
        **style,
    )


def _escape_label(text: str) -> str:
    """Escape HTML tags, which Plotly interprets in labels."""
    return html.escape(text, quote=False)
