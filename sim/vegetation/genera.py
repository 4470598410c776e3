"""The built-in plant that looks most like a species, by its English, Latin or short name."""

import re

# The short names are two letters each of the genus and the species, as inventories write them.
_NAMES = {
    "pine": "pine pinus larch larix cedar cedrus pisy pice pini piun pipi pipo pico pita lade",
    "spruce": """
        spruce picea fir abies pseudotsuga hemlock tsuga yew taxus thuja cypress cupressus redwood
        sequoia conifer piab pisi pigl abal abba psme tshe taba
    """,
    "birch": """
        birch betula poplar aspen populus alder alnus willow salix rowan sorbus ash fraxinus
        eucalyptus bepe bepu bepa potr algl alin soau soar frex
    """,
    "oak": """
        oak quercus beech fagus maple sycamore acer elm ulmus lime linden tilia chestnut castanea
        hornbeam carpinus plane platanus cherry prunus walnut juglans broadleaf deciduous
        quro qupe quru fasy acps acpl acsa ulgl tico casa cabe prav
    """,
    "shrub": "shrub bush hazel corylus juniper juniperus elder sambucus holly ilex coav juco",
    "grass": "grass",
}
_PLANT_OF = {name: plant for plant, names in _NAMES.items() for name in names.split()}


def look_alike(species: str) -> str | None:
    """Returns the built-in plant for a name such as "Picea abies", "Silver fir" or "PIAB"."""
    words = re.findall(r"[a-z]+", species.lower())
    return next((_PLANT_OF[word] for word in words if word in _PLANT_OF), None)
