"""The advice for PyTorch and CUDA, each on a program that has the mistake and on one that only looks like it.

Times are microseconds. On the GPU here, good kernels multiply at 10 TFLOP/s in fp32 and 100 in 16 bits, and move
1 MB in 1 us.
"""

import json
from contextlib import contextmanager
from statistics import median

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows
from programs import Program

PEAKS = "SELECT 40 / 3 AS fp32_tflops, 200 / 3 AS tf32_tflops, 400 / 3 AS fp16_tflops, 1e12 / 0.85 AS bytes_per_s"
SQUARES = [[1000, 1000], [1000, 1000]]
HALF = "c10::BFloat16"


class Torch(Program):
    @contextmanager
    def inside(self, name, cat="cpu_op", **args):
        start, self.now = self.now, self.now + 1
        yield
        self.now += 1
        self.span(cat, name, start, self.now, **args)

    def op(self, name, kernel, dur, dims=None, kind="float", given=None, **launch):
        args = {"External id": self.correlation + 1}
        shapes = {"Input Dims": dims, "Input type": [kind] * len(dims), "Concrete Inputs": given} if dims else {}
        with self.inside(f"aten::{name}", **args, **shapes):
            self.launch(kernel, dur, **launch)
            self.events[-2]["args"] |= args

    def pointwise(self, name, dur, size=10**8):
        self.op(name, f"void at::native::vectorized_elementwise_kernel<4, {name}>(int)", dur, [[size]])

    def pause(self, dur):
        self.now += dur


@pytest.fixture
def ask(tmp_path):
    def run(step, query, **parameters):
        (tmp_path / "_peaks.sql").write_text(PEAKS)
        program = Torch()
        for number in range(3):
            with program.inside(f"ProfilerStep#{number}", "user_annotation"):
                step(program)
                program.sync()
        with load(program.trace(), library=tmp_path) as trace:
            return rows(trace, query, **parameters)

    return run


@pytest.fixture
def plan(ask):
    """The concrete findings in order, with their savings."""
    query = "SELECT finding, round(saving_dur / 1000) FROM diagnose WHERE kind = 'concrete'"
    return lambda step: ask(step, query, profiler="keep")


def test_mixed_precision(plan):
    """The floor is 2 + 200. In 16 bits it is 2 + 20, and 3 for the cast; twice that is 50."""
    assert plan(lambda p: p.op("mm", "sgemm", 404, SQUARES)) == [("mixed_precision", 354)]
    assert plan(lambda p: p.op("mm", "gemm", 404, SQUARES, HALF)) == []


@pytest.mark.parametrize(
    ("kernel", "saving"),
    [("ampere_sgemm_128x64_nn", 876), ("Cijk_Ailk_Bljk_SB_MT128x128", 876), ("sm90_xmma_gemm_f32f32_tf32f32_f32", 396),
     ("Cijk_Ailk_Bljk_BBS_BH_MT128x128", None), ("ampere_fp16_s1688gemm_fp16", None)],
)  # fmt: skip
def test_mixed_precision_by_names(plan, kernel, saving):
    """It keeps 4, and 1.2 times a tenth of fp32's 1,000 or half of TF32's."""
    assert dict(plan(lambda p: p.op("mm", kernel, 1000))).get("mixed_precision") == saving


def test_what_a_mixed_program_leaves_in_fp32_is_its_choice(plan):
    assert plan(lambda p: (p.op("mm", "gemm", 900, SQUARES, HALF), p.op("mm", "sgemm", 404, SQUARES))) == []


def test_fused_attention(plan):
    """Each product has 0.8 GFLOP, which at half of the peak take 2 + 12. Of 500, 28 stay."""

    def attention(product):
        return lambda p: (
            p.op(product, "gemm", 100, [[8, 1000, 50], [8, 50, 1000]], HALF),
            p.op("_softmax", "softmax_warp_forward", 300, [[8, 1000, 1000]], HALF),
            p.op(product, "gemm", 100, [[8, 1000, 1000], [8, 1000, 50]], HALF),
        )

    assert plan(attention("bmm")) == [("fused_attention", 472)]
    assert plan(attention("mm")) == []


