"""Whether an engine gets the CUDA kernel, as a plugin, or the operator's ONNX function."""

import json
import shutil
import subprocess
import sys

import onnx
import pytest

from affetto_export.engines import builder, plans
from affetto_export.engines.plans import PLUGIN, Platform, build_engines, plugin_headers
from affetto_kernels import compiler, onnx_function
from affetto_kernels.names import OPERATOR
from affetto_spec.errors import AffettoError
from affetto_spec.stages import Axis, Port, Stage

ROWS = (Axis(), 64)
STAGE = Stage("gated", (Port("X", ROWS), Port("N", (), "int32")), (Port("Y", ROWS),), (2, 9, 40))


def compiled_library(path, code, *linking):
    if not shutil.which("g++"):
        pytest.skip("g++ is not on the PATH")
    command = ["g++", "-shared", "-fPIC", "-xc++", "-", "-xnone", *linking, "-o", path]
    subprocess.run(command, input=code, text=True, check=True)
    return path


@pytest.fixture
def graph(tmp_path):
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["" : 18, "affetto" : 1]>
        main (float[B,T,64] X, int32[B] N) => (float[B,T,64] Y)
        <float[64,128] w = {{{"0.1," * 8191}0}}, float[64] b = {{{"1," * 63}0}}>
        {{ Y = affetto.{OPERATOR} (X, X, X, X, w, b, N) }}"""
    )
    onnx_function.attach(model)
    (tmp_path / "gated/1").mkdir(parents=True)
    onnx.save(model, path := tmp_path / "gated/1/model.onnx")
    builder.use_library("tensorrt_rtx", None)
    return path


def test_with_the_plugin_loaded_the_graph_cannot_be_built_without_it(graph):
    for precision in ("mixed", "fp32"):
        model = builder.for_tensorrt(graph, precision, plugin=True)
        assert (builder.attention_nodes(model), list(model.functions)) == (1, [])
    with pytest.raises(AffettoError, match="Plugin not found"):
        builder.build(STAGE, graph, "fp32", True, None)


def test_a_network_that_passes_over_the_plugin_is_refused(graph, monkeypatch):
    monkeypatch.setattr(builder, "for_tensorrt", lambda *_: onnx.load(graph))
    with pytest.raises(AffettoError, match="did not use the loaded plugin in gated"):
        builder.build(STAGE, graph, "fp32", True, None)


def test_without_the_plugin_the_function_is_built_and_recorded(graph, tmp_path, caplog):
    assert [f.name for f in builder.for_tensorrt(graph, "mixed", False).functions] == [OPERATOR]
    (tmp_path / PLUGIN).write_text("for another GPU")
    assert build_engines(tmp_path, [STAGE], Platform.find(), "fp32") == ["gated"]
    assert json.loads(graph.with_name("plan.json").read_text())["built"]["attention"] == "function"
    assert "built from its ONNX function" in caplog.text
    assert not (tmp_path / PLUGIN).exists()


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on the PATH")
@pytest.mark.parametrize(
    ("architecture", "lacking", "reason"),
    [
        (80, None, None),
        (120, None, None),
        (75, None, "the GPU is sm_75"),
        (990, None, "nvcc is too old"),
        (90, "nvcc", "nvcc is not on the PATH"),
        (90, "headers", "set TENSORRT_INCLUDE"),
    ],
)
def test_the_plugin_is_for_the_card_at_hand_or_the_log_says_why_not(
    monkeypatch, tmp_path, caplog, architecture, lacking, reason
):
    monkeypatch.delenv("TENSORRT_INCLUDE", raising=False)
    monkeypatch.setattr(plans, "HEADER_FOLDERS", [tmp_path])
    if lacking != "headers":
        (tmp_path / "NvInferRuntime.h").touch()
    if lacking == "nvcc":
        monkeypatch.setenv("PATH", str(tmp_path))
    headers = plugin_headers(Platform("tensorrt", "11.1", "a card", architecture))
    assert headers == (None if reason else tmp_path)
    assert reason in caplog.text if reason else not caplog.text


def test_a_library_that_counts_on_its_hosts_symbols_is_refused(tmp_path):
    host = compiled_library(
        tmp_path / "host.so", 'extern "C" int getPluginRegistry() { return 1; }'
    )
    code = 'extern "C" int getPluginRegistry(); int registered = getPluginRegistry();'
    compiler.open_as_triton_does(compiled_library(tmp_path / "linked.so", code, host))
    with pytest.raises(AffettoError, match="undefined symbol: getPluginRegistry"):
        compiler.open_as_triton_does(compiled_library(tmp_path / "unlinked.so", code))


def test_the_plugin_registers_with_the_packages_copy_of_tensorrt(tmp_path):
    """Two libraries of one name stand for the system's libnvinfer and the Python package's."""
    for copy in ("system", "package"):
        (tmp_path / copy).mkdir()
        compiled_library(tmp_path / copy / "libhost.so", "int plugins;", "-Wl,-soname=libhost.so")
    code = "extern int plugins; int registered = ++plugins;"
    linking = tmp_path / "system/libhost.so", f"-Wl,-rpath={tmp_path}/system"
    compiled_library(tmp_path / "plugin.so", code, *linking)
    (tmp_path / "package/__init__.py").write_text(
        "import ctypes; host = ctypes.CDLL(__path__[0] + '/libhost.so')"
    )
    script = (
        "from affetto_export.engines.builder import use_library;"
        "use_library('package', './plugin.so');"
        "import ctypes, package; print(ctypes.c_int.in_dll(package.host, 'plugins').value)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"1\n"
