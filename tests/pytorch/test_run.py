"""`tpext run` on real programs. PyTorch's CPU build is enough."""

import ast
import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from textwrap import dedent

import pytest
from helpers import FIXTURES, ROOT, load, rows, run_cli

from tpext.cli.commands import run
from tpext.inject.job import Report, ranked

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")

MODEL = """\
import gc, os, sys, time, torch
torch.set_num_threads(1)
torch.manual_seed(0)
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(6, 7), torch.nn.Linear(7, 2)
    def forward(self, x):
        x = self.first(x)
        return self.second(x)
model, batch = Net(), torch.ones(5, 6)
"""
STEPS = "SELECT name FROM phase ORDER BY ts"
REAL_STEP = "SELECT int_value FROM metadata WHERE name = 'tpext_real_step_ns'"


def record(folder, program, *flags, command=(sys.executable, "main.py"), **options):
    (folder / "main.py").write_text(MODEL + dedent(program))
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return run_cli("run", "-o", "t.json.gz", *flags, "--", *command, cwd=folder, env=environment, **options)


def count(trace, name):
    return rows(trace, f"SELECT count(*) FROM slice WHERE name LIKE '{name}'")[0][0]


@needs_torch
def test_training_gives_steps_shapes_lines_and_the_timed_step(tmp_path):
    """With accumulation, a scaler, two optimizers and a loader whose workers call a model of their own."""
    done = record(
        tmp_path,
        """\
        often, rarely = torch.optim.SGD(model.first.parameters(), 0.1), torch.optim.Adam(model.second.parameters())
        scaler = torch.amp.GradScaler("cpu", init_scale=2.0)
        loader = torch.utils.data.DataLoader(range(160), num_workers=1, collate_fn=lambda _: (Net()(batch), batch)[1])
        gc.freeze()
        for number, x in enumerate(loader):
            scaler.scale(model(x).sum()).backward()
            if number % 2:
                scaler.step(often)
                if number % 4 == 3:
                    scaler.step(rarely)
                    gc.collect()
                    time.sleep(0.04)
                scaler.update()
        print(sys.argv[1:], "duckdb" in sys.modules or "tpext" in sys.modules)
        sys.exit(7)
        """,
        *("--warmup", "8"),
        command=(sys.executable, "-m", "main", "--steps", "--", "-o"),
    )
    assert (done.returncode, done.stdout) == (7, "['--steps', '--', '-o'] False\n")
    recorded, no_gpu = done.stderr.splitlines()
    assert "t.json.gz: 5 steps, each with a step of Adam;" in recorded and "used no GPU" in no_gpu
    with load(tmp_path / "t.json.gz") as trace:
        assert len(rows(trace, STEPS)) == 5
        assert (count(trace, "Optimizer.step#SGD%"), count(trace, "Optimizer.step#Adam%")) == (10, 5)
        assert 40e6 < rows(trace, REAL_STEP)[0][0] < 80e6
        assert rows(trace, "FROM slice WHERE category = 'python_function' OR name LIKE 'tpext%'") == []
        lines = """
            SELECT location, extract_arg(arg_set_id, 'args.Input Dims[0][1]'), count(*)
            FROM slice LEFT JOIN call_site USING (id) WHERE name = 'aten::linear' GROUP BY ALL ORDER BY 2"""
        assert [(at, int(width), n) for at, width, n in rows(trace, lines)] == [
            ("forward main.py:9", 6, 20),
            ("forward main.py:10", 7, 20),
        ]
        where = "SELECT DISTINCT location FROM slice LEFT JOIN call_site USING (id) WHERE name = "
        assert rows(trace, where + "'AddmmBackward0'") == [("<module> main.py:17",)]
        assert rows(trace, where + "'Python GC'") == [("<module> main.py:22",)]


@needs_torch
def test_a_generating_loop_is_recorded_once_it_is_steady_and_stopped(tmp_path):
    """Neither a child, nor a module with no parameters, nor one that is called once, makes the steps."""
    done = record(
        tmp_path,
        """\
        if not (child := os.fork()):
            for _ in range(80):
                model.second(torch.ones(7))
            os._exit(0)
        os.waitpid(child, 0)
        encoder, squash = torch.nn.Linear(6, 6), torch.nn.Tanh()
        x = encoder(batch)
        for token in range(500):
            model(squash(squash(x)))
            time.sleep(0.005 + max(0, 0.1 - 0.01 * token))
        print("not stopped")
        """,
        *("--stop", "--steps", "2"),
    )
    assert (done.returncode, done.stdout) == (0, "") and "2 steps, each with a call of Net;" in done.stderr
    with load(tmp_path / "t.json.gz") as trace:
        assert count(trace, "aten::tanh") == 4 and 5e6 < rows(trace, REAL_STEP)[0][0] < 15e6


