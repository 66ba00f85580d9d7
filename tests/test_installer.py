import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from skimage import data

import pictures
import underpaint
from underpaint_common.connection import find_server
from underpaint_installer import editors, environment, plugins, steps

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="lays out a Linux home")

SETTINGS = "favorite=été\n\n[python]\nenable_other=true\n\n[Window]\nState=AAAA\\n\n".encode()


@pytest.fixture
def user(tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "GIMP3_DIRECTORY", "UNDERPAINT_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "Zoë 波"))
    monkeypatch.setenv("PATH", str(tmp_path))
    (Path.home() / ".config").mkdir(parents=True)
    return Path.home()


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_install_twice_then_uninstall(user, capfd):
    for version in ("2.10", "3.0", "3.2"):
        (user / ".config/GIMP" / version).mkdir(parents=True)
    (user / ".config/kritarc").write_bytes(SETTINGS)
    before, home = files_in(user), user / "underpaint"
    home.mkdir()
    for _ in range(2):
        steps.connect_editors(Path(sys.executable), home, editors.find_gimps(), editors.find_kritas())

    assert [path.parts[-4] for path in sorted(user.glob(".config/GIMP/*/plug-ins/underpaint/underpaint.py"))] == [
        "3.0",
        "3.2",
    ]
    assert (user / ".config/kritarc").read_bytes() == SETTINGS.replace(
        b"[python]\n", b"[python]\nenable_underpaint=true\n"
    )
    assert np.array_equal(pictures.levels(underpaint.load(home / "sample.ora").render()), data.coffee())
    said = capfd.readouterr().out
    assert str(home / "sample.ora") in said and str(home / "sample.sheet.png") in said
    assert find_server(home) is None

    # The copy stands alone, with no site-packages and nothing compiled.
    copy = user / ".local/share/krita/pykrita/underpaint"
    code = "import underpaint_client.dialog, msgpack; print(msgpack.Packer.__module__)"
    assert subprocess.check_output([sys.executable, "-S", "-c", code], cwd=copy, text=True) == "msgpack.fallback\n"

    subprocess.run(
        [sys.executable, "-S", "install.py", "--uninstall"],
        cwd=Path(__file__).parents[1],
        check=True,
        env={"HOME": user, "UNDERPAINT_HOME": home},
    )
    assert files_in(user) == before


def test_with_no_editor_the_rest_is_still_done(user, capfd):
    assert editors.find_gimps() == editors.find_kritas() == []
    steps.connect_editors(Path(sys.executable), user, [], [])
    assert "--gimp-dir" in capfd.readouterr().out
    assert (user / "sample.sheet.png").exists()


def test_a_moved_krita_resource_folder_is_followed_and_a_first_plug_in_is_enabled(user):
    (user / ".config/kritarc").write_text(f"ResourceDirectory={user}/elsewhere\n")
    (krita,) = editors.find_kritas()
    plugins.add_to_krita(krita, plugins.Payload(steps.locate_packages(Path(sys.executable)), user, ["python"]))
    assert (user / "elsewhere/pykrita/underpaint.desktop").exists()
    assert krita.kritarc.read_text().endswith("\n[python]\nenable_underpaint=true\n")


@pytest.mark.parametrize(
    ("platform", "gpu", "settings", "build"),
    [
        ("linux", None, "global.timeout='60'", "cpu"),
        ("linux", (470, 8.6), "", "cpu"),
        ("win32", (581, 8.9), "", "cu130"),
        ("linux", (550, 8.9), "", "cu126"),
        ("linux", (581, 6.1), "", "cu126"),
        ("darwin", None, "", None),
        ("linux", None, "global.index-url='https://example.org/simple'", None),
        ("linux", (581, 8.9), "global.cert='x'\n:env:.find-links='wheels'", None),
        ("win32", None, "install.constraint='pins.txt'", None),
    ],
)
def test_the_torch_build_fits_the_machine_unless_pip_has_its_own_sources(platform, gpu, settings, build):
    index = environment.torch_index(platform, gpu, settings)
    assert (index and index.rpartition("/")[2]) == build
