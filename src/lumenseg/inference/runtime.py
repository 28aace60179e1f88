"""Run a stored model's graphs in OpenVINO, with the scan kernel between them."""

import os
import platform
import queue
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np

from lumenseg.errors import UsageError
from lumenseg.inference.levels import Logits
from lumenseg.store.model import FIRST_CLASS, INPUT, OUTPUT, StoredModel

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # read on import, and otherwise it reports home

import openvino as ov
from openvino import opset13
from openvino.preprocess import PrePostProcessor
from openvino.utils.decorators import custom_preprocess_function

_FEATURES = "features"
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")  # int8 is measured on no other processor


class Engine:
    """OpenVINO on the CPU. `precision` is "f32" or "bf16"; by default it is OpenVINO's choice for this processor.

    Compiled graphs are not cached: OpenVINO does not check its cache, so a damaged one gives wrong masks unnoticed.
    """

    def __init__(self, threads: int | None = None, precision: str | None = None) -> None:
        self.core = ov.Core()
        offered = ["bf16", "f32"] if "BF16" in self.core.get_property("CPU", "OPTIMIZATION_CAPABILITIES") else ["f32"]
        # Some processors only emulate the bf16 that they list. On Arm the choice is f16, in which no model is measured.
        chosen = self.core.get_property("CPU", "INFERENCE_PRECISION_HINT")
        self.precision = precision or ("bf16" if chosen == ov.Type.bf16 else "f32")
        if self.precision not in offered:
            raise UsageError(f"this processor has no precision {precision}; it has {', '.join(offered)} and int8")
        self._settings: dict[str, Any] = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads or 0,
            "ENABLE_CPU_PINNING": False,  # pinned, every worker process would take the same cores
        }

    def compile(self, graph: ov.Model, precision: str | None = None) -> ov.CompiledModel:
        settings = self._settings | {"INFERENCE_PRECISION_HINT": precision or self.precision}
        return self.core.compile_model(graph, "CPU", settings)


class CompiledNetwork:
    """RGB uint8, size × size × 3 → float32 logits, channels × size × size. Threads may call it at once.

    In the precision "int8", the rest of the first graph runs in float32: bfloat16 would double the masks' error. A
    second graph runs in `float_precision`, the faster float type that the processor has.
    """

    def __init__(self, model: StoredModel, threads: int | None = None, precision: str | None = None) -> None:
        if precision == "int8" and not model.int8:
            raise UsageError(f"{model.name} has no int8 graph: see `lumenseg quantise --help`")
        engine = Engine(threads, None if precision == "int8" else precision)
        quantised = precision == "int8" if precision else _prefers_int8(model, engine)
        self._graphs = _compile(model, engine, quantised)
        self.precision, self.float_precision = "int8" if quantised else engine.precision, engine.precision
        self.threads = int(self._graphs[0].get_property("INFERENCE_NUM_THREADS"))
        self._scans = model.scans
        self._idle: queue.LifoQueue[_Pass] = queue.LifoQueue()
        self._idle.put(_Pass(self._graphs))  # two threads that made the first at once could deadlock inside OpenVINO

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with self._idle_pass() as run:
            self._run_first_graph(run, pixels)
            return self._finish(run)

    def with_features(self, pixels: np.ndarray) -> tuple[Logits, np.ndarray | None]:
        """The logits and, from the same pass, the mobile encoder's features at stride 16; None for other encoders.

        If the first graph gives the first class, the second runs only once another channel is read.
        """
        with self._idle_pass() as run:
            ticket = self._run_first_graph(run, pixels)
            features = run.arrays[_FEATURES][0].copy() if _FEATURES in run.arrays else None
            if FIRST_CLASS not in run.arrays:
                return self._finish(run), features
            return _LateLogits(run.arrays[FIRST_CLASS][0, 0].copy(), partial(self._resume, pixels, ticket)), features

    def _resume(self, pixels: np.ndarray, ticket: object) -> np.ndarray:
        with self._idle_pass() as run:
            if run.ticket is not ticket:  # it has served another picture since
                self._run_first_graph(run, pixels)
            return self._finish(run)

    def _run_first_graph(self, run: _Pass, pixels: np.ndarray) -> object:
        run.arrays[INPUT][0], run.ticket = pixels, object()
        run.requests[0].infer(share_outputs=True)
        return run.ticket

    def _finish(self, run: _Pass) -> np.ndarray:
        arrays = run.arrays
        if self._scans:
            from lumenseg.kernels import scan_cpu

            scans = [([arrays[name] for name in scan.inputs], arrays[scan.output]) for scan in self._scans]
            scan_cpu.forward_into(scans, self.threads)
        for request in run.requests[1:]:
            request.infer(share_outputs=True)
        return arrays[OUTPUT][0].copy()

    @contextmanager
    def _idle_pass(self) -> Iterator[_Pass]:
        """The one that was used last, which may still hold the caller's picture."""
        try:
            run = self._idle.get_nowait()
        except queue.Empty:
            run = _Pass(self._graphs)
        yield run
        self._idle.put(run)


