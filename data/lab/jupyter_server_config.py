from pathlib import Path

config = get_config()  # noqa: F821 (Jupyter supplies it)
config.ServerApp.tornado_settings = {"static_custom_path": [str(Path(__file__).parent / "custom")]}
