"""What the user says about a live server."""

from dataclasses import dataclass

from ..settings import Choice, Flag, Folder, Integer, Number, Settings, Text, setting


@dataclass(frozen=True, kw_only=True)
class ServerSettings(Settings):
    """Who may control this Blender, and how."""

    port: int = setting("Port", Integer(0, 65535), "With 0, any free one", 7654)
    host: str = setting(
        "Host", Text(), "The address to listen on. Any but loopback opens it to others", "127.0.0.1"
    )
    folder: tuple[str, ...] = setting(
        "Folder", Folder(), "Clients may load the scenes within it. Without one, they load none", ()
    )
    origins: str = setting(
        "Origins",
        Text(),
        "Web pages that may connect, such as http://localhost:8000, parted by commas",
        "",
    )
    max_clients: int = setting("Max Clients", Integer(1, 1024), "At one time", 64)
    max_lock_s: float = setting(
        "Max Lock", Number(0.01, 3600, "s"), "The longest that a client may hold one frame", 60.0
    )
    paused: bool = setting(
        "Paused", Flag(), "Whether the time waits for a client to step or play it", False
    )
    rosbridge: str = setting(
        "Rosbridge", Text(), "A rosbridge server to connect to, such as ws://localhost:9090", ""
    )
    ros_topics: str = setting(
        "Topics", Text(), "Those to publish there, parted by commas, with * for any letters", "*"
    )
    ros_version: str = setting("ROS", Choice(("2", "1")), "Whose messages to speak", "2")
