"""Each edit, through a file of advice, on a program whose times can be worked out by hand. Times are microseconds."""

import pytest
from helpers import load, rows
from programs import Program

import tpext


@pytest.fixture
def predict(tmp_path):
    """A program's step before and after the edits that a query gives."""

    def run(program, query, **asked):
        (tmp_path / "advice").mkdir(exist_ok=True)
        (tmp_path / "advice/mine.sql").write_text(f"-- assumes: it can be done\n{query}")
        with load(program if isinstance(program, bytes) else program.trace(), library=tmp_path) as trace:
            return rows(trace, "SELECT step_dur // 1000, predicted_dur // 1000 FROM what_if", fix="mine", **asked)[0]

    return run


def stepped(body, steps=4):
    program = Program()
    for step in range(steps):
        start = program.now
        body(program)
        program.span("user_annotation", f"ProfilerStep#{step}", start, program.now)
    return program


def three_kernels(program):
    """Launches of 4 at 0, 4 and 8. The kernels run 5..105, 106..156 and 157..177, and the sync returns at 179."""
    program.span("cpu_op", "first_two", program.now, program.now + 8)
    for name, dur in (("a", 100), ("b", 50), ("c", 20)):
        program.launch(name, dur)
    program.sync()


def small_kernels(program):
    """Ten launches of 10, each with a kernel of 2 that starts 11 after it. The last ends at 103, the sync at 105."""
    for _ in range(10):
        program.launch("k", 2, call_dur=10)
    program.sync()


def loads_first(program):
    """300 of loading, a launch of 4, a kernel of 100 from 305, and a sync that returns at 407."""
    program.span("user_annotation", "load", program.now, program.now + 300)
    program.now += 300
    program.launch("k", 100)
    program.sync()


@pytest.mark.parametrize(
    ("query", "after"),
    [
        ("SELECT 'resize' AS edit, id, 0.5 AS scale FROM gpu_render_stage WHERE name = 'a'", 179 - 50),
        ("SELECT 'resize' AS edit, site_id, 30000 AS max_dur FROM _stage_site", 179 - 70 - 20),
        ("SELECT 'resize' AS edit, id, 0.1 AS scale FROM slice WHERE name = 'first_two'", 179 - 135),
        ("SELECT 'resize' AS edit, id, 0 AS scale FROM host_launch", 179 - 164),  # now the third launch holds it up
        ("SELECT 'hurry' AS edit, id FROM gpu_render_stage", 179 - 5 - 1 - 1),
        ("SELECT 'scale_host' AS edit, id, 0 AS scale FROM slice WHERE name = 'first_two'", 179),  # the GPU hides it
        ("SELECT 'drop_wait' AS edit, id FROM _held_wait", 179),  # the step ends only when its work has
    ],
)
def test_edits_of_a_gpu_bound_step(predict, query, after):
    assert predict(stepped(three_kernels), query) == (179, after)


@pytest.mark.parametrize(
    ("query", "after"),
    [
        ("SELECT 'resize' AS edit, id, 0 AS scale FROM gpu_render_stage", 103),
        ("SELECT 'scale_host' AS edit, site_id, 0.5 AS scale FROM _site WHERE name = '(launches)'", 45 + 11 + 2 + 2),
        ("SELECT 'fuse' AS edit, id, 0.5 AS scale FROM gpu_render_stage", 11 + 10 + 2),
        (  # in pairs: the fifth launch is at 40, and its two kernels take 2
            "SELECT 'fuse' AS edit, id, 0.5 AS scale, (row_number() OVER (ORDER BY ts) - 1) // 2 AS group_id"
            " FROM gpu_render_stage",
            40 + 11 + 2 + 2,
        ),
        (  # 7 for the call, 11 until the first kernel, then 2 each, with the 1.5 that a queue is taken to need between
            "SELECT 'merge_calls' AS edit, id, 7000 AS cost FROM host_launch",
            int(7 + 11 + 20 + 9 * 1.5 + 2),
        ),
    ],
)
def test_edits_of_a_launch_bound_step(predict, query, after):
    assert predict(stepped(small_kernels), query) == (105, after)


