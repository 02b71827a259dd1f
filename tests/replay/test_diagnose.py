"""Each rule of `diagnose` and `health`, on a program that has the fault and on real captures."""

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows
from programs import Program

import tpext


def findings(source):
    with load(source) as trace:
        return {name: rest for name, *rest in rows(trace, "SELECT finding, dur, evidence FROM diagnose")}


def faults(program):
    with load(program.trace()) as trace:
        return rows(trace, "SELECT count, detail FROM health WHERE status = 'fault'")


def loop(count, dur, after=lambda program: None, name="k", **launch):
    program = Program()
    for _ in range(count):
        program.launch(name, dur, **launch)
        after(program)
    return program


def savings(program):
    return {name: dur for name, (dur, _) in findings(program.trace()).items()}


def predicted(program, **fix):
    with load(program.trace()) as trace:
        return rows(trace, "SELECT step_dur // 1000, predicted_dur // 1000 FROM what_if", **fix)[0]


def test_launch_bound():
    """60 calls of 10 us for kernels of 2 take 603 us. As a graph they take 20 + 60 to launch, and 3 each."""
    assert savings(loop(60, 2, call_dur=10)) == {"launch_bound": (603 - 80 - 60 * 3) * 1000}


def test_a_program_that_runs_a_graph_is_not_told_to_capture_one():
    """Halving the 59 calls of 10 us between launches saves 295."""
    program = loop(60, 2, call_dur=10)
    program.events[0]["name"] = "cudaGraphLaunch"
    assert savings(program) == {"tiny_kernels": 295_000}


def test_a_trace_without_gpu_times_is_promised_no_saving():
    with load(FIXTURES / "wide_lazyRelease.jsonl") as trace:
        assert rows(trace, "SELECT finding FROM diagnose") == [("cache_mode",)]
        assert rows(trace, "what_if") == []


def test_queue_bound():
    assert savings(loop(20, 100)) == {"queue_bound": 20 * 50_000}


def test_a_sync_in_a_loop():
    """A turn takes 43 us: 20 in the launch, 1 after it, 20 on the GPU and 2 to wake up. With no sync it takes 21."""
    program = loop(12, 20, Program.sync, call_dur=20)
    assert next(iter(savings(program))) == "blocking_sync"
    assert predicted(program, fix="remove_syncs") == (43, 21)


def test_a_pause_is_named_by_what_filled_it():
    """Without the pauses, the kernels start 5 us after the first launch, and follow each other 1.5 us apart."""

    def read(program):
        program.span("user_annotation", "next_batch", program.now, program.now + 3000)
        program.now += 3000

    with load(loop(3, 500, read).trace()) as trace:
        found = rows(trace, "SELECT finding, fix, target, saving_dur FROM diagnose LIMIT 1")
    assert found == [("host_pause", "faster_host", "next_batch", (6513 - 1508) * 1000)]


def test_a_busy_machine_is_not_the_programs_pause():
    """The thread is stopped for 5 ms in each step: at one place, as by its own work, or anywhere."""

    def found(places):
        program = Program()
        for step, place in enumerate(places):
            start = program.now
            for index in range(12):
                program.launch(f"k{index}", 50)
                program.now += 5000 * (index == place)
            program.sync()
            program.span("user_annotation", f"ProfilerStep#{step}", start, program.now)
        return savings(program)

    assert "host_pause" in found([4] * 6)
    assert "host_pause" not in found([4, 9, 1, 7, 2, 10])


@needs_shared
@pytest.mark.parametrize("runtime", ["chromium", "node", "deno"])
@pytest.mark.parametrize("name", ["readback", "submits"])
def test_a_fixed_program_is_not_blamed_for_pauses(runtime, name):
    assert "host_pause" not in findings(SHARED / f"truth/webgpu_hardware/{runtime}_{name}.after.jsonl.gz")


def test_a_hypothetical_saving_comes_after_every_concrete_one():
    with load(FIXTURES / "train_before.json.gz") as trace:
        found = rows(trace, "SELECT finding, kind FROM diagnose")
    assert found[0] == ("blocking_sync", "concrete") and found[-1] == ("queue_bound", "hypothetical")


def test_only_stars_and_question_marks_are_wild():
    program = loop(10, 100, name="layer[0]")
    program.launch("layer0", 50)
    step, faster = predicted(program, fix="faster_gpu", target="*[0]", scale=0)
    assert step - faster > 950


