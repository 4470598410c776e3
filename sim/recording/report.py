"""`report.html`: one file that shows a recording, with no script and nothing to fetch."""

import math
from html import escape

import numpy as np
from rasterio.crs import CRS

from ..files import write_whole
from ..html_pages import data_url, image, page
from ..maps.projection import WGS84, carry
from ..samples import Frame, sensor_title
from . import layout, pictures
from .plots import line_plot, rounded
from .reader import Recording, Stream

_MOST_FRAMES = 3
_MOST_SWEEPS = 40
_MOST_POINTS = 1_500_000
_PASS_WIDTH_PX = 640
_CLOUD_SIZE_PX = (900, 600)
_PLOTTED_UNITS = (
    "_ohm", "_ppm", "_ppm_m", "_m_s", "_m_s2", "_rad", "_rad_s", "_ut", "_m",
    "latitude_deg", "longitude_deg",
)  # fmt: skip
_TRACK_COLORS = ("#ff5a36", "#ffd23f", "#3fd2ff", "#ff6fd8")


def write_report(recording: Recording) -> None:
    sections = [_summary(recording), _map(recording)]
    streams = [stream for stream in recording.values() if len(stream)]
    for kind, section in (("camera", _camera), ("lidar", _lidar)):
        sections += [section(s, recording) for s in streams if s.kind == kind]
    sections += [_readings(stream) for stream in streams if stream.is_table]
    write_whole(
        recording.folder / layout.REPORT, page("Sensorscape recording", "\n".join(sections))
    )


def _summary(recording: Recording) -> str:
    manifest, place = recording.manifest, recording.georeference
    crs = place.crs or "local metres"
    origin = ", ".join(f"{coordinate:.3f}" for coordinate in place.origin_m)
    facts = {
        "Duration": f"{manifest['settings']['duration_s']:g} s",
        "Seed": str(manifest["settings"]["seed"]),
        "Rays": f"{manifest['backend']} ({manifest['device']})",
        "Origin": f"({origin}) in {crs if len(crs) < 40 else 'the CRS given in the manifest'}",
    }
    if place.crs:
        longitude, latitude = carry(
            CRS.from_user_input(place.crs), WGS84, np.array(place.origin_m[:2])
        )
        facts["Place"] = f"longitude {longitude:.5f}°, latitude {latitude:.5f}°"
    rows = "".join(f"<dt>{name}</dt><dd>{escape(value)}</dd>" for name, value in facts.items())
    keys = "".join(
        f'<span class="key"><i style="background: rgb{color}"></i>'
        f"{escape(name)} ({recording.classes[name]})</span>"
        for name, color in pictures.class_palette(recording.classes).items()
    )
    return f"<h1>Sensorscape recording</h1><dl>{rows}<dt>Classes</dt><dd>{keys}</dd></dl>"


def _map(recording: Recording) -> str:
    (west, south), (east, north) = recording.manifest["overview_m"]
    width = 1120
    scale = width / (east - west)
    height = round((north - south) * scale)
    source = data_url((recording.folder / layout.OVERVIEW).read_bytes())
    shapes = [f'<image href="{source}" width="{width}" height="{height}"/>']
    for number, rig in enumerate(recording.rigs):
        track_m = recording.trajectory(rig).matrices[:, :2, 3]
        track = (track_m[_spread(len(track_m), 2000)] - (west, north)) * (scale, -scale)
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in track)
        color, (x, y) = _TRACK_COLORS[number % len(_TRACK_COLORS)], track[0]
        shapes += [
            f'<polyline points="{points}" fill="none" stroke="#000" stroke-width="6"/>',
            f'<polyline points="{points}" fill="none" stroke="{color}" stroke-width="3.5"/>',
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="6" fill="{color}" stroke="#000"/>',
            f'<text x="{x + 8:.1f}" y="{y - 12:.1f}">{escape(rig)}</text>',
        ]
    bar_m = 10 ** math.floor(math.log10((east - west) / 3))
    shapes += [
        f'<rect x="20" y="{height - 24}" width="{bar_m * scale:.1f}" height="5" fill="#fff" '
        f'stroke="#000"/><text x="20" y="{height - 32}">{bar_m:g} m</text>'
    ]
    return (
        "<h2>Track</h2><p>North is up. A dot marks the start.</p>"
        f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="The track on the map">'
        f"{''.join(shapes)}</svg>"
    )


def _camera(stream: Stream, recording: Recording) -> str:
    parts = [f"<h2>Camera {escape(stream.path)}</h2>", _counts(stream, "frames")]
    for index in _spread(len(stream), _MOST_FRAMES):
        frame = stream[index]
        figures = _passes(frame, recording)
        parts.append(f'<p>Frame {index}, {frame.time_s:.4g} s</p><div class="row">{figures}</div>')
    return "".join(parts)


