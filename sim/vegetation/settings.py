"""The settings of vegetation."""

from dataclasses import dataclass

from ..settings import (
    Choice,
    File,
    Files,
    Flag,
    Maps,
    Name,
    Number,
    Probabilities,
    Sections,
    SettingError,
    Settings,
    Text,
    Vector,
    setting,
)
from ..settings.declaration import added_setting
from ..terrain.legends import TABLES
from ..terrain.settings import METRES_PER_UNIT

MAX_LEVELS = 4
MAX_LISTS = 29  # each has ids of its own
_MAP_KEYS = ("map", "soften_m", "canopy_height")


@dataclass(frozen=True, kw_only=True)
class PlantLevel(Settings):
    """A simpler shape for a model's distant plants."""

    from_m: float = setting(
        "From", Number(0.1, 1e6, "m"), "The camera distance at which this level starts", 100.0
    )
    asset: str = setting(
        "Asset",
        Text(),
        "This level's object or collection. If empty, a built-in plant's next level is used",
        "",
    )
    file: tuple[str, ...] = setting(
        "File", File(), "A .blend file that holds the asset, or a model's file", ()
    )


@dataclass(frozen=True, kw_only=True)
class PlantModel(Settings):
    """One kind of plant in a layer."""

    asset: str = setting(
        "Asset", Text(), "A built-in plant, or the name of an object or a collection"
    )
    file: tuple[str, ...] = setting(
        "File", File(), "A .blend file that holds the asset, or a model's file", ()
    )
    footprint_m: float = setting(
        "Footprint", Number(0.1, 1000, "m"), "The side of the square that one plant takes", 4.0
    )
    weight: float = setting(
        "Weight",
        Number(0, 1e6),
        "The model's share of the layer, relative to the other models",
        1.0,
    )
    occludes: bool = setting(
        "Occludes", Flag(), "Whether a plant keeps later models and layers off its footprint", True
    )
    scale: float = setting("Scale", Number(0.001, 1000), "The mean scale of the asset", 1.0)
    scale_variation: float = setting(
        "Variation",
        Number(0, 0.9),
        "The fraction by which the plants' scale varies either way",
        0.2,
    )
    class_name: str = setting(
        "Class", Text(), "The plants' semantic class. If empty, the layer's name is used", ""
    )
    trunk_class: str = setting(
        "Trunk Class",
        Text(),
        "The class of built-in plants' wood, or empty for the plant's",
        "trunk",
    )
    levels: tuple[PlantLevel, ...] = setting(
        "Levels", Sections(PlantLevel, most=MAX_LEVELS), "The levels of detail, nearest first", ()
    )
    cull_m: float | None = setting(
        "Cull", Number(0.1, 1e6, "m"), "The distance beyond which only lidars see the plants", None
    )
    overlap: float = setting(
        "Overlap",
        Number(0, 1),
        "The fraction of its distance over which a level fades, in the viewport and in Blender's "
        "own renders",
        0.1,
    )
    leaf_density: float | None = setting(
        "Leaf Density",
        Number(0.001, 100, "m²/m³"),
        "A built-in plant's leaf area, on one side, in each cubic metre of its crown",
        None,
    )
    species: str = added_setting(
        "Species", Text(), "The species of a list that get this model, separated by commas", ""
    )

    def check(self) -> None:
        """Checks that the settings fit together.

        Raises:
            SettingError: The levels are out of order, `cull_m` is not beyond the last level, or
                `asset` is empty.
        """
        starts_m = [level.from_m for level in self.levels]
        if starts_m != sorted(set(starts_m)):
            raise SettingError("levels", "must each start farther away than the last. Sort them.")
        if self.cull_m and starts_m and self.cull_m <= starts_m[-1]:
            raise SettingError("cull_m", f"must lie beyond the last level, at {starts_m[-1]:g} m.")
        if not self.asset:
            raise SettingError(
                "asset", "is empty. Name an object, a collection or a built-in plant."
            )


