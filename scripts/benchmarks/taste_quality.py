"""Measure ranking quality: on MovieLens against baselines, and on the article's teas across seeds.

    scripts/run python scripts/benchmarks/taste_quality.py DATA_DIRECTORY

DATA_DIRECTORY holds movielens/ (GroupLens' ml-latest-small, by Harper and Konstan) and, optionally, tea/
(teas.json, tastings.csv and published-rankings.json, from Prashanth Rao's tea-hypervectors).
"""

import csv
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
from data_sets import data_directory_argument
from markdown_table import print_table_header, print_table_row
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from hdloom import taste
from hdloom.taste import Field, Profile, Schema, ScoringRule, Tasting

TOP_K = 10
HELD_OUT_LIKE_COUNT = 5
MIN_HISTORY_LIKES = 5  # remaining in a user's history after the hold-out
SEED_COUNT = 20
FILM_SCHEMA = Schema(
    name="film",
    fields=(Field("genres", "tags"), Field("year", "number", range=(1920, 2020)), Field("tags", "tags")),
)
# Candidate values of each extension's parameter. The best on the validation split is used.
EXTENSION_GRIDS = {
    "half_life": (5, 20, 80),
    "prototypes": (2, 4),
    "confidence": (2, 20),
    "pair": (0.5, 2),
    "diversity": (0.1, 0.3),
}

Rankings = Iterable[list[str]]


@dataclass(frozen=True)
class Split:
    """Film records, with each user's training history and held-out liked film IDs."""

    films: list[dict]
    histories: dict[str, list[Tasting]]
    held_out: dict[str, set[str]]

    @classmethod
    def from_ratings(cls, directory: Path, ratings: dict[str, list[Tasting]]) -> Split:
        """Hold out each user's last five likes, and end the history before the first of them.

        A user's tags are included only for the films in that history.
        """
        histories, held_out = {}, {}
        for user, tastings in ratings.items():
            like_indices = [index for index, tasting in enumerate(tastings) if tasting.verdict == "liked"]
            if len(like_indices) >= HELD_OUT_LIKE_COUNT + MIN_HISTORY_LIKES:
                histories[user] = tastings[: like_indices[-HELD_OUT_LIKE_COUNT]]
                held_out[user] = {tastings[index].record for index in like_indices[-HELD_OUT_LIKE_COUNT:]}
        rated_pairs = {(user, tasting.record) for user, tastings in histories.items() for tasting in tastings}
        tags = defaultdict(set)
        for csv_row in read_csv(directory / "tags.csv"):
            if (csv_row["userId"], csv_row["movieId"]) in rated_pairs:
                tags[csv_row["movieId"]].add(csv_row["tag"].lower())
        films = [
            {
                "id": csv_row["movieId"],
                "title": csv_row["title"],
                "genres": [genre for genre in csv_row["genres"].split("|") if genre != "(no genres listed)"],
                "year": next(iter(re.findall(r"\((\d{4})\)\s*$", csv_row["title"])), ""),
                "tags": sorted(tags[csv_row["movieId"]]),
            }
            for csv_row in read_csv(directory / "movies.csv")
        ]
        return cls(films, histories, held_out)

    def compute_metrics(self, rankings: Rankings) -> np.ndarray:
        """Return each user's hit (0 or 1) and NDCG, shape `(user_count, 2)`."""
        discounts = 1 / np.log2(np.arange(TOP_K) + 2)
        pairs = zip(rankings, self.held_out.values(), strict=True)
        hits = np.array([[film in relevant for film in ranking] for ranking, relevant in pairs])
        return np.c_[hits.any(axis=1), hits @ discounts / discounts[:HELD_OUT_LIKE_COUNT].sum()]

    def rank_unrated_films(self, score_films: Callable[[list[Tasting]], np.ndarray]) -> Rankings:
        """Yield each user's `TOP_K` unrated film IDs. `score_films` maps a history to one score per film."""
        for history in self.histories.values():
            rated_ids = {tasting.record for tasting in history}
            order = np.argsort(-score_films(history), kind="stable")[: TOP_K + len(rated_ids)]
            ranked_ids = (self.films[index]["id"] for index in order)
            yield [film_id for film_id in ranked_ids if film_id not in rated_ids][:TOP_K]


