"""The settings of the live server."""

from dataclasses import dataclass

from ..settings import Choice, Flag, Folder, Integer, Number, Settings, Text, setting


@dataclass(frozen=True, kw_only=True)
class ServerSettings(Settings):
    """The live server's address, the limits on its clients, and its connection to ROS."""

    port: int = setting(
        "Port", Integer(0, 65535), "The TCP port to listen on, or 0 for any free port", 7654
    )
    host: str = setting(
        "Host", Text(), "The address to listen on. 0.0.0.0 lets other machines connect", "127.0.0.1"
    )
    folder: tuple[str, ...] = setting(
        "Folder", Folder(), "Clients may load scenes from this folder, and from nowhere else", ()
    )
    origins: str = setting(
        "Origins",
        Text(),
        "The web pages that may connect, such as http://localhost:8000, separated by commas",
        "",
    )
    max_clients: int = setting(
        "Max Clients", Integer(1, 1024), "How many clients may be connected at once", 64
    )
    max_lock_s: float = setting(
        "Max Lock", Number(0.01, 3600, "s"), "How long a client may lock one frame", 60.0
    )
    paused: bool = setting(
        "Paused", Flag(), "Start with the time paused, until a client steps or plays it", False
    )
    rosbridge: str = setting(
        "Rosbridge", Text(), "A rosbridge server to connect to, such as ws://localhost:9090", ""
    )
    ros_topics: str = setting(
        "Topics",
        Text(),
        "The topics to publish to the rosbridge server, separated by commas, with * as a wildcard",
        "*",
    )
    ros_version: str = setting(
        "ROS", Choice(("2", "1")), "The version of ROS whose message types are used", "2"
    )
    ros_cmd_vel: str = setting(
        "cmd_vel",
        Choice(("auto", "twist", "twist_stamped")),
        "The type of the velocity commands from the rosbridge server. With auto, it is asked",
        "auto",
    )