@dataclass(frozen=True, kw_only=True)
class VegetationLayer(Settings):
    """A list of plants, or a map by which they take the ground that earlier layers left."""

    name: str = setting("Name", Name(), "The layer's name")
    map: tuple[str, ...] = setting(
        "Map",
        Maps(),
        "Classes or probabilities, or tiles of them. A picture without georeference is "
        "stretched over the ground. Without a map, the probability is 1 everywhere",
        (),
    )
    classes: dict[int, float] | None = setting(
        "Classes",
        Probabilities(),
        "The probability for each class of the map. Without it, the map holds probabilities",
        None,
    )
    table: str | None = setting(
        "Table",
        Choice(TABLES),
        "Preset probabilities for a land cover map. Classes override them",
        None,
    )
    full_value: float | None = setting(
        "Full Value",
        Number(1e-6, 1e9),
        "The map's value for a probability of 1, such as 100. Without it, that is 1, or white "
        "in a picture",
        None,
    )
    density: float = setting("Density", Number(0, 1), "A factor on the layer's probability", 1.0)
    soften_m: float = setting(
        "Soften", Number(0, 1e4, "m"), "The standard deviation of a blur that softens the map", 0.0
    )
    slope_deg: tuple[float, float] | None = setting(
        "Slope",
        Vector(Number(0, 90, "°"), ("least", "most")),
        "The range of ground slopes on which the layer grows",
        None,
    )
    elevation_m: tuple[float, float] | None = setting(
        "Elevation",
        Vector(Number(-2e4, 1e5, "m"), ("lowest", "highest")),
        "The range of map elevations at which the layer grows",
        None,
    )
    exclude: tuple[str, ...] = setting(
        "Exclude", Files(), "GeoJSON polygons inside which the layer does not grow", ()
    )
    under_power_lines: bool = setting(
        "Under Power Lines",
        Flag(),
        "Whether the layer grows in the corridors of power lines",
        False,
    )
    canopy_height: tuple[str, ...] = setting(
        "Canopy Height", Maps(), "A map of plant heights, which replaces the models' scale", ()
    )
    canopy_unit: str = setting(
        "Canopy Unit", Choice(tuple(METRES_PER_UNIT)), "The unit of the canopy height map", "m"
    )
    models: tuple[PlantModel, ...] = setting(
        "Models", Sections(PlantModel, most=64), "The plants that share the layer", ()
    )
    plants: tuple[str, ...] = added_setting(
        "List", File(), "A CSV or GeoJSON file of plants to place, instead of scattering them", ()
    )
    plants_crs: str = added_setting(
        "List Coordinates",
        Text(),
        "The list's coordinate system, such as EPSG:2154, or 'scene'. If empty, a CSV file's x "
        "and y are in the scene's map coordinates",
        "",
    )
    leaf_density: float | None = setting(
        "Leaf Density",
        Number(0.001, 100, "m²/m³"),
        "The leaf area in each cubic metre of crown, for built-in plants whose model sets none",
        None,
    )

    def check(self) -> None:
        """Checks that the settings fit together.

        Raises:
            SettingError: No model has a weight, `classes` or `table` is set without a map or
                together with `full_value`, a map is set beside a list, or a range ends before it
                starts.
        """
        for key in (key for key in _MAP_KEYS if self.plants and getattr(self, key)):
            raise SettingError(key, "has no meaning beside a list of plants. Remove one of them.")
        if (self.models or not self.plants) and not any(model.weight for model in self.models):
            raise SettingError("models", "has none with a weight above 0. Add a model.")
        for key in ("classes", "table"):
            if getattr(self, key) is None:
                continue
            if not self.map:
                raise SettingError(key, "needs a map to look them up in. Add one.")
            if self.full_value:
                raise SettingError(
                    "full_value", f"has no meaning beside {key}. Remove one of them."
                )
        for key in ("slope_deg", "elevation_m"):
            if (limits := getattr(self, key)) and limits[0] > limits[1]:
                raise SettingError(key, "ends before it starts. Swap the two.")