def read_csv(path: Path) -> list[dict[str, str]]:
    """Return the rows shuffled, so that ties are not broken by film ID, which correlates with popularity."""
    if not path.is_file():
        raise click.ClickException(
            f"{path} is missing: extract GroupLens' ml-latest-small into its directory"
        )
    with path.open(encoding="utf-8", newline="") as file:
        csv_rows = list(csv.DictReader(file))
    random.Random(0).shuffle(csv_rows)
    return csv_rows


def read_ratings(directory: Path) -> dict[str, list[Tasting]]:
    """Return each user's ratings as tastings, in chronological order."""
    ratings = defaultdict(list)
    for csv_row in sorted(
        read_csv(directory / "ratings.csv"),
        key=lambda csv_row: (int(csv_row["userId"]), int(csv_row["timestamp"])),
    ):
        stars = float(csv_row["rating"])
        verdict = "liked" if stars >= 4 else "disliked" if stars <= 2 else "neutral"
        ratings[csv_row["userId"]].append(
            Tasting(csv_row["movieId"], verdict, 2 if stars == 5 or stars <= 1 else 1)
        )
    return ratings


def rank_randomly(split: Split) -> Rankings:
    """Rank films in random order."""
    rng = np.random.default_rng(0)
    return split.rank_unrated_films(lambda _: rng.random(len(split.films)))


def rank_by_popularity(split: Split) -> Rankings:
    """Rank films by their number of likes in all histories."""
    like_counts = Counter(
        tasting.record
        for history in split.histories.values()
        for tasting in history
        if tasting.verdict == "liked"
    )
    counts = np.array([like_counts[film["id"]] for film in split.films])
    return split.rank_unrated_films(lambda _: counts)


def rank_by_tf_idf(split: Split) -> Rankings:
    """Rank films by the article's rule on TF-IDF vectors of the same fields, with the year as a decade."""

    def extract_terms(film: dict) -> list[str]:
        return [*film["genres"], *(f"tag {tag}" for tag in film["tags"]), f"decade {film['year'][:3]}"]

    vectors = TfidfVectorizer(analyzer=extract_terms).fit_transform(split.films)
    row_indices = {film["id"]: index for index, film in enumerate(split.films)}

    def score_films(history: list[Tasting]) -> np.ndarray:
        rating_weights = [
            [tasting.strength * (tasting.verdict == verdict) for tasting in history]
            for verdict in ("liked", "disliked")
        ]
        liked, disliked = normalize(
            np.array(rating_weights) @ vectors[[row_indices[tasting.record] for tasting in history]]
        )
        return vectors @ (liked - ScoringRule().penalty * disliked)

    return split.rank_unrated_films(score_films)


def rank_by_prototypes(split: Split, catalogue: taste.Catalogue, schema: Schema) -> Rankings:
    """Rank films with hdloom's recommender, configured by `schema`."""
    catalogue = catalogue.replace_schema(schema)
    profiles = (Profile(catalogue, history) for history in split.histories.values())
    return (
        [recommendation.id for recommendation in ranking]
        for ranking in taste.recommend_for_profiles(profiles, TOP_K)
    )


def make_extended_schema(extension: str, value: float) -> Schema:
    """Return the film schema with the parameter of one `extension` set to `value`."""
    if extension == "pair":
        return FILM_SCHEMA.add_pair_field("genres", "year", value)
    return replace(FILM_SCHEMA, rule=ScoringRule(**{extension: value}))