def test_fuse_kernels(plan):
    """Of 400, 1.25 times the longest stay. Kernels of one kind, or on different tensors, are no chain."""

    def run(*names, sizes=(10**8,) * 3):
        return lambda p: list(map(p.pointwise, names, (100, 200, 100), sizes))

    assert plan(run("mul", "tanh", "add")) == [("fuse_kernels", 150)]
    assert plan(run("add", "add", "add")) == []
    assert plan(run("mul", "tanh", "add", sizes=(10**8, 10**8, 10**7))) == []


def test_channels_last(plan):
    """Two transposes go, but for 5 that the convolution then waits for its launch. Batch norm moves 70 MB three
    times, at 0.7 / 0.85 MB a microsecond: 4 + 255 instead of 1,000."""

    def network(convolutions):
        def step(p):
            p.op("cudnn_convolution", "nchwToNhwcKernel", 100)
            for _ in range(convolutions):
                p.op("cudnn_convolution", "xmma_fprop_f16f16", 200)
            p.op("cudnn_convolution", "nhwcToNchwKernel", 100)
            p.op("cudnn_batch_norm", "bn_fw_tr_1C11_kernel_NCHW", 1000, [[35, 100, 100, 100]], "c10::Half")

        return step

    assert plan(network(1)) == [("channels_last", 195 + 741)]
    assert plan(network(5)) == []


@pytest.mark.parametrize(
    ("name", "op", "has_closure", "saving"),
    [("AdamW", "_foreach_mul_", False, 1200), ("AdamW", "_foreach_mul_", True, 1200),
     ("SGD", "_foreach_mul_", False, 844), ("AdamW", "_fused_adamw_", False, None),
     ("SGD", "_foreach_add_", False, None)],
)  # fmt: skip
def test_fused_optimizer(plan, name, op, has_closure, saving):
    """Of 1,900, Adam keeps 7 passes of 19, and SGD with momentum 5 of 9. A closure's model keeps its time."""

    def step(p):
        for _ in range(not has_closure):
            p.op("mm", "hgemm", 1000)
        with p.inside(f"Optimizer.step#{name}.step", "user_annotation"):
            for _ in range(has_closure):
                p.op("mm", "hgemm", 1000)
            for _ in range(4):
                p.op(op, "multi_tensor_apply_kernel", 475)

    assert dict(plan(step)).get("fused_optimizer") == saving


def test_skip_recompute(plan):
    """The node's own product stays. The others go, each with the 1 before it."""

    def training(layers):
        def step(p):
            p.op("linear", "hgemm", 1000)
            with p.inside("autograd::engine::evaluate_function: AddmmBackward0"), p.inside("AddmmBackward0"):
                for _ in range(layers):
                    p.op("linear", "hgemm", 100)
                p.op("mm", "hgemm", 200)

        return step

    assert plan(training(3)) == [("skip_recompute", 303)]
    assert plan(training(1)) == []


def test_skip_gc_comes_instead_of_a_pause(plan):
    """The collection's 30,002 go, but the kernel ran for 100 of them."""

    def step(p):
        p.op("mm", "hgemm", 100)
        with p.inside("<built-in function collect>", "python_function"):
            p.pause(30_000)

    [(finding, saving)] = plan(step)
    assert finding == "skip_gc" and saving == pytest.approx(29_902, abs=3)


def test_without_stacks_a_long_empty_pause_is_the_collector_unless_it_prepares_an_upload(plan):
    def loading(p):
        p.op("mm", "hgemm", 100)
        p.pause(30_000)
        p.op("copy_", "Memcpy HtoD (Pinned -> Device)", 100)

    assert [name for name, _ in plan(lambda p: (p.op("mm", "hgemm", 100), p.pause(30_000)))] == ["skip_gc"]
    assert [name for name, _ in plan(loading)] == ["host_pause"]


def test_keep_cache_comes_instead_of_a_graph(plan):
    """Four allocations of 150 hold the launches up, and then four frees of 100 the step's end."""

    def emptying(frees):
        def step(p):
            for _ in range(4):
                p.call("cudaMalloc", 150)
            p.op("mm", "hgemm", 100)
            p.sync()
            for _ in range(frees):
                p.call("cudaFree", 100)

        return step

    assert plan(emptying(4)) == [("keep_cache", 1000)]
    assert "keep_cache" not in dict(plan(emptying(0)))