@needs_torch
def test_compiled_code_is_compiled_as_without_tpext(tmp_path):
    program = """\
        from torch._dynamo.utils import counters
        optimizer, compiled = torch.optim.SGD(model.parameters(), 0.01), torch.compile(model, backend="eager")
        loss_of = torch.compile(lambda x: model.second(model.first(x)).sum(), backend="eager", fullgraph=True)
        update = torch.compile(optimizer.step, backend="eager")
        for _ in range(20):
            (loss := compiled(batch).sum() + loss_of(batch)).backward()
            update()
        print(loss.item(), dict(counters["frames"]), dict(counters["stats"]), sum(counters["graph_break"].values()))
        """
    done = record(tmp_path, program, "--warmup", "4")
    plain = subprocess.run([sys.executable, "main.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == plain.stdout and "5 steps, each with a step of SGD" in done.stderr


@needs_torch
def test_each_rank_writes_the_same_steps(tmp_path):
    done = record(
        tmp_path,
        """\
        torch.distributed.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(model)
        optimizer = torch.optim.SGD(model.parameters(), 0.01)
        for _ in range(40):
            model(batch).sum().backward()
            optimizer.step()
        torch.distributed.barrier()  # gloo aborts a rank that exits while its threads still hold a gradient
        del model, optimizer
        torch.distributed.destroy_process_group()
        """,
        command=(sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1",
                 "--nproc-per-node=2", "main.py"),
    )  # fmt: skip
    assert done.returncode == 0 and "t.rank0.json.gz t.rank1.json.gz: 5 steps" in done.stderr
    with load(tmp_path / "t.rank0.json.gz") as first, load(tmp_path / "t.rank1.json.gz") as second:
        assert rows(first, STEPS) == rows(second, STEPS) and rows(second, "SELECT rank FROM trace_info") == [(1,)]


@needs_torch
def test_the_programs_profiler_comes_first_and_ctrl_c_keeps_whole_steps(tmp_path):
    done = record(
        tmp_path,
        """\
        for _ in range(8):
            model(batch)
        with torch.profiler.profile() as own:
            for _ in range(20):
                model(batch)
        print(sum(event.name == "aten::linear" for event in own.events()), flush=True)
        for _ in range(5):
            model(batch)
        os.killpg(0, 2)
        time.sleep(60)
        """,
        *("--warmup", "0"),
        start_new_session=True,
    )
    assert (done.returncode, done.stdout) == (130, "40\n") and "KeyboardInterrupt" in done.stderr
    with load(tmp_path / "t.json.gz") as trace:
        assert len(rows(trace, STEPS)) == 2


@needs_torch
def test_a_program_that_ends_early_is_told_so_in_one_line(tmp_path):
    done = record(tmp_path, "for _ in range(6): model(batch)")
    [line] = done.stderr.splitlines()
    assert done.returncode == 0 and "ended before a steady step" in line and not (tmp_path / "t.json.gz").exists()


def test_the_program_keeps_its_sitecustomize_its_input_and_its_signals(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("MARK = 'own'")
    program = "import sitecustomize, time; print(sitecustomize.MARK, input(), flush=True); time.sleep(60)"
    with subprocess.Popen(
        [sys.executable, "-m", "tpext", "run", "-o", tmp_path / "t.json", "--", sys.executable, "-c", program],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])},
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
    ) as process:  # fmt: skip
        print("typed", file=process.stdin, flush=True)
        assert process.stdout.readline() == "own typed\n"
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM and "imported torch" in process.stderr.read()


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["-o", "t.json"], 2, "give the program"),
        (["-o", "t.json", "--", "./absent"], 127, "no such file"),
        (["-o", "absent/t.json", "--", "true"], 1, "no such folder"),
        (["-o", "setup.py", "--", "true", "setup.py"], 2, "own files"),
    ],
)
def test_what_cannot_be_run(arguments, status, words):
    done = run_cli("run", *arguments)
    assert done.returncode == status and words in done.stderr and len(done.stderr.splitlines()) == 1


def test_diagnose_goes_to_standard_error(capsys):
    trace = str(FIXTURES / "train_before.json.gz")
    run._tell([Report("5 steps", file=trace, has_gpu_work=True)], trace)
    output, errors = capsys.readouterr()
    assert output == "" and "1. blocking_sync" in errors and "tpext diff" in errors


def test_a_ranks_file():
    assert [ranked(name, 3) for name in ("a.b/t.json.gz", "a.b/t")] == ["a.b/t.rank3.json.gz", "a.b/t.rank3"]


def test_what_is_injected_needs_only_the_standard_library_of_an_older_python():
    for path in (ROOT / "tpext" / "inject").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(), feature_version=(3, 9))))
        names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
        names |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
        assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names, path
