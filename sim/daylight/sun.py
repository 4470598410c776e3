"""The sun's position, to about a hundredth of a degree in this century, without refraction."""

import math
from datetime import UTC, datetime

_J2000 = datetime(2000, 1, 1, 12, tzinfo=UTC)


def sun_position_deg(
    moment: datetime, longitude_deg: float, latitude_deg: float
) -> tuple[float, float]:
    """Returns the sun's azimuth, clockwise from true north, and its elevation."""
    days = (moment - _J2000).total_seconds() / 86400
    anomaly = math.radians(357.528 + 0.9856003 * days)
    ecliptic = math.radians(
        280.460 + 0.9856474 * days + 1.915 * math.sin(anomaly) + 0.020 * math.sin(2 * anomaly)
    )
    obliquity = math.radians(23.439 - 4e-7 * days)
    ascension = math.atan2(math.cos(obliquity) * math.sin(ecliptic), math.cos(ecliptic))
    declination = math.asin(math.sin(obliquity) * math.sin(ecliptic))
    hour_angle = math.radians(280.46061837 + 360.98564736629 * days + longitude_deg) - ascension

    latitude = math.radians(latitude_deg)
    toward_equator = math.cos(declination) * math.cos(hour_angle)
    east = -math.cos(declination) * math.sin(hour_angle)
    north = math.sin(declination) * math.cos(latitude) - toward_equator * math.sin(latitude)
    up = math.sin(declination) * math.sin(latitude) + toward_equator * math.cos(latitude)
    azimuth, elevation = math.atan2(east, north), math.atan2(up, math.hypot(east, north))
    return math.degrees(azimuth) % 360, math.degrees(elevation)