def test_a_program_that_runs_once_may_allocate():
    program = Program()
    for name in ("cudaMalloc", "cudaFree") * 2:
        program.launch("first", 2)
        program.call(name, 100)
    for index in range(60):
        program.launch(f"k{index}", 2, call_dur=10)
    with load(program.trace()) as trace:
        found = dict(rows(trace, "SELECT finding, after FROM diagnose"))
    assert found["launch_bound"] is None and "keep_cache" not in found


def test_a_loop_on_the_gpus_values_is_vectorised_and_not_captured(plan):
    """Between 21 waits lie 20 turns of 51, of which two stay. A loop of large kernels is left alone."""

    def loop(dur):
        def step(p):
            for _ in range(21):
                p.op("add", "k", dur)
                p.pause(35)
                with p.inside("aten::nonzero"):
                    p.launch("Memcpy DtoH (Device -> Pinned)", 1, bytes=4)
                    p.sync()
            p.op("add", "k", dur)

        return step

    finding, saving = plan(loop(2))[0]
    assert finding == "data_dependent_loop" and saving == pytest.approx(18 * 51, rel=0.1)
    assert "data_dependent_loop" not in dict(plan(loop(100)))


def test_a_recompile_is_named_but_the_first_compile_is_not(plan):
    def compiling(steps):
        def step(p):
            if next(steps):
                with p.inside("entire_frame_compile", "user_annotation"):
                    p.pause(9998)
            p.op("mm", "hgemm", 100)

        return step

    assert plan(compiling(iter([True] * 3))) == [("recompile", 10_000)]
    assert plan(compiling(iter([True, False, False]))) == []


def test_a_graph_break_is_named_but_two_compiled_modules_are_not(ask):
    def broken(p):
        with p.inside("Torch-Compiled Region: 0/0"), p.inside("Torch-Compiled Region: 1/0"):
            p.op("mm", "hgemm", 100)

    def whole(p):
        for number in (0, 1):
            with p.inside(f"Torch-Compiled Region: {number}/0"):
                p.op("mm", "hgemm", 100)

    query = "SELECT evidence FROM diagnose WHERE finding = 'graph_break'"
    assert ask(broken, query) == [("compiled code resumes in 1 place, 3 times in all",)]
    assert ask(whole, query) == []


def test_a_loaders_pause_names_its_workers(ask):
    def step(p):
        with p.inside("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", "user_annotation"):
            p.pause(30_000)
        p.op("mm", "hgemm", 100)

    assert ask(step, "SELECT finding, contains(summary, 'num_workers=4') FROM diagnose") == [("host_pause", True)]


def test_larger_grid(ask):
    """Ten blocks on 100 multiprocessors."""
    query = "SELECT kind, saving_dur // 1000 FROM diagnose WHERE finding = 'larger_grid'"
    assert ask(lambda p: p.launch("k", 1000, grid=[10]), query) == [("hypothetical", 900)]
    assert ask(lambda p: p.launch("k", 1000, grid=[100]), query) == []


def test_a_program_near_its_floor_is_told_so_and_nothing_else(ask):
    """The floor is 2 + 160, and the step takes 9 more than its kernel."""
    dims, query = [[2000, 2000], [2000, 2000]], "SELECT finding, summary[:36] FROM diagnose"
    assert ask(lambda p: p.op("mm", "gemm", 171, dims, HALF), query) == [
        ("near_floor", "The program runs at 90% of its floor")
    ]
    assert [name for name, _ in ask(lambda p: p.op("mm", "gemm", 400, dims, HALF), query)] == ["queue_bound"]


