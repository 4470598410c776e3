"""Where the sun stands, to about a hundredth of a degree in this century, without refraction."""

import math
from datetime import UTC, datetime

_J2000 = datetime(2000, 1, 1, 12, tzinfo=UTC)


def sun_position_deg(
    moment: datetime, longitude_deg: float, latitude_deg: float
) -> tuple[float, float]:
    """Its azimuth, clockwise from true north, and its elevation."""
    days = (moment - _J2000).total_seconds() / 86400
    anomaly = math.radians(357.528 + 0.9856003 * days)
    along = math.radians(
        280.460 + 0.9856474 * days + 1.915 * math.sin(anomaly) + 0.020 * math.sin(2 * anomaly)
    )
    tilt = math.radians(23.439 - 4e-7 * days)
    ascension = math.atan2(math.cos(tilt) * math.sin(along), math.cos(along))
    declination = math.asin(math.sin(tilt) * math.sin(along))
    hour = math.radians(280.46061837 + 360.98564736629 * days + longitude_deg) - ascension

    latitude, toward_equator = math.radians(latitude_deg), math.cos(declination) * math.cos(hour)
    east = -math.cos(declination) * math.sin(hour)
    north = math.sin(declination) * math.cos(latitude) - toward_equator * math.sin(latitude)
    up = math.sin(declination) * math.sin(latitude) + toward_equator * math.cos(latitude)
    return math.degrees(math.atan2(east, north)) % 360, math.degrees(
        math.atan2(up, math.hypot(east, north))
    )
