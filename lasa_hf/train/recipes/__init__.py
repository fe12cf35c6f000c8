"""Ways to train, one file each."""

from ...tasks import Task
from ..options import Options
from .base import Recipe
from .entities import EntityRecipe
from .few_labels import FewLabelsRecipe
from .frozen import Frozen
from .lora import Lora
from .standard import Standard
from .training_on import TrainingOn

# Each that applies changes what it must of those before it.
RECIPES: tuple[type[Recipe], ...] = (Standard, EntityRecipe, FewLabelsRecipe, TrainingOn, Frozen, Lora)


def choose_recipes(task: Task, options: Options) -> list[Recipe]:
    return [recipe(task, options) for recipe in RECIPES if recipe.applies(task, options)]
