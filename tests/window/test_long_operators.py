"""Long operators run modally: the window stays alive, shows their progress, and Esc stops them."""

import sensorscape as ss

OBJECT_NAMES = "sorted(bpy.data.objects.keys())"


def add_lidar(window):
    window.run("""
        scene.objects["Cube"].scale = 9, 9, 9
        click("add_rig")
        click("add_sensor", kind="lidar")
    """)


def progress_pixels(window):
    """Counts the filled pixels of the progress bar, which this turns magenta."""
    window.run("bpy.context.preferences.themes[0].user_interface.wcol_progress.item = 1, 0, 1, 1")
    red, green, blue = window.screenshot()[-30:].T
    return ((red > 200) & (green < 60) & (blue > 200)).sum()


def test_a_recording_runs_modally_to_its_end(window, tmp_path):
    add_lidar(window)
    window.run("scene.sensorscape.duration_s = 0.5")
    started = window.run("click('record'), running()")
    assert started == [["RUNNING_MODAL"], ["SENSORSCAPE_OT_record"]]
    window.wait_for("not running()")
    assert ss.verify(tmp_path / "recording")
    sweeps = ss.open_recording(tmp_path / "recording")["rig/lidar"]
    assert len(sweeps) == 5 and len(sweeps[4]["range"]) > 1000


def test_a_recording_shows_its_progress_and_esc_leaves_whole_files(window, tmp_path):
    add_lidar(window)
    names = window.run(OBJECT_NAMES)
    window.run("scene.sensorscape.duration_s = 100; click('record')")
    at_first = window.wait_for(lambda: progress_pixels(window))
    window.wait_for(lambda: progress_pixels(window) > at_first)
    window.run("press('ESC')")
    window.wait_for("not running()")
    window.wait_for(lambda: not progress_pixels(window))
    verdict = ss.verify(tmp_path / "recording")
    assert verdict.missing and not verdict.damaged and not verdict.is_finished
    assert len(ss.open_recording(tmp_path / "recording")["rig/lidar"][0]["range"]) > 1000
    assert window.run(OBJECT_NAMES) == names and window.run("len(bpy.data.scenes)") == 1


def test_a_stopped_recording_resumes_after_a_look_around(window, tmp_path):
    add_lidar(window)
    window.run("scene.sensorscape.duration_s = 15; click('record')")
    first = window.wait_for(lambda: next(tmp_path.glob("recording/rig/lidar/0*.npz"), None))
    window.run("press('ESC')")
    window.wait_for("not running()")
    assert not ss.verify(tmp_path / "recording").is_finished
    written_ns = first.stat().st_mtime_ns
    for action in ("press('WHEELUPMOUSE')", "press('A')", "scene.frame_current = 9"):
        window.run(action)
        window.screenshot()
    window.run("click('record')")
    window.wait_for("not running()")
    assert ss.verify(tmp_path / "recording") and first.stat().st_mtime_ns == written_ns


def test_a_duplicated_rig_is_named_at_once(window):
    window.run("click('add_rig'); bpy.ops.object.duplicate_move(); None")
    window.wait_for("bpy.context.object.sensorscape.rig.name == 'rig_2'")


def test_during_work_on_a_thread_only_the_view_moves_and_esc_leaves_nothing(window, tmp_path):
    names = window.run(OBJECT_NAMES)
    distance = window.run("bpy.context.region_data.view_distance")
    window.run("scene.sensorscape.leak.duration_s = 5000; click('simulate_leak')")
    window.wait_for(lambda: progress_pixels(window))
    window.run("press('DEL'); press('WHEELUPMOUSE')")
    window.wait_for(f"bpy.context.region_data.view_distance != {distance}")
    assert window.run("running()") == ["SENSORSCAPE_OT_simulate_leak"]
    window.run("press('ESC')")
    window.wait_for("not running()")
    assert window.run(OBJECT_NAMES) == names
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]

    window.run("press('DEL')")  # the same key works again
    window.wait_for("'Cube' not in scene.objects")


def test_a_simulated_leak_can_be_undone_and_redone(window):
    names = window.run(OBJECT_NAMES)
    window.run("scene.sensorscape.leak.duration_s = 2; bpy.ops.ed.undo_push(); None")
    window.run("click('simulate_leak')")
    window.wait_for("not running()")
    with_gas = window.run(OBJECT_NAMES)
    assert "gas" in set(with_gas) - set(names)
    window.run("scene.frame_set(30)")
    window.run("press('Z', ctrl=True)")
    window.wait_for(f"{OBJECT_NAMES} == {names}")
    window.run("press('Z', ctrl=True, shift=True)")
    window.wait_for(f"{OBJECT_NAMES} == {with_gas}")


def test_undo_survives_what_a_recording_has_added_outside_any_undo_step(window):
    add_lidar(window)
    window.run("""
        for x in (0, 1):
            scene.cursor.location.x = x
            click("add_waypoint")
        for duration_s in (0.125, 0.25):
            scene.sensorscape.duration_s = duration_s
            bpy.ops.ed.undo_push()
        click("record")
    """)
    window.wait_for("not running()")
    assert window.run("bool(bpy.data.actions)")  # the rig's path, as keyframes
    window.run("press('Z', ctrl=True)")
    window.wait_for("scene.sensorscape.duration_s == 0.125")
    window.run("click('scan')")
    window.wait_for("not running()")
    assert window.run("len(scene.objects['Scan'].data.vertices)") > 1000
