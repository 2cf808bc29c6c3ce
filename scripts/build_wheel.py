"""Build a platform wheel: build_wheel.py BINARY_DIRECTORY GOOS/GOARCH OUTPUT_DIRECTORY.

It uses only the standard library, so that a release needs no Python packages and no network.
"""

import base64
import hashlib
import stat
import sys
import tomllib
import zipfile
from pathlib import Path

ROOT_DIRECTORY = Path(__file__).resolve().parent.parent
PLATFORM_TAGS = {
    "linux/amd64": "linux_x86_64",
    "linux/arm64": "linux_aarch64",
    "darwin/amd64": "macosx_13_0_x86_64",
    "darwin/arm64": "macosx_13_0_arm64",
    "windows/amd64": "win_amd64",
}


def format_record_line(name: str, content: bytes) -> str:
    """Return the line of the wheel's RECORD file for one member."""
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(binary_directory: Path, platform_tag: str, output_directory: Path) -> Path:
    """Write a wheel of the Python package and both commands, and return its path."""
    project = tomllib.loads((ROOT_DIRECTORY / "pyproject.toml").read_text("utf-8"))["project"]
    stem, tag = f"{project['name']}-{project['version']}", f"py3-none-{platform_tag}"
    package_directory = ROOT_DIRECTORY / "python" / "stepsweep"
    members = {
        f"stepsweep/{path.name}": path.read_bytes()
        for path in [*sorted(package_directory.glob("*.py")), package_directory / "py.typed"]
    }
    for path in [*binary_directory.glob("sweep*"), *binary_directory.glob("inspect*")]:
        members[f"{stem}.data/scripts/{path.name}"] = path.read_bytes()
    members[f"{stem}.dist-info/METADATA"] = (
        f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n"
        f"Summary: {project['description']}\nRequires-Python: {project['requires-python']}\n"
        + "".join(f"Requires-Dist: {name}\n" for name in project["dependencies"])
    ).encode()
    members[f"{stem}.dist-info/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: stepsweep\nRoot-Is-Purelib: false\nTag: {tag}\n"
    ).encode()
    record_name = f"{stem}.dist-info/RECORD"
    record_lines = [format_record_line(name, content) for name, content in members.items()]
    members[record_name] = "".join([*record_lines, f"{record_name},,\n"]).encode()

    wheel_path = output_directory / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(wheel_path, "w") as wheel:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFREG | (0o755 if "/scripts/" in name else 0o644)) << 16
            wheel.writestr(member, content, zipfile.ZIP_DEFLATED)
    return wheel_path


if __name__ == "__main__":
    binaries, platform, output = sys.argv[1:]
    if platform not in PLATFORM_TAGS:
        sys.exit(f"no wheel tag is known for {platform}; add one to PLATFORM_TAGS in {__file__}")
    print(build_wheel(Path(binaries), PLATFORM_TAGS[platform], Path(output)))
