import re
import subprocess
import sys
from pathlib import Path

import keyrail as kr
import numpy as np
import pytest


def test_gradients_of_any_order():
    x = kr.tensor(2.0, requires_grad=True)
    unused = kr.ones(1, requires_grad=True)
    slope, nothing = kr.autograd.grad(x**3, [x, unused], create_graph=True, allow_unused=True)
    slope.backward()
    assert (slope.item(), nothing, x.grad.item()) == (12, None, 12)
    x.grad = None
    assert x.grad is None


def test_grad_mode_nests_and_is_restored_after_an_error():
    x = kr.ones(1, requires_grad=True)
    with pytest.raises(KeyError), kr.no_grad():
        assert not (x * 2).requires_grad
        with kr.enable_grad():
            assert (x * 2).requires_grad
        raise KeyError
    assert kr.is_grad_enabled()


def test_hooks_replace_gradients_and_pass_on_their_errors():
    x = kr.ones(1, requires_grad=True)
    y = x * 2
    y.register_hook(lambda grad: grad * 5)
    y.backward(retain_graph=True)
    assert x.grad.item() == 10
    y.register_hook(lambda grad: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        y.backward()


def train(wrap):
    kr.manual_seed(0)
    x = kr.randn(64, 3)
    weights = [kr.randn(3, 8, requires_grad=True), kr.randn(8, requires_grad=True)]
    optimizer = kr.optim.Adam(weights, lr=0.05)

    @wrap
    def step():
        optimizer.zero_grad()
        loss = kr.mse_loss((x @ weights[0]).tanh() @ weights[1], x[:, 0])
        loss.backward()
        optimizer.step()
        return loss

    return step, [step().item() for _ in range(60)]


def test_a_captured_step_trains_as_an_eager_one():
    _, expected = train(lambda function: function)
    step, losses = train(kr.capture)
    assert losses == pytest.approx(expected, rel=1e-3)
    assert losses[-1] < losses[0] / 20
    (part,) = step.report().last_call
    assert (part.miss, step.__name__) == ("", "step")
    assert part.kernels < part.operators


def test_capture_takes_methods_errors_and_outside_memory():
    class Doubler:
        @kr.capture
        def twice(self, array, *, fails):
            before = kr.from_dlpack(array) * 2
            array += 1
            if fails:
                raise KeyError
            return before

    array = np.zeros(1)
    assert [Doubler().twice(array, fails=False).item() for _ in range(3)] == [0, 2, 4]
    with pytest.raises(KeyError):
        Doubler().twice(array, fails=True)


def run_python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_package_carries_the_command():
    assert "cpu" in run_python("-m", "keyrail", "devices")


def test_exit_is_clean_with_tensors_and_hooks_alive():
    run_python(
        "-c",
        "import keyrail as kr, numpy; a = kr.from_dlpack(numpy.ones(2)).requires_grad_();"
        "a.register_hook(lambda grad: grad * a); f = kr.capture(kr.sin); b = [f(a), f(a)]",
    )


def test_the_manual_s_examples_run():
    pages = (Path(__file__).parents[2] / "docs").glob("*.md")
    blocks = [
        b for page in pages for b in re.findall(r"```python\n(.*?)```", page.read_text(), re.S)
    ]
    assert blocks
    for block in blocks:
        run_python("-c", block)


def test_a_schedule_keeps_its_optimizer_and_resumes():
    def start():
        optimizer = kr.optim.SGD([kr.zeros(1, requires_grad=True)], lr=1.0)
        return optimizer, kr.optim.StepLR(optimizer, step_size=2, gamma=0.5)

    schedule = start()[1]
    for _ in range(4):
        schedule.step()
    optimizer, resumed = start()
    resumed.load_state_dict(schedule.state_dict())
    assert (resumed.steps, optimizer.lr) == (4, 0.25)


def test_schedules_take_their_options_by_name():
    optimizer = kr.optim.Adam([kr.zeros(1, requires_grad=True)], lr=1.0)
    kr.optim.LinearLR(optimizer, start_factor=0.5)
    assert optimizer.lr == 0.5
    kr.optim.OneCycleLR(optimizer, max_lr=2.0, total_steps=10, div_factor=10)
    assert optimizer.lr == 0.2
    plateau = kr.optim.ReduceLROnPlateau(optimizer, "max", factor=0.5, patience=0)
    plateau.step(3.0)
    plateau.step(kr.tensor(2.0))
    assert optimizer.lr == 0.1


def test_gradients_are_clipped():
    x = kr.zeros(2, requires_grad=True)
    (x * kr.tensor([3.0, -4.0])).sum().backward()
    assert kr.optim.clip_grad_norm_([x], max_norm=2.5).item() == 5
    kr.optim.clip_grad_value_([x], 1.75)
    assert x.grad.tolist() == pytest.approx([1.5, -1.75])
