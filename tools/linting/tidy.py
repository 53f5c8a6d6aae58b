"""clang-tidy on the build's unity translation units, skipping those that it has already passed."""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

BUILD = "build/dev"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kedahttp/clang-tidy"
# It holds nothing but other people's code.
FOREIGN = "compiled_boost.cpp"


@dataclass(frozen=True)
class Unit:
    # A folder's library, tests and program count as one target.
    target: str
    name: str
    source: str
    directory: str
    # The compiler and its options, without input and output.
    compiler: tuple[str, ...]


def translation_units(checkout: Path) -> list[Unit]:
    database = checkout / BUILD / "compile_commands.json"
    if not database.exists():
        sys.exit(f"{database} is missing: run tools/test lint")
    units = []
    for entry in json.loads(database.read_text()):
        if entry["file"].endswith(FOREIGN):
            continue
        words = shlex.split(entry["command"])
        folder, _, rest = words[words.index("-o") + 1].partition("/CMakeFiles/")
        name = f"{rest.partition('.dir/')[0]}/{Path(entry['file']).name}"
        compiler = tuple(words[: words.index("-o")])
        units.append(Unit(Path(folder).name, name, entry["file"], entry["directory"], compiler))
    return units


def generate_headers(checkout: Path) -> None:
    ninja = ["ninja", "-C", str(checkout / BUILD)]
    listing = subprocess.check_output([*ninja, "-t", "targets", "all"], text=True)
    if headers := re.findall(r"^([^/].*\.pb\.h):", listing, re.MULTILINE):
        subprocess.run([*ninja, *headers], check=True, stdout=subprocess.DEVNULL)


@functools.cache
def digest_of(path: Path, checkout: Path) -> bytes:
    """The same in every checkout, although a unity file names its sources in full."""
    return hashlib.sha256(path.read_bytes().replace(bytes(checkout), b"")).digest()


def cache_key(unit: Unit, checkout: Path, settings: str) -> str | None:
    """Covers the options and the text of every included file. None if those cannot be listed."""
    rule = subprocess.run(
        [*unit.compiler, "-M", unit.source], cwd=unit.directory, capture_output=True, text=True
    )
    if rule.returncode != 0:
        return None
    key = hashlib.sha256(f"{settings}{unit.compiler}".replace(str(checkout), "").encode())
    for name in shlex.split(rule.stdout.replace("\\\n", " "))[1:]:
        key.update(digest_of(Path(unit.directory, name), checkout))
    return key.hexdigest()


def check(checkout: Path, units: list[Unit]) -> bool:
    generate_headers(checkout)
    CACHE.mkdir(parents=True, exist_ok=True)
    config = checkout / ".clang-tidy"
    command = ["clang-tidy", "--quiet", "-p", str(checkout / BUILD), f"--config-file={config}"]
    command += ["--header-filter=.*", "--extra-arg=-Wno-unknown-warning-option"]
    version = subprocess.check_output(["clang-tidy", "--version"], text=True).partition("Host")[0]
    settings = f"{version}{command}{config.read_text()}"

    def check_one(unit: Unit) -> bool:
        key = cache_key(unit, checkout, settings)
        if key and (CACHE / key).exists():
            return True
        began = time.monotonic()
        done = subprocess.run([*command, unit.source], capture_output=True, text=True)
        passed = done.returncode == 0
        findings = "" if passed else done.stdout + done.stderr
        print(f"{findings}{unit.name}: {time.monotonic() - began:.0f} s\n", end="", flush=True)
        if key and passed:
            (CACHE / key).touch()
        return passed

    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(jobs) as pool:
        return all(list(pool.map(check_one, units)))