@pytest.mark.parametrize(
    ("edit", "scale", "after"), [("scale_host", 0, 107), ("move_host", 1, 300), ("move_host", 0.25, 107)]
)
def test_a_span_that_is_moved_off_the_thread_can_still_set_the_pace(predict, edit, scale, after):
    query = f"SELECT '{edit}' AS edit, id, {scale} AS scale FROM slice WHERE name = 'load'"
    assert predict(stepped(loads_first), query) == (407, after)


def test_a_dropped_wait_lets_the_host_run_ahead(predict):
    """Twice a launch of 30, a kernel of 40 and a sync: 73 each. Without the first sync the kernels are 1.5 apart."""

    def step(program):
        for _ in range(2):
            program.launch("k", 40, call_dur=30)
            program.sync()

    query = "SELECT 'drop_wait' AS edit, id FROM _held_wait WHERE is_removable"
    assert predict(stepped(step), query) == (146, int(31 + 40 + 1.5 + 40 + 2))


def test_a_target_limits_any_fix(predict):
    query = "SELECT 'resize' AS edit, id, 0.5 AS scale FROM gpu_render_stage"
    assert predict(stepped(three_kernels), query, target="b") == (179, 179 - 25)
    assert predict(stepped(three_kernels), query, target="first_*") == (179, 179 - 75)


def test_a_stage_inside_another_shortens_both(predict):
    scopes = [("frame", 1000, 400), ("shadows", 1010, 60), ("lighting", 1080, 300)]
    lines = (f'{{ "pid":1, "tid":1, "ts":{ts}, "dur":{dur}, "ph":"X", "name":"{name}" }}' for name, ts, dur in scopes)
    trace = ('{\n"traceEvents": [\n' + ",\n".join(lines) + "\n]\n}\n").encode()  # as wgpu-profiler writes it
    query = "SELECT 'resize' AS edit, id, 0.5 AS scale FROM gpu_render_stage WHERE name = '{}'"
    assert predict(trace, query.format("lighting")) == (400, 250)
    assert predict(trace, query.format("frame")) == (400, 200)


def test_threads_that_idle_through_a_wait_do_not_hold_the_step():
    """Three threads launch nine kernels of 100 in turns, and the first waits for them."""

    def step(program):
        for turn in range(9):
            program.tid = 1 + turn % 3
            program.launch("k", 100)
        program.tid = 1
        program.sync()

    with load(stepped(step).trace()) as trace:
        assert rows(trace, "SELECT step_dur, saving_dur FROM what_if", fix="faster_gpu") == [(915_000, 450_000)]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT 'shrink' AS edit, id FROM gpu_render_stage", "an edit is one of resize"),
        ("SELECT 'resize' AS edit, 123456 AS id", "no slice has the id 123456"),
        ("SELECT 'resize' AS edit", "needs one of id, site_id and dependency_id"),
        ("SELECT 'resize' AS edit, id, 1 AS scales FROM gpu_render_stage", "no column scales; did you mean scale"),
        ("SELECT 'resize' AS edit, id, -1 AS scale FROM gpu_render_stage", "a scale must be"),
        ("SELECT 'move_host' AS edit, id FROM gpu_render_stage", "not of a kind that its edit can change"),
        (
            "SELECT 'drop_wait' AS edit, id AS dependency_id FROM _dependency WHERE kind = 'run'",
            "is no gap of the host",
        ),
        ("SELECT 'resize' AS edit, id FROM stages", "there is no table stages"),
    ],
)
def test_a_wrong_row_is_an_error_that_names_the_file(predict, query, words):
    with pytest.raises(tpext.QueryError, match=rf"advice/mine\.sql: .*{words}"):
        predict(stepped(three_kernels), query)
