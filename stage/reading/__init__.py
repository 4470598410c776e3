"""Reading the scene as it renders into snapshots."""
