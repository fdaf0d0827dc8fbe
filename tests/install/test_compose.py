"""The compose file, as Docker's own program reads it. No engine is needed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

DOCKER = Path(__file__).parents[2] / "docker"
PASSWORDS = {"METRAZ_PASSWORD": "a@b/c", "METRAZ_ADMIN_PASSWORD": "admin's"}


def configure(**environment):
    if not (compose := shutil.which("docker-compose")):
        pytest.skip("docker-compose is not installed")
    command = [compose, "--env-file", ".env.example", "config", "--format", "json"]
    return subprocess.run(command, cwd=DOCKER, env={"PATH": os.defpath, **environment}, capture_output=True, text=True)


@pytest.mark.parametrize("given", PASSWORDS)
def test_there_is_no_default_password(given):
    result = configure(**{given: PASSWORDS[given]})
    assert result.returncode and "fill it in" in result.stderr


def test_the_database_is_private_kept_and_checked_and_the_loader_is_no_superuser():
    services = json.loads(configure(**PASSWORDS, METRAZ_COUNTIES="Łomża, Nowy Sącz").stdout)["services"]
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1"] * 2
    assert services["workbench"]["environment"]["METRAZ_WORKBENCH_PASSWORD"] == PASSWORDS["METRAZ_PASSWORD"]
    assert services["db"]["volumes"][0]["target"] == "/var/lib/postgresql" and services["db"]["healthcheck"]["test"]
    settings = services["loader"]["environment"]
    assert (
        settings["METRAZ_COUNTIES"] == "Łomża, Nowy Sącz"
        and PASSWORDS["METRAZ_ADMIN_PASSWORD"] not in settings.values()
    )
    for name in ("set-up", "loader"):
        assert (DOCKER / Path(services[name]["entrypoint"][-1]).name).exists()