def _passes(frame: Frame, recording: Recording) -> str:
    def thinned(name: str) -> np.ndarray:
        step = math.ceil(max(frame[name].shape[:2]) / _PASS_WIDTH_PX)
        return frame[name][::step, ::step]

    figures = []
    if "color" in frame:
        figures.append(_figure(thinned("color"), "Colour"))
    for name in ("depth", "range"):
        if name in frame:
            near_m, far_m = pictures.value_range(thinned(name))
            picture = pictures.ramp_colors(-np.log(thinned(name)))
            figures.append(_figure(picture, f"{name.title()}, {near_m:.1f} to {far_m:.1f} m"))
    if "normal" in frame:
        figures.append(_figure(pictures.normal_colors(thinned("normal")), "Normal"))
    if "instance" in frame:
        figures.append(_figure(pictures.instance_colors(thinned("instance")), "Instance"))
    if "semantic" in frame:
        picture = pictures.class_colors(thinned("semantic"), recording.classes)
        figures.append(_figure(picture, "Class"))
    if "gas_column" in frame:
        column = thinned("gas_column")
        picture = pictures.ramp_colors(np.sqrt(np.where(column > 0, column, np.nan)))
        figures.append(
            _figure(picture, f"Gas column, up to {rounded(frame['gas_column'].max())} ppm·m")
        )
    if "gas_mask" in frame:
        figures.append(_figure(pictures.grey_colors(thinned("gas_mask") * 1.0), "Plume mask"))
    if "gas_band" in frame:
        band = thinned("gas_band")
        caption = f"Gas band, {band.min():.3g} to {band.max():.3g}"
        figures.append(_figure(pictures.grey_colors(band), caption))
    if "flow" in frame:
        picture, most_px = pictures.flow_colors(thinned("flow"))
        figures.append(_figure(picture, f"Flow, direction as hue, full at {rounded(most_px)} px"))
    if "box_2d" in frame:
        step = math.ceil(max(frame.size_px) / _PASS_WIDTH_PX)
        behind = (
            thinned("color") // 2
            if "color" in frame
            else np.zeros((*thinned(frame.pictures[0]).shape[:2], 1), np.uint8)
        )
        picture = pictures.with_boxes(behind, frame["box_2d"] // step, frame["box_instance"])
        figures.append(_figure(picture, f"{len(frame['box_2d']):,} boxes"))
    return "".join(figures)


def _readings(stream: Stream) -> str:
    by_unit: dict[str, dict[str, np.ndarray]] = {}
    for name, values in stream.table.items():
        if unit := next(filter(name.endswith, _PLOTTED_UNITS), None):
            by_unit.setdefault(unit, {})[name] = values
    plots = (line_plot(stream.table["time_s"], series) for series in by_unit.values())
    return (
        f"<h2>{escape(sensor_title(stream.kind))} {escape(stream.path)}</h2>"
        f"{_counts(stream, 'readings')}"
        f'<div class="row plots">{"".join(plots)}</div>'
    )


def _lidar(stream: Stream, recording: Recording) -> str:
    indices = _spread(len(stream), _MOST_SWEEPS)
    clouds, labels = [], []
    for index in indices:
        sweep = stream[index]
        chosen = np.random.default_rng(index).permutation(len(sweep["range"]))
        chosen = chosen[: _MOST_POINTS // len(indices)]
        clouds.append(sweep.xyz_world()[chosen])
        labels.append(sweep["semantic"][chosen])
    points_m, classes = np.concatenate(clouds), np.concatenate(labels)
    low_m, high_m = pictures.value_range(points_m[:, 2])
    colorings = {
        f"Height, {low_m:.1f} to {high_m:.1f} m": pictures.ramp_colors(points_m[:, 2]),
        "Class": pictures.class_colors(classes, recording.classes),
    }
    figures = "".join(
        _figure(pictures.draw_points(points_m, colors, _CLOUD_SIZE_PX), caption)
        for caption, colors in colorings.items()
    )
    return (
        f"<h2>Lidar {escape(stream.path)}</h2>{_counts(stream, 'sweeps')}"
        f"<p>{len(points_m):,} points from {len(indices)} of them, seen from the south-west.</p>"
        f'<div class="row">{figures}</div>'
    )


def _counts(stream: Stream, noun: str) -> str:
    return f"<p>{noun.title()}: {len(stream):,} at {stream.rate_hz:g} Hz.</p>"


def _spread(count: int, most: int) -> list[int]:
    """Up to `most` indices, evenly from the first to the last."""
    return [round(index) for index in np.linspace(0, count - 1, min(count, most))]


def _figure(pixels: np.ndarray, caption: str) -> str:
    return f"<figure>{image(pixels, caption)}<figcaption>{escape(caption)}</figcaption></figure>"
