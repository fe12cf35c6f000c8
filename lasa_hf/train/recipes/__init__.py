"""Ways to train: a folder each, or a module where that is enough.

Each has a `Recipe` and a function `propose(plan, config)`. That gets a draft with the standard recipe and the config
of the model to start from, and gives the plan as the recipe needs it, or `None` if the recipe does not suit.
"""

from . import entities, few_labels, standard, training_on

# The first that suits is taken.
PROPOSALS = (training_on.propose, few_labels.propose, entities.propose, standard.propose)