def test_efficiency(ask):
    """At stride 2 a convolution has 10 x 100 x 50 x 50 outputs of 20 x 9 products each; backward, twice that."""
    image, weights, out = [10, 20, 100, 100], [100, 20, 3, 3], [10, 100, 50, 50]
    heads = [2, 4, 1000, 50]

    def step(p):
        p.op("addmm", "sgemm", 404, [[1000], *SQUARES])
        p.op("cudnn_convolution", "conv", 500, [image, weights], given=["", "", "[1, 1]", "[2, 2]", "[1, 1]", "1"])
        p.op("convolution_backward", "conv", 500, [out, image, weights], given=[""] * 10 + ["[True, True, False]"])
        p.op("_cudnn_attention_forward", "sdpa", 100, [heads] * 3, HALF, ["", "0.", "True"])
        p.pointwise("tanh", 1604)
        p.op("index_select", "gather", 7, [[10**6, 100], [5]])
        p.op("mul", "k", 5)

    query = "SELECT op, calls, flops, bytes, floor_dur // 3000, bound, basis[:9] FROM efficiency ORDER BY op"
    assert ask(step, query) == [
        ("aten::_cudnn_attention_forward", 3, 0.8e9, 3_200_000, 14, "compute", "the table"),
        ("aten::addmm", 3, 2e9, 12_004_000, 202, "compute", "the table"),
        ("aten::convolution_backward", 3, 1.8e9, 26_144_000, 227, "compute", "the table"),
        ("aten::cudnn_convolution", 3, 0.9e9, 18_072_000, 114, "compute", "the table"),
        ("aten::index_select", 3, None, None, None, None, "its shape"),
        ("aten::mul", 3, None, None, None, None, "no shapes"),
        ("aten::tanh", 3, None, 800_000_000, 802, "memory", "the table"),
    ]


@pytest.mark.parametrize("dims", [[[0, 0], [0, 0]], [[10**30] * 40] * 2, [["x"], None], [[[1]], []]])
def test_shapes_that_make_no_sense_do_not_stop_it(ask, dims):
    def step(p):
        for op in ("bmm", "_softmax", "bmm", "cudnn_convolution", "convolution_backward", "_flash_attention_forward"):
            p.op(op, "softmax" if op == "_softmax" else "sgemm", 100 * (op != "bmm"), dims, given=["[0, 0]"] * 6)

    query = "SELECT sum(calls), bool_and(coalesce(floor_dur <= dur, true)), EXISTS (FROM diagnose) FROM efficiency"
    assert ask(step, query) == [(18, True, True)]


def test_efficiency_of_onnxruntime_goes_by_the_best_rate_of_an_unknown_gpu():
    with load(FIXTURES / "ort_1.30_submit_each.json.gz") as trace:
        query = "SELECT flops, bytes, basis FROM efficiency WHERE op = 'MatMul' AND shape = '[[1,128,256],[256,256]]'"
        assert rows(trace, query) == [(2 * 128 * 256 * 256, 4 * 256 * (128 + 256 + 128), "the best rate in this trace")]


@pytest.mark.parametrize(
    ("name", "peak"), [("NVIDIA H100 PCIe", 756), ("NVIDIA H100 80GB HBM3", 989), ("NVIDIA A10G", 70), ("Other", None)]
)
def test_peaks(name, peak):
    program = Program()
    program.launch("k", 1)
    trace = json.loads(program.trace()) | {"deviceProperties": [{"id": 0, "name": name}]}
    with load(json.dumps(trace).encode()) as loaded:
        assert rows(loaded, "SELECT max(fp16_tflops) FROM _peaks") == [(peak,)]


FIXES = {
    "precision": "mixed_precision", "attention": "fused_attention", "layout": "channels_last", "gc": "skip_gc",
    "optimizer": "fused_optimizer", "fusion": "fuse_kernels", "allocator": "keep_cache", "recompute": "skip_recompute",
    "data_dependent": "vectorize",
}  # fmt: skip


@needs_shared
def test_ordinary_programs():
    def found(name):
        with load(folder / f"{name}.json.gz") as trace:
            return rows(trace, "SELECT coalesce(fix, finding), saving_dur, saving_min, saving_max FROM diagnose")

    folder, errors, in_range = SHARED / "truth/ordinary", [], []
    pairs = json.loads((folder / "expected.json").read_text())["pairs"]
    assert [row[0] for row in found("gpt_tuned.before")] == ["near_floor"]
    for name, pair in pairs.items():
        if pair["fix"]:
            fix, saving, least, most = found(f"{name}.before")[0]
            real = pair["unprofiled_before_ns"] - pair["unprofiled_after_ns"]
            assert fix == FIXES[pair["kind"]] and fix not in [row[0] for row in found(f"{name}.after")], name
            errors.append(abs(saving - real) / pair["unprofiled_before_ns"])
            in_range.append(least <= real <= most)
    assert median(errors) < 0.1 and sum(in_range) >= 0.8 * len(in_range)
