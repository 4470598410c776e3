"""Scanning and recording."""

from collections.abc import Generator
from pathlib import Path

import bpy
from bpy.types import Context, Event, Object, Scene

from ..sim.errors import InputError
from ..sim.recording import layout
from ..stage import rigs
from ..stage.units import current_time_s
from .base import ReportingOperator
from .names import unused_name


class SENSORSCAPE_OT_scan(ReportingOperator):
    """Show, as a point cloud, the selected lidar's sweep at the current frame"""

    bl_idname = "sensorscape.scan"
    bl_label = "Scan"
    bl_options = {"UNDO"}

    @classmethod
    def obstacle(cls, context: Context) -> str:
        return "" if _chosen_lidar(context) else "Add a rig with a lidar"

    def perform(self, context: Context) -> str:
        from ..stage.point_cloud import show_sweep
        from ..stage.scenes import open_simulation

        thing = _chosen_lidar(context)
        with open_simulation(context.scene) as simulation:
            lidar = simulation[f"{rigs.name_of(rigs.rig_of(thing))}/{rigs.name_of(thing)}"]
            index = int(max(current_time_s(context.scene), 0) * lidar.settings.rate_hz + 1e-6)
            sweep = lidar.sample(index)
        show_sweep(context.scene, sweep)
        return f"{lidar.path} returned {len(sweep['range']):,} points"


class SENSORSCAPE_OT_record(ReportingOperator):
    """Record all sensors into the folder. Esc stops"""

    bl_idname = "sensorscape.record"
    bl_label = "Record"
    bl_options: set[str] = set()

    @classmethod
    def obstacle(cls, context: Context) -> str:
        has_sensor = any(map(rigs.is_sensor, context.scene.objects))
        return "" if has_sensor else "Add a rig with a sensor"

    def perform(self, context: Context) -> str:
        *_, last = _record(context.scene)
        return last

    def invoke(self, context: Context, event: Event) -> set[str]:
        self._steps, self._status = _record(context.scene), ""
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        # Other events are swallowed, because an edit or an undo would change the scene mid-run.
        if event.type == "ESC":
            self.report({"WARNING"}, "Stopped. The samples written so far are whole")
        elif event.type != "TIMER":
            return {"RUNNING_MODAL"}
        else:
            try:
                has_worked = self.attempt(self._advance)
            except BaseException:
                self.cancel(context)
                raise
            if has_worked and self._status:
                context.workspace.status_text_set(f"{self._status}. Esc stops.")
                return {"RUNNING_MODAL"}
            if has_worked:
                self.cancel(context)
                return {"FINISHED"}
        self.cancel(context)
        return {"CANCELLED"}

    def cancel(self, context: Context) -> None:
        self._steps.close()
        context.window_manager.event_timer_remove(self._timer)
        if context.workspace:
            context.workspace.status_text_set(None)

    def _advance(self) -> str:
        """Takes one step. After the last, the status is empty and its line is the report."""
        before, self._status = self._status, next(self._steps, "")
        return "" if self._status else before


class SENSORSCAPE_OT_open_report(ReportingOperator):
    """Open the recording's report in the web browser"""

    bl_idname = "sensorscape.open_report"
    bl_label = "Open Report"
    bl_options: set[str] = set()

    @classmethod
    def obstacle(cls, context: Context) -> str:
        report = Path(bpy.path.abspath(context.scene.sensorscape.output), layout.REPORT)
        return "" if report.is_file() else "Record first"

    def perform(self, context: Context) -> str:
        bpy.ops.wm.url_open(url=(output_folder(context.scene) / layout.REPORT).as_uri())
        return ""


class SENSORSCAPE_OT_export(ReportingOperator):
    """Convert the recording, into a new folder beside it that is named after the format"""

    bl_idname = "sensorscape.export"
    bl_label = "Export"
    bl_options: set[str] = set()

    @classmethod
    def obstacle(cls, context: Context) -> str:
        return SENSORSCAPE_OT_open_report.obstacle(context)

    def perform(self, context: Context) -> str:
        from ..sim.exports.exporting import export

        folder = output_folder(context.scene).resolve()
        to = context.scene.sensorscape.export_format
        taken = (path.name for path in folder.parent.iterdir())
        out = folder.with_name(unused_name(f"{folder.name}_{to}", taken))
        return f"Exported {export(folder, to, out):,} samples to {out}"


def _record(scene: Scene) -> Generator[str, None, None]:
    """Records a sample a step, and says how far it has come."""
    from ..sim.recording.recorder import record_in_steps
    from ..stage.scenes import open_simulation

    folder = output_folder(scene)
    with open_simulation(scene) as simulation:
        for progress in record_in_steps(simulation, folder, overwrite=scene.sensorscape.overwrite):
            yield f"Recording: {progress.samples_done:,} of {progress.samples_total:,} samples"
    yield f"Recorded {progress.samples_written:,} samples in {folder}"


def output_folder(scene: Scene) -> Path:
    folder = Path(bpy.path.abspath(scene.sensorscape.output))
    if not folder.is_absolute():
        raise InputError(
            f"The folder '{scene.sensorscape.output}' has no place to start from. "
            "Save the .blend file, or choose a folder by its full path."
        )
    return folder


def _chosen_lidar(context: Context) -> Object | None:
    """The active lidar, or else the first on the active rig, or else the first of all."""
    rig = rigs.rig_of(context.object)
    carriers = [rig, *rigs.rig_objects(context.scene)] if rig else rigs.rig_objects(context.scene)
    mounted = [sensor for carrier in carriers for sensor in rigs.sensor_objects(carrier)]
    lidars = [sensor for sensor in mounted if sensor.sensorscape.role == "lidar"]
    return context.object if context.object in lidars else next(iter(lidars), None)


CLASSES = (
    SENSORSCAPE_OT_scan,
    SENSORSCAPE_OT_record,
    SENSORSCAPE_OT_open_report,
    SENSORSCAPE_OT_export,
)
