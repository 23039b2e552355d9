"""What the customers of a made-up shop search for."""

import numpy as np
import polars as pl

from upwell.arrays import Array

_THINGS = """armchair, backpack, bath mat, bed sheets, bike lock, bird feeder, blanket, blender, bookcase, boots,
candles, carpet, coat rack, coffee beans, coffee table, curtains, cushion, cutting board, desk, desk lamp, doormat,
drill, duvet, extension cord, fan, flower pot, frying pan, garden hose, gloves, hair dryer, hammock, headphones,
ironing board, jacket, kettle, keyboard, kitchen knife, ladder, laundry basket, light bulb, lunch box, mattress,
microwave, mirror, mug, notebook, office chair, paint brush, picture frame, pillow, printer, radio, rain coat, rug,
running shoes, saucepan, scarf, scissors, screwdriver, shelf, shower curtain, sleeping bag, slippers, socks, sofa,
speaker, suitcase, sunglasses, teapot, tent, toaster, toolbox, toothbrush, towel, umbrella, vacuum cleaner, vase,
wall clock, wallet, wardrobe, water bottle, wheelbarrow, wine glasses, yoga mat"""
_QUALITIES = """black, white, red, blue, green, grey, small, large, wooden, steel, cotton, leather, cheap, folding,
portable, vintage, kids, outdoor, electric, waterproof, bamboo, ceramic, round, striped, travel, luxury"""
_NOVELTIES = """pizza oven, sunrise alarm, cold brew maker, smart ring, ice bath, matcha whisk, walking pad,
heated vest, star projector, sourdough kit, pickleball paddle, label maker, mushroom grow box, snow cone machine,
hydroponic tower, neck massager, retro console, solar charger, bread proofer, weighted hoop, milk frother,
dumpling press, film scanner, paddle board, pottery wheel, bubble tea set, metal detector, ring light"""
_ASKS = ("price", "review", "sale", "uk", "best", "buy")
_ONSETS, _VOWELS = list("bdfgklmnprstvz") + ["br", "kl", "st", "tr"], list("aeiou")  # noqa: RUF005


def _split(text: str) -> list[str]:
    return [" ".join(entry.split()) for entry in text.split(",")]


def made_up_names(count: int, rng: np.random.Generator) -> list[str]:
    """Distinct words that can be pronounced and mean nothing."""
    names: dict[str, None] = {}
    while len(names) < count:
        onsets, vowels = rng.choice(_ONSETS, (count, 4)), rng.choice(_VOWELS, (count, 3))
        names |= dict.fromkeys(
            "".join([a, x, b, y, c, z, d[0]]) for (a, b, c, d), (x, y, z) in zip(onsets, vowels, strict=True)
        )
    return list(names)[:count]


def everyday_queries(count: int, brands: list[str], rng: np.random.Generator) -> pl.Series:
    """Searches drawn from a long tail that never changes: a thing, often with a quality or a brand."""

    def draw(words: list[str], chance: float) -> pl.Series:
        weights = 1 / (np.arange(len(words)) + 3)
        chosen = pl.Series(rng.permutation(words)).gather(rng.choice(len(words), count, p=weights / weights.sum()))
        return chosen.set(pl.Series(rng.random(count) >= chance), None)

    parts = [draw(brands, 0.2), draw(_split(_QUALITIES), 0.35), draw(_split(_THINGS), 1)]
    return pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True)).to_series()


def new_products(names: list[str], rng: np.random.Generator) -> list[list[str]]:
    """For each name, the ways in which people ask for a product of that name, the commonest first."""
    novelties = rng.permutation(_split(_NOVELTIES))
    products = []
    for index, name in enumerate(names):
        # Once the novelties are used up, a product goes by its name alone.
        full = f"{name} {novelties[index]}" if index < len(novelties) else name
        first, second = rng.choice(_ASKS, 2, replace=False)
        products.append([full, f"{full} {first}", f"{second} {full}"])
    return products


def mistyped(queries: pl.Series, share: float, rng: np.random.Generator) -> pl.Series:
    """Some queries with a letter dropped, doubled or swapped with the next; others with a capital."""
    at = pl.Series(1 + rng.random(len(queries)) * (queries.str.len_chars().to_numpy() - 2)).cast(pl.Int64)
    query, slip = pl.col("query"), pl.Series(rng.random(len(queries)) * 3 / share).floor()
    head, letter, following, rest = (
        query.str.head(at),
        *(query.str.slice(at + step, 1) for step in (0, 1)),
        query.str.slice(at + 2),
    )
    typed = (
        pl.when(slip == 0).then(head + following + rest)
        .when(slip == 1).then(head + letter + letter + following + rest)
        .when(slip == 2).then(head + following + letter + rest)
        .when(pl.Series(rng.random(len(queries)) < 0.1)).then(query.str.head(1).str.to_uppercase() + query.str.slice(1))
        .otherwise(query)
    )  # fmt: skip
    return queries.to_frame("query").select(typed).to_series()


def pick(wordings: list[str], count: int, rng: np.random.Generator) -> Array:
    return rng.choice(wordings, count, p=[0.7, 0.18, 0.12])