def test_work_that_starts_late_for_no_known_reason_is_not_promised_to_a_graph():
    assert savings(loop(11, 20, call_dur=1, delay=30)) == {"late_start": 10 * 30_000, "queue_bound": 11 * 10_000}


def test_pageable_copies():
    """At 25 GB/s, and 2 us to start, 1 MB takes 42 us and not 500."""
    program = loop(2, 500, name="Memcpy HtoD (Pageable -> Device)", bytes=10**6)
    assert savings(program)["pageable_copies"] == 2 * 458_000


@pytest.mark.parametrize(
    ("first", "second", "blocks", "saving"),
    [
        ("a", "Memcpy HtoD", 100, 91_000),
        ("a", "b", 10, 91_000),
        ("a", "b", 100, None),
        ("Memcpy HtoD", "b", 10, None),
    ],
    ids=["an upload", "small kernels", "kernels that fill the GPU", "a kernel that needs its upload"],
)
def test_sync_bound(first, second, blocks, saving):
    """The first runs 15..115 us, and the second 116..216. Unhindered, the second would start at 25."""
    program = loop(1, 100, name=first, grid=[blocks])
    program.stream_wait(8, 7)
    program.now += 4
    program.launch(second, 100, stream=8, grid=[blocks])
    assert savings(program).get("sync_bound") == saving


def test_a_faster_gpu_frees_a_host_that_waited_for_room_in_the_queue():
    """The queue holds 120 kernels of 100 us, so each later launch returns when one of them ends."""
    program = Program()
    for index in range(400):
        room = program.stages[index - 120][3] if index >= 120 else 0
        program.launch("k", 99, call_dur=max(room - program.now, 0) + 4)
    assert predicted(program, fix="faster_gpu", scale=0.5) == (40_004, 20_204)
    assert predicted(program, fix="faster_host", scale=0.5) == (40_004, 40_004)


def test_steps_are_guessed_from_repetition_and_one_can_be_chosen():
    program = Program()
    for _ in range(4):
        for name in ("embed", "layer", "layer", "layer", "head"):
            program.launch(name, 20)
        program.sync()
    with load(program.trace()) as trace:
        assert rows(trace, "SELECT stages, evidence FROM phases") == [(5, "guessed")] * 4
        assert rows(trace, "SELECT sum(count) FROM kernels", phase="step 2") == [(5,)]


def test_one_of_several_steps_with_one_name_can_be_chosen():
    program = Program()
    for launches in (1, 2, 3):
        start = program.now
        for _ in range(launches):
            program.launch("k", 2)
        program.span("user_annotation", "step[DECODE bs=32]", start, program.now)
    with load(program.trace()) as trace:
        assert rows(trace, "SELECT kind, count(*) FROM phase GROUP BY kind") == [("step", 3)]
        assert rows(trace, "SELECT count FROM kernels", phase="step[DECODE bs=32]#2") == [(2,)]


@pytest.mark.parametrize(
    ("fix", "words"),
    [
        ({"fix": "faster"}, "there is no fix faster"),
        ({"fix": "faster_gpu", "target": "kk"}, "is called kk"),
        ({"fix": "faster_gpu", "scale": -1}, "scale must be"),
        ({"fix": "faster_gpu+graph", "target": "k;k;k"}, "one for each fix"),
        ({"target": "k"}, "needs a fix"),
        ({"real_step": 0}, "real_step must be"),
    ],
)
def test_a_mistake_in_what_if_is_named(fix, words):
    with pytest.raises(tpext.Error, match=words):
        predicted(loop(3, 5), **fix)


