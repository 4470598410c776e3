"""The settings for streaming a landscape."""

from dataclasses import dataclass

from ..settings import Integer, Number, Settings, setting


@dataclass(frozen=True, kw_only=True)
class StreamingSettings(Settings):
    """How much of a streamed landscape is loaded at a time."""

    height_error_m: float = setting(
        "Height Error",
        Number(0, 100, "m"),
        "The allowed error in the ground's height per 100 m from a camera. Lidars see no error",
        0.2,
    )
    memory_mb: int = setting(
        "Memory",
        Integer(16, 1 << 20, "MB"),
        "The size of the cache for streamed ground and plants",
        512,
    )
    viewport_reach_m: float = setting(
        "Viewport Reach", Number(0, 1e5, "m"), "How far the viewport shows streamed plants", 300.0
    )

    def __bool__(self) -> bool:
        return self != StreamingSettings()