def report_films(directory: Path) -> None:
    """Print the hit rate and NDCG on MovieLens of the baselines, the article's rule and each extension."""
    test = Split.from_ratings(directory, read_ratings(directory))
    validation = Split.from_ratings(directory, test.histories)
    catalogue, validation_catalogue = (
        taste.encode_catalogue(split.films, FILM_SCHEMA) for split in (test, validation)
    )
    title = f"{len(test.films):,} films, {len(test.histories)} users. ± is a 95% interval over users."
    print_table_header(
        title, "Method", f"Hit rate at {TOP_K}", f"NDCG at {TOP_K}", "NDCG minus the article's"
    )
    article_metrics = test.compute_metrics(rank_by_prototypes(test, catalogue, FILM_SCHEMA))

    def report_method(name: str, results: np.ndarray) -> None:
        columns = np.c_[results, results[:, 1] - article_metrics[:, 1]]
        hit_rate, ndcg, gain = zip(
            columns.mean(axis=0), 1.96 * columns.std(axis=0) / len(columns) ** 0.5, strict=True
        )
        print_table_row(
            name,
            "{:.1%} ± {:.1%}".format(*hit_rate),
            "{:.4f} ± {:.4f}".format(*ndcg),
            "{:+.4f} ± {:.4f}".format(*gain),
        )

    for name, baseline in (
        ("Random", rank_randomly),
        ("Popularity", rank_by_popularity),
        ("TF-IDF cosine", rank_by_tf_idf),
    ):
        report_method(name, test.compute_metrics(baseline(test)))
    report_method("The article's rule", article_metrics)
    for extension, candidate_values in EXTENSION_GRIDS.items():
        candidate_rankings = (
            rank_by_prototypes(validation, validation_catalogue, make_extended_schema(extension, value))
            for value in candidate_values
        )
        best_value = candidate_values[
            np.argmax([validation.compute_metrics(rankings)[:, 1].mean() for rankings in candidate_rankings])
        ]
        report_method(
            f"{extension} {best_value}",
            test.compute_metrics(
                rank_by_prototypes(test, catalogue, make_extended_schema(extension, best_value))
            ),
        )
    tuned_schema = taste.tune_schema(
        Profile(catalogue, history) for history in test.histories.values()
    ).schema
    weights = ", ".join(f"{field.name} {field.weight:.2g}" for field in tuned_schema.fields)
    report_method(
        f"tuned: λ {tuned_schema.rule.penalty}, {weights}",
        test.compute_metrics(rank_by_prototypes(test, catalogue, tuned_schema)),
    )


def report_teas(directory: Path) -> None:
    """Print how hdloom ranks the article's published recommendations, across seeds."""
    stages = json.loads((directory / "published-rankings.json").read_bytes())
    ranks = np.zeros((SEED_COUNT, len(stages), 3), int)
    for seed in range(SEED_COUNT):
        catalogue = taste.encode_catalogue(
            directory / "teas.json", replace(taste.TEA_SCHEMA, seed=seed), progress=True
        )
        tastings = taste.read_profile(directory / "tastings.csv", catalogue).tastings
        for stage_index, stage in enumerate(stages):
            ranking = taste.recommend(Profile(catalogue, tastings[: stage["sequence"]]), len(catalogue))
            ranked_ids = [recommendation.id for recommendation in ranking]
            ranks[seed, stage_index] = [
                ranked_ids.index(entry["tea_id"]) + 1 for entry in stage["recommendations"]
            ]
    print_table_header(
        "The article's teas",
        "Tastings",
        "Our ranks of the author's top 3",
        f"Of {SEED_COUNT} seeds: same top 1",
        "All in our top 5",
    )
    for stage, stage_ranks in zip(stages, ranks.swapaxes(0, 1), strict=True):
        top_one_count, top_five_count = (stage_ranks[:, 0] == 1).sum(), (stage_ranks.max(axis=1) <= 5).sum()
        print_table_row(stage["sequence"], ", ".join(map(str, stage_ranks[0])), top_one_count, top_five_count)


@click.command(help=__doc__)
@data_directory_argument
def main(data_directory: Path) -> None:
    """Print the MovieLens table and, if its files exist, the tea table."""
    report_films(data_directory / "movielens")
    if (data_directory / "tea").is_dir():
        report_teas(data_directory / "tea")


if __name__ == "__main__":
    main()
