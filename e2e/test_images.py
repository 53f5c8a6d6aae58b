"""Each image holds all that its program needs to start."""

import json
import subprocess

import pytest

from harness import local
from harness.services import NAMES


def output_of(*command):
    return subprocess.check_output(command, text=True)


@pytest.mark.slow
def test_each_program_runs_in_its_image_as_its_user(tmp_path):
    if "san.so" in output_of("ldd", local.binary("keda-http-scaler")):
        pytest.skip("sanitizers need more than an image holds")
    output_of(local.CHECKOUT / "tools/images", tmp_path)

    for program in (f"keda-http-{name}" for name in NAMES):
        layout, bundle = tmp_path / f"{program}.oci", tmp_path / program
        layout.mkdir()
        output_of("tar", "-C", layout, "-xf", tmp_path / f"{program}.tar")
        tag = output_of("umoci", "list", "--layout", layout).strip()
        output_of("umoci", "unpack", "--rootless", "--image", f"{layout}:{tag}", bundle)
        process = json.loads((bundle / "config.json").read_text())["process"]
        root, user = bundle / "rootfs", process["user"]["uid"]

        confined = ["unshare", f"--map-user={user}", f"--root={root}", *process["args"]]
        assert output_of(*confined, "--version") == f"{program} {tag}\n"
        assert user != 0
        assert (root / "usr/share/zoneinfo/Europe/Berlin").is_file()
        assert "CERTIFICATE" in (root / "etc/ssl/certs/ca-certificates.crt").read_text()
