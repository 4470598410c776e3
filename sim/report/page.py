"""`report.html`: one file that shows a recording, with nothing to fetch."""

import math
from html import escape

import numpy as np
from rasterio.crs import CRS

from ..base.files import write_whole
from ..formats.html_pages import image, page
from ..maps.projection import WGS84, carry
from ..recording import layout
from ..recording.reader import Recording, Stream
from ..samples.types import Frame, sensor_title
from . import pictures
from .cloud_figures import cloud_figure, viewer_script
from .plots import line_plot, rounded, spread
from .track_figures import readings_map, track_map

_MOST_FRAMES = 3
_MOST_SWEEPS = 40
_PASS_WIDTH_PX = 640
_PLOTTED_UNITS = (
    "_ohm", "_ppm", "_ppm_m", "_m_s", "_m_s2", "_rad", "_rad_s", "_ut", "_m",
    "latitude_deg", "longitude_deg",
)  # fmt: skip
_MAPPED = {
    "mox": "true_ppm",
    "pid": "reading_ppm",
    "tdlas": "column_ppm_m",
    "anemometer": "speed_m_s",
}


def write_report(recording: Recording) -> None:
    sections = [_summary(recording), "<h2>Track</h2><p>North is up. A dot marks the start.</p>"]
    sections.append(track_map(recording))
    streams = [stream for stream in recording.values() if len(stream)]
    for kind, section in (("camera", _camera), ("lidar", _lidar)):
        sections += [section(s, recording) for s in streams if s.kind == kind]
    sections += [_readings(stream, recording) for stream in streams if stream.is_table]
    sections += [viewer_script()] * any(stream.kind == "lidar" for stream in streams)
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


def _camera(stream: Stream, recording: Recording) -> str:
    parts = [f"<h2>Camera {escape(stream.path)}</h2>", _counts(stream, "frames")]
    for index in spread(len(stream), _MOST_FRAMES):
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


def _readings(stream: Stream, recording: Recording) -> str:
    by_unit: dict[str, dict[str, np.ndarray]] = {}
    for name, values in stream.table.items():
        if unit := next(filter(name.endswith, _PLOTTED_UNITS), None):
            by_unit.setdefault(unit, {})[name] = values
    plots = [line_plot(stream.table["time_s"], series) for series in by_unit.values()]
    if _MAPPED.get(stream.kind) in stream.table:
        plots.insert(0, readings_map(recording, stream, _MAPPED[stream.kind]))
    return (
        f"<h2>{escape(sensor_title(stream.kind))} {escape(stream.path)}</h2>"
        f"{_counts(stream, 'readings')}"
        f'<div class="row plots">{"".join(plots)}</div>'
    )


def _lidar(stream: Stream, recording: Recording) -> str:
    figure = cloud_figure(stream, spread(len(stream), _MOST_SWEEPS), recording.classes)
    return f"<h2>Lidar {escape(stream.path)}</h2>{_counts(stream, 'sweeps')}{figure}"


def _counts(stream: Stream, noun: str) -> str:
    return f"<p>{noun.title()}: {len(stream):,} at {stream.rate_hz:g} Hz.</p>"


def _figure(pixels: np.ndarray, caption: str) -> str:
    return f"<figure>{image(pixels, caption)}<figcaption>{escape(caption)}</figcaption></figure>"