class _LateLogits:
    """The first channel now, and the others when one of them is read."""

    def __init__(self, first: np.ndarray, compute_all: Callable[[], np.ndarray]) -> None:
        self._first, self._all = first, cache(compute_all)

    def __getitem__(self, channel: int) -> np.ndarray:
        return self._all()[channel] if channel else self._first


class _Pass:
    """One request for each graph. Tensors of one name share their memory, which `arrays` gives by that name."""

    def __init__(self, graphs: list[ov.CompiledModel]) -> None:
        self.requests = [graph.create_infer_request() for graph in graphs]
        self.ticket: object = None  # stands for the picture whose tensors it holds
        tensors: dict[str, ov.Tensor] = {}
        for graph, request in zip(graphs, self.requests, strict=True):
            for port in (*graph.inputs, *graph.outputs):
                if known := port.names & tensors.keys():
                    request.set_tensor(port, tensors[known.pop()])
                tensors |= dict.fromkeys(port.names, request.get_tensor(port))
        self.arrays = {name: tensor.data for name, tensor in tensors.items()}


def _prefers_int8(model: StoredModel, engine: Engine) -> bool:
    """The mobile encoder's layers are so small that bfloat16 runs them as quickly, and it loads sooner."""
    as_quick = engine.precision == "bf16" and model.network.get("encoder") == "mobile"
    return bool(model.int8 and model.int8.default) and _IS_X86 and not as_quick


def _compile(model: StoredModel, engine: Engine, quantised: bool) -> list[ov.CompiledModel]:
    first = model.int8.graph if quantised and model.int8 else model.graphs[0]
    graphs = [engine.core.read_model(model.read(name)) for name in (first, *model.graphs[1:])]
    if model.network.get("encoder") == "mobile":
        _output_features(graphs[0], [1, 96, model.size // 16, model.size // 16])
    read = {FIRST_CLASS, *(name for scan in model.scans for name in (*scan.inputs, scan.output))}  # as float32
    crossing = {name for graph in graphs[1:] for port in graph.inputs for name in port.names} - read
    return [
        engine.compile(adapt_ends(graph, crossing, engine.precision, int8), "f32" if int8 else engine.precision)
        for graph, int8 in zip(graphs, (quantised, False), strict=False)
    ]


def _output_features(graph: ov.Model, shape: list[int]) -> None:
    """Inner tensors have no lasting names. The skip that is wanted is the last of its shape that two layers read."""
    for node in reversed(graph.get_ordered_ops()):
        port = node.output(0)
        if port.names and port.partial_shape == ov.PartialShape(shape) and len(port.target_inputs) > 1:
            graph.add_outputs(port)[0].get_tensor().add_names({_FEATURES})
            return


def adapt_ends(graph: ov.Model, crossing: set[str], precision: str, quantised: bool = False) -> ov.Model:
    """Take pixels as they are, and pass the `crossing` tensors between graphs in the form that they are computed in."""
    steps = PrePostProcessor(graph)
    for ports, end in ((graph.inputs, steps.input), (graph.outputs, steps.output)):
        for index, port in enumerate(ports):
            if INPUT in port.names:
                end(index).tensor().set_element_type(ov.Type.u8)
                pixels = end(index).preprocess().convert_element_type(ov.Type.f32)
                if quantised:
                    pixels.custom(_to_unit_range)
                else:
                    pixels.scale(255.0)
            elif port.names & crossing:
                end(index).tensor().set_element_type(getattr(ov.Type, precision))
            else:
                continue
            if len(port.shape) == 4:
                end(index).tensor().set_layout(ov.Layout("NHWC"))
                end(index).model().set_layout(ov.Layout("NCHW"))
    return steps.build()


@custom_preprocess_function
def _to_unit_range(pixels: ov.Output) -> ov.Node:
    """Divide by 255 in the one way that lets an int8 convolution read the bytes where they lie."""
    return opset13.fake_quantize(pixels, *np.array([0, 255, 0, 1], np.float32), levels=256)