@pytest.mark.parametrize(
    ("name", "family", "kind"),
    [
        ("void at::native::reduce_kernel<512, 1, Op<float> >(Op<float>)", "reduce_kernel", "reduction"),
        ("ampere_sgemm_128x64_tn", "ampere_sgemm", "matrix product"),
        ("void cutlass::Kernel2<cutlass_80_s1688gemm_64x64_nn>(P)", "cutlass_80_s1688gemm", "matrix product"),
        ("sm90_xmma_fprop_implicit_gemm_bf16bf16_f32_nhwc", "sm90_xmma_fprop_implicit_gemm", "convolution"),
        ("_ZN5aiter16fmha_fwd_kernelILi1EEEvPf", "fmha_fwd_kernel", "attention"),
        ("triton_poi_fused_all_reduce_3", "triton_poi_fused_all_reduce", "elementwise"),
        ("ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)", "ncclDevKernel_Generic", "collective"),
        ("rcclGenericKernel", "rcclGenericKernel", "collective"),
        ("void dpsk::ep::internode::cached_notify<false>(int)", "cached_notify", "collective"),
        ("void deep_ep::internode_ll::combine<7168, 9>(void*)", "combine", "collective"),
        ("void deep_ep::layout::get_dispatch_layout<256>(long const*)", "get_dispatch_layout", "other"),
        ("void barrier_on_stream_kernel_threadgroup<1>(int)", "barrier_on_stream_kernel_threadgroup", "collective"),
        ("c10d::symmetric_memory::barrier_kernel(unsigned int**, int)", "barrier_kernel", "collective"),
        ("void (anonymous namespace)::multimem_reduce_kernel<16>(char*)", "multimem_reduce_kernel", "collective"),
        ("void sglang::cross_device_reduce_1stage<half, 2>(RankData*)", "cross_device_reduce_1stage", "collective"),
        ("void flash::flash_fwd_splitkv_combine_kernel<T>(P)", "flash_fwd_splitkv_combine_kernel", "attention"),
    ],
)
def test_families_and_classes(name, family, kind):
    with load(loop(1, 5, name=name, grid=[4, 2, 1]).trace()) as trace:
        assert rows(trace, "SELECT stage_name, class, underfilled FROM kernels", by="family") == [(family, kind, 1)]


def test_the_backward_pass_belongs_to_the_main_threads_annotation_and_line():
    program = Program()
    for _ in range(3):
        program.launch("forward", 2)
        program.launch("loss", 2)
        start, program.tid = program.now, 2
        program.now += 2
        program.launch("grad", 7)
        program.launch("grad", 7)
        program.tid, program.now = 1, program.now + 2
        program.span("python_function", "torch/_tensor.py(5): backward", start + 1, program.now - 1)
        program.span("user_annotation", "backward", start, program.now)
    program.span("python_function", "train.py(12): step", 0, program.now + 1)
    with load(program.trace()) as trace:
        assert rows(trace, "SELECT name, gpu_dur FROM operators", by="annotation") == [("backward", 42_000)]
        assert rows(trace, "SELECT DISTINCT location, stack FROM host_launch ORDER BY stack") == [
            ("step train.py:12", "backward torch/_tensor.py:5\nstep train.py:12"),
            ("step train.py:12", "step train.py:12"),
        ]


def test_a_full_profiler_buffer():
    program = loop(10, 5)
    for _ in range(100):
        program.call("cudaLaunchKernel", 2)
    [(count, detail)] = faults(program)
    assert count == 100 and "buffer is full" in detail


@pytest.mark.parametrize(
    ("ts", "end", "words"),
    [(-2 * 10**9, 5 - 2 * 10**9, "time 0"), (0, 9000, "far longer"), (10**9, 10**9 + 5, "ten minutes")],
)
def test_a_stage_with_an_absurd_time(ts, end, words):
    program = loop(12, 5)
    program.correlation += 1
    program.on_gpu("kernel", "k", ts, end, 7)
    program.events = [event | {"ts": event["ts"] + 2 * 10**9} for event in program.events]
    [(count, detail)] = faults(program)
    assert count == 1 and words in detail


def test_the_planted_sync_comes_first_and_only_after_the_change():
    name, (_, evidence) = next(iter(findings(FIXTURES / "torch_regress_after.json.gz").items()))
    assert name == "blocking_sync"
    assert evidence.startswith("60 calls to cudaStreamSynchronize in aten::item")
    assert "blocking_sync" not in findings(FIXTURES / "torch_regress_before.json.gz")


@needs_shared
@pytest.mark.parametrize(
    ("file", "largest", "absent"),
    [
        ("torch_launch_bound.json.gz", "launch_bound", "queue_bound"),
        ("torch_queue_bound.json", "queue_bound", "launch_bound"),
        ("ort_1.30_transformer.json", "slow_first_run", "cpu_fallback"),
    ],
)
def test_real_captures(file, largest, absent):
    found = findings(SHARED / "traces/gpu" / file)
    assert max(found, key=lambda name: found[name][0] or 0) == largest and absent not in found


@needs_shared
def test_the_node_that_was_forced_onto_the_cpu():
    _, evidence = findings(SHARED / "traces/gpu/ort_1.30_cpu_node.json")["cpu_fallback"]
    assert evidence.startswith("1 node ran on the CPU, /layer.0/ln2")
