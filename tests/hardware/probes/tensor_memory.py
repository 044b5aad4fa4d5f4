"""tcgen05. Each probe also has a host reference, which says what it should give."""

import random
from collections.abc import Iterator
from functools import partial

from tests.support.gpu import Gpu

from . import tensor_memory_moves, tensor_memory_products
from .probe import Probe
from .tensor_memory_frame import Experiment, Recipe

SM100 = [*tensor_memory_moves.recipes(), *tensor_memory_products.recipes()]
SM103 = [*tensor_memory_moves.sm103_recipes(), *tensor_memory_products.sm103_recipes()]


def set_up(recipe: Recipe) -> Experiment:
    name, make = recipe
    return make(random.Random(name))


def run(recipe: Recipe, gpu: Gpu) -> bytes:
    return set_up(recipe).run(gpu)


def probes() -> Iterator[Probe]:
    return (Probe(recipe[0], partial(run, recipe)) for recipe in SM100 + SM103)


def main() -> None:
    """Prints each probe that differs from its reference, with the first word that does."""
    gpu = Gpu()
    recipes = SM103 if gpu.capability() == 103 else SM100
    for recipe in recipes:
        experiment = set_up(recipe)
        got, wanted = (
            memoryview(each).cast("I") for each in (experiment.run(gpu), experiment.expected())
        )
        if got != wanted:
            index = next(i for i, word in enumerate(wanted) if got[i] != word)
            lane, column = divmod(index, len(experiment.after[0][0]))
            place = f"{recipe[0]}: lane {lane}, column {column}"
            print(f"{place} is {got[index]:#x}, not {wanted[index]:#x}")
    print(f"{len(recipes)} probes")


if __name__ == "__main__":
    main()
