import os
import signal
import subprocess

import pytest
from drawn import python_command, run_python

PRELUDE = """
        import os, signal, sys, threading, time
        import lumi_pack as lp
        from lumi_pack import transforms as T

        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.

        def make(*rest, **options):
            transform = [T.RandomResizedCrop(64), *rest]
            options.update(output="numpy", threads=2, seed=0)
            return lp.Loader(sys.argv[1], 4, transform=transform, **options)
"""
both_ways = pytest.mark.parametrize("rest", ["", "lambda image: image"], ids=["native", "python"])


@pytest.mark.parametrize(
    ("rest", "count"),
    [
        ("", 200),
        pytest.param("", 1000, marks=pytest.mark.slow),
        ("lambda image: image", 40),
        pytest.param("lambda image: image", 1000, marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_abandoned_iterators_leave_threads_descriptors_and_memory_flat(packed, rest, count):
    script = f"""
        import gc
        gc.disable()
        loader = make({rest})

        def usage(count):
            for number in range(count):
                next(iter(loader if number % 2 else make({rest})))
            time.sleep(0.05)  # The kernel lists a thread for a moment after it was joined.
            resident = int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
            return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd")), resident

        before, after = usage({count // 10}), usage({count})
        assert before[:2] == after[:2], (before, after)
        assert after[2] - before[2] < 8 << 20, (before, after)
        try:
            print(os.waitpid(-1, os.WNOHANG))
        except ChildProcessError:
            print("no children")
    """
    assert run_python(PRELUDE + script, packed).stdout == "no children\n"


def start(script, *arguments):
    command = python_command(PRELUDE + script, *arguments)
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    )


def test_ctrl_c_interrupts_a_loader_that_waits_for_its_workers(packed):
    script = """
        def stuck(image):
            os.write(1, b"waiting\\n")
            time.sleep(1000)

        list(make(stuck))
    """
    with start(script, packed) as process:
        for _ in range(2):
            process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate(timeout=30)  # The pipes close only when the workers are gone too.
    assert errors.count("KeyboardInterrupt") == 1


def test_ctrl_c_interrupts_a_loader_that_waits_for_its_threads(packed):
    script = """
        # One batch that would take many minutes.
        data = lp.Subset(lp.Dataset(sys.argv[1]), [0] * 100_000)
        slow = [T.Resize((2000, 2000)), T.Resize((2, 2))]
        batches = iter(lp.Loader(data, len(data), transform=slow, output="numpy", threads=1))
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            next(batches)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run_python(PRELUDE + script, packed).stdout == "interrupted\n"


def test_ctrl_c_stops_packing_and_publishes_nothing(folder, tmp_path):
    script = """
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        pack = lp._core.pack
        lp._core.pack = lambda *arguments: (signal.setitimer(signal.ITIMER_REAL, 0.001), pack(*arguments))
        try:
            lp.pack(sys.argv[1], sys.argv[2], encode="png", threads=1)
        except KeyboardInterrupt:
            print(os.path.exists(sys.argv[2] + "/manifest.json"))
    """
    assert run_python(PRELUDE + script, folder, tmp_path / "pack").stdout == "False\n"


@both_ways
def test_the_interpreter_exits_with_passes_running(packed, rest):
    script = f"""
        held = iter(make({rest}))
        next(held)
        running = threading.Event()

        def consume(loader):
            while True:
                for _ in loader:
                    running.set()

        threading.Thread(target=consume, args=[make({rest})], daemon=True).start()
        running.wait()
    """
    assert "Traceback" not in run_python(PRELUDE + script, packed).stderr


@both_ways
def test_a_fork_disturbs_neither_parent_nor_child(packed, rest):
    script = f"""
        def pixels(batches):
            return [batch.images.tobytes() for batch in batches]

        expected = pixels(make({rest}))
        loader = make({rest})
        batches = iter(loader)
        first = next(batches)
        for uses_loader in (False, True):
            if os.fork() == 0:
                sys.exit(uses_loader and (loader.set_epoch(0) or pixels(loader)) != expected)
            assert os.wait()[1] == 0
        print(pixels([first, *batches]) == expected)
    """
    assert run_python(PRELUDE + script, packed).stdout == "True\n"


def test_workers_end_when_their_parent_is_killed(packed):
    script = """
        batches = iter(make(lambda image: image))
        next(batches)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    with start(script, packed) as process:
        process.communicate(timeout=30)  # The pipes close only when the workers are gone too.
    assert process.returncode == -signal.SIGKILL
